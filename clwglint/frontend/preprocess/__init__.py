"""Runs directives and expands macros, giving the tokens that the parser sees."""
