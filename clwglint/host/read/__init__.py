"""Stage 1: parses C, C++ and Python into one small syntax tree."""
