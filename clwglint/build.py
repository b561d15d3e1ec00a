"""The options that a kernel is built with."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_VERSIONS = {"1.0": 100, "1.1": 110, "1.2": 120, "2.0": 200, "2.1": 200, "2.2": 200, "3.0": 300, "3.1": 310}


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    defines: tuple[str, ...] = ()  # NAME, NAME=VALUE or NAME(x)=VALUE; a later one wins
    undefines: tuple[str, ...] = ()
    # NAME=VALUE, for a made-up build: conditionals see the value, and in the code the name stays unknown.
    assumed: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()  # read before the file itself
    version: int | None = None  # 120 for -cl-std=CL1.2; None if not given
    uniform_groups: bool = False  # -cl-uniform-work-group-size
    non_uniform_groups: bool = False  # -cl-arm-non-uniform-work-group-size
    has_unread: bool = False  # a host program may pass more options than these

    def merged(self, later: BuildOptions) -> BuildOptions:
        """These options followed by `later`, which wins where the two disagree."""
        redefined = {macro_name(define) for define in later.defines}
        return BuildOptions(
            defines=(*(d for d in self.defines if macro_name(d) not in later.undefines), *later.defines),
            undefines=(*(name for name in self.undefines if name not in redefined), *later.undefines),
            assumed=self.assumed + later.assumed,
            include_dirs=tuple(dict.fromkeys(self.include_dirs + later.include_dirs)),
            includes=tuple(dict.fromkeys(self.includes + later.includes)),
            version=later.version or self.version,
            uniform_groups=self.uniform_groups or later.uniform_groups,
            non_uniform_groups=self.non_uniform_groups or later.non_uniform_groups,
            has_unread=self.has_unread or later.has_unread,
        )


def macro_name(define: str) -> str:
    """The NAME of NAME=VALUE or NAME(x)=VALUE."""
    return define.partition("=")[0].partition("(")[0].strip()


def setting_line(key: str, values: Iterable[str]) -> str:
    """A list in the settings file, on one line: `include-dirs: [src, "my headers"]`."""
    is_plain = re.compile(r"(?!(?i:null)\Z)[\w./][\w./=+-]*", re.ASCII).fullmatch
    return f"{key}: [{', '.join(v if is_plain(v) else json.dumps(v, ensure_ascii=False) for v in values)}]"


def parse_version(text: str) -> int:
    """120 for CL1.2, cl1.2 or 1.2. Raises `ValueError` for anything that is not a version of OpenCL C."""
    version = _VERSIONS.get(text.strip().upper().removeprefix("CL"))
    if version is None:
        raise ValueError(f"{text!r} is not a version of OpenCL C; use CL1.0, CL1.1, CL1.2, CL2.0 or CL3.0")
    return version


def parse_build_options(text: str) -> BuildOptions:
    """Read the string given to clBuildProgram, ignoring the options that do not change a kernel's meaning.

    Raises `ValueError` if it is malformed.
    """
    options = BuildOptions()
    for flag, value in split_options(text):
        options = options.merged(parse_option(flag, value))
    return options


def split_options(text: str) -> Iterator[tuple[str, str]]:
    """Each option as a flag and its value; a switch has no flag. Raises `ValueError` for an open quote."""
    lexer = shlex.shlex(text, posix=True)
    # A backslash is part of a Windows path, and `#` starts no comment.
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        words = iter(list(lexer))
    except ValueError as error:
        raise ValueError(f"a quotation mark is not closed in {text!r}") from error
    for word in words:
        flag = next((flag for flag in ("-D", "-U", "-I", "-include") if word.startswith(flag)), "")
        yield flag, word.removeprefix(flag) or (next(words, "") if flag else "")


def parse_option(flag: str, value: str) -> BuildOptions:
    """Read one option of `split_options`. Raises `ValueError` if it is malformed."""
    if not flag:
        return _switch(value)
    if not value:
        raise ValueError(f"{flag} needs a value")
    if flag == "-I":
        return BuildOptions(include_dirs=(value,))
    if flag == "-include":
        return BuildOptions(includes=(value,))
    if not macro_name(value).replace("$", "_").isidentifier():
        raise ValueError(f"{flag} needs the name of a macro, not {value!r}")
    return BuildOptions(defines=(value,)) if flag == "-D" else BuildOptions(undefines=(value,))


def _switch(word: str) -> BuildOptions:
    if word.startswith("-cl-std="):
        return BuildOptions(version=parse_version(word.removeprefix("-cl-std=")))
    return BuildOptions(
        defines=("__FAST_RELAXED_MATH__",) if word == "-cl-fast-relaxed-math" else (),
        uniform_groups=word == "-cl-uniform-work-group-size",
        non_uniform_groups=word == "-cl-arm-non-uniform-work-group-size",
    )
