"""The command line: thin commands over the library."""

from __future__ import annotations

import gc
import os
import sys


def main() -> None:
    # NumPy would start a thread for each core as it is imported, and nothing here multiplies matrices.
    if sys.argv[1:2] != ["record"]:  # the command that it runs would inherit this
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(0)  # checking a file collects when that pays, and nothing else makes much garbage
    gc.freeze()  # forgets the collections that Python made as it started, which would count as a reason
    if sys.stderr is None:  # it is closed, and `print` would take standard output in its place
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    try:
        from clwglint.cli.root import clwglint

        clwglint(prog_name="clwglint")
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        gc.freeze()  # spares the interpreter a last collection on its way out
