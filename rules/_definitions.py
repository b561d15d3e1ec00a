"""Wording shared by the rules that say which -D or -I is missing."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from clwglint.build import setting_line
from clwglint.devices.wording import join_words
from clwglint.ir.program import Problem

_MOST_NAMED = 6


def listed(names: Sequence[str]) -> str:
    """The first few names, in backquotes, and how many more there are."""
    quoted = [f"`{name}`" for name in names[:_MOST_NAMED]]
    if len(names) > _MOST_NAMED:
        quoted.append(f"{len(names) - _MOST_NAMED} more")
    return join_words(quoted)


def define_options(names: Sequence[str]) -> str:
    return " ".join(f"-D {shlex.quote(f'{name}=...')}" for name in names[:_MOST_NAMED])


def as_defined(problem: Problem) -> str:
    """The undefined name as `-D` must give it."""
    return f"{problem.subject}(...)" if problem.has_arguments else problem.subject


def header_advice(header: Problem) -> str:
    if header.leads:
        line = setting_line("include-dirs", header.leads[:1])
        return f"pass -I {shlex.quote(header.leads[0])}, which holds {header.subject}, or set `{line}`"
    return f"pass -I with the folder that holds {header.subject}, or set `include-dirs: [FOLDER]`"
