"""Keeps users' text from acting on a terminal, and colours ours."""

from __future__ import annotations

import click

LEVEL_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def printable(text: str) -> str:
    """`text` on one line, with each control or invisible character written as an escape."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def paint(text: str, colour: bool, foreground: str | None = None) -> str:
    """Bold, and in the colour given, if `colour` is on."""
    return click.style(text, fg=foreground, bold=True) if colour and text else text
