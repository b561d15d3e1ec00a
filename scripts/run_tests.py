#!/usr/bin/env python3
"""Set up .venv and run the tests. Further arguments go to pytest."""

import sys

from checkout_venv import run, set_up

set_up("[test]")
in_parallel = ["--numprocesses=auto", "--maxprocesses=8", "--dist=loadgroup"]
sys.exit(run("pytest", "-q", "-rfEs", *in_parallel, *sys.argv[1:]))
