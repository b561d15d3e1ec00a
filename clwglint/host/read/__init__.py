"""Stage 1: reduces C, C++ and Python to one small form."""
