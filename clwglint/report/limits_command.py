"""The `clwglint coarsen` command that `clwglint limits` offers, once a rehearsal of it has succeeded."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Sequence

from rich.text import Text

from clwglint.build import BuildOptions, macro_name
from clwglint.coarsen.rewrite import coarsen_kernel
from clwglint.coarsen.sizes import Sizes
from clwglint.driver.inputs.files import shown_path
from clwglint.launch import Launch, format_size
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.report.escape import printable
from clwglint.report.terminal import cell_width

_INDENT = "  "
_CONTINUED = " \\"


def is_in_a_file_of_its_own(kernel: KernelContext) -> bool:
    source = kernel.program.source
    return source.host is None and os.path.isfile(source.path)


def rehearsed_command(kernel: KernelContext, sizes: Sizes) -> list[str]:
    """The words of the command. Raises `Refusal` if it would refuse."""
    dimensions = max(len(kernel.launch.local_size or ()), len(format_size(sizes.old).split("x")))
    old, new = sizes.old[:dimensions], sizes.new[:dimensions]
    given, build = kernel.launch, _build_with_device_macros(kernel)
    launch = Launch(local_size=old, arguments=given.arguments, local_arguments=given.local_arguments)
    coarsen_kernel(
        KernelContext(FileContext(program=kernel.program, build=build), kernel.function, launch), sizes
    )
    path = shown_path(kernel.program.source.path)
    return [
        *("clwglint", "coarsen", os.path.join(os.curdir, path) if path.startswith("-") else path),
        *("--kernel", kernel.function.name),
        *("--local-size", ",".join(map(str, old)), "--to", ",".join(map(str, new))),
        *(word for option in _options(build, launch) for word in option),
    ]


def _build_with_device_macros(kernel: KernelContext) -> BuildOptions:
    """The build, with those of the target's macros that the source asks about."""
    asked, build = kernel.program.names_looked_up, kernel.file.build
    for device in kernel.file.devices[:1]:  # the targets of one reading agree on those
        defines = tuple(macro for macro in device.macros if macro_name(macro) in asked)
        undefines = tuple(name for name in device.undefined_macros if name in asked)
        build = BuildOptions(defines=defines, undefines=undefines).merged(build)
    return build


def _options(build: BuildOptions, launch: Launch) -> Iterator[tuple[str, ...]]:
    yield from ((f"-D{define}",) for define in build.defines)
    yield from (("-I", shown_path(folder)) for folder in build.include_dirs)
    yield from (("--include", header) for header in build.includes)
    if build.undefines:
        yield ("--build-options=" + " ".join(f"-U{name}" for name in build.undefines),)
    if build.version:
        yield "--std", f"CL{build.version // 100}.{build.version // 10 % 10}"
    yield from (("--arg", f"{name}={value}") for name, value in launch.arguments.items())
    yield from (("--local-arg", f"{name}={size}") for name, size in launch.local_arguments.items())


def command_text(words: Sequence[str], width: int) -> Text:
    """The command for a shell. It is continued only before an option, so that it can be copied."""
    phrases: list[str] = []
    for word in words:
        start = "" if word.startswith("-") or not phrases else f"{phrases.pop()} "
        phrases.append(start + printable(shlex.quote(word)))
    lines = [_INDENT + phrases[0]]
    for phrase in phrases[1:]:
        if cell_width(f"{lines[-1]} {phrase}{_CONTINUED}") <= width:
            lines[-1] += f" {phrase}"
        else:
            lines[-1:] = lines[-1] + _CONTINUED, 2 * _INDENT + phrase
    return Text("\n".join(lines), no_wrap=True, overflow="ignore")
