"""Parses C, C++ and Python into one small syntax tree."""
