#!/usr/bin/env python3
"""Set up .venv and lint examples/kernels/. Further arguments go to clwglint."""

import sys

from checkout_venv import run, set_up

set_up()
code = run("clwglint", "check", "examples/kernels", *sys.argv[1:])
# Half of the examples are faulty, so findings (exit code 1) are what should happen.
sys.exit(0 if code == 1 else code)
