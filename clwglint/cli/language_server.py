"""`clwglint language-server`."""

from __future__ import annotations

import gc
import sys

import click

_USUAL_GC_THRESHOLD = 700


@click.command("language-server")
@click.option("--stdio", is_flag=True, help="Talk on standard input and output, which is the only way.")
def language_server(stdio: bool) -> None:
    """Show findings in an editor, as you type.

    The editor starts this command, and talks to it in the Language Server Protocol.
    """
    from clwglint.editor.server import serve

    gc.set_threshold(_USUAL_GC_THRESHOLD)  # unlike the other commands, this one runs for days
    sys.exit(serve())
