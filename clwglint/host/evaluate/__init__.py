"""Stage 2: evaluates the syntax tree into sources, launches and commands."""
