"""Stage 2: evaluates the common form into sources, launches and commands."""
