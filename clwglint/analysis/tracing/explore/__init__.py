"""Stage 3: chooses the launches, arguments and data to run with."""
