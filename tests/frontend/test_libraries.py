"""The front end imports only parts of pcpp and pycparser, which must not show to a program that uses them."""

import subprocess
import sys

import pytest

OURS = "import clwglint; assert clwglint.lint_string('kernel void k(int n) { n++; }').kernels == 1"
THEIRS = "import pcpp, pycparser; pcpp.Preprocessor(); assert pycparser.CParser().parse('int x;').ext"


@pytest.mark.parametrize("steps", [(OURS, THEIRS, OURS), (THEIRS, OURS, THEIRS)], ids=["ours", "theirs"])
def test_either_may_be_imported_first(steps):
    assert subprocess.run([sys.executable, "-c", "\n".join(steps)]).returncode == 0
