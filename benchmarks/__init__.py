"""Repeats the figures in docs/accuracy.md. See README.md in this folder."""
