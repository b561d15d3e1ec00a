"""Text to tokens, to pycparser's tree, to the typed tree. Only this package touches pcpp and pycparser."""

from clwglint.frontend.reader import read_program

__all__ = ["read_program"]
