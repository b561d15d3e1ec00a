"""How many shipped kernels with a barrier can be coarsened, and whether clang accepts the results."""

from __future__ import annotations

import shlex
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from math import prod
from pathlib import Path

from benchmarks.projects import CORPUS, Project
from benchmarks.scoring import Figures, percent
from clwglint.build import parse_build_options
from clwglint.coarsen.refusal import Refusal
from clwglint.coarsen.rewrite import coarsen_kernel
from clwglint.coarsen.sizes import Sizes
from clwglint.driver.stack import with_room
from clwglint.frontend import read_program
from clwglint.ir.builtins import Kind
from clwglint.launch import Launch, Shape, as_shape, format_size
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.source import load_source

_CLANG = ("clang-19", "-x", "cl", "-target", "spir64", "-fsyntax-only", "-w")
_SIZES_TRIED = 3
_OUTCOMES = ("rewritten", "rejected", "crashes")


def coarsening(only: list[str] | None) -> Figures:
    """Rewrite each kernel of the corpus that has a barrier to a quarter of its size, and run clang on it."""
    count: Counter[str] = Counter()
    for project in (each for each in CORPUS.values() if not only or each.name in only):
        with chdir(project.root):
            for path in project.accepted:
                count += with_room(partial(_judge_file, project, path))
    refusals = {
        f"refused:{kind.replace(' ', '-')}": n for kind, n in count.most_common() if kind not in _OUTCOMES
    }
    return {
        "kernels": count.total(),
        "rewritten%": percent(count["rewritten"], count.total()),
        **{name: count[name] for name in _OUTCOMES},
        **refusals,
    }


def _judge_file(project: Project, path: str) -> Counter[str]:
    build, count = parse_build_options(shlex.join(project.flags)), Counter[str]()
    file = FileContext(program=read_program(load_source(path), build), build=build)
    for function in file.program.kernels:
        kernel = KernelContext(file, function, Launch())
        if kernel.calls(Kind.BARRIER):
            try:
                outcome, detail = _judge(project, kernel)
            except Exception as error:
                outcome, detail = "crashes", repr(error)
            count[outcome] += 1
            if detail:
                print(f"{project.name}/{path} {function.name}: {outcome}: {detail}", flush=True)
    return count


def _judge(project: Project, kernel: KernelContext) -> tuple[str, str]:
    refusals = []
    for size in list(dict.fromkeys(_likely_sizes(kernel)))[:_SIZES_TRIED]:
        launched = KernelContext(kernel.file, kernel.function, Launch(local_size=size))
        try:
            result = coarsen_kernel(launched, Sizes(size, _quarter(size)))
        except Refusal as refusal:
            at = refusal.span.at()
            refusals.append((refusal.kind, f"at {format_size(size)}, {at.path}:{at.line}: {refusal.reason}"))
            if refusal.kind in ("race", "overrun", "divergence"):
                continue  # the size may be a wrong guess
            return refusals[-1]
        complaint = _clang_complaint(project, kernel.program.source.path, result.text)
        doubt = "" if result.stores_compared else "no trial of the self-check stored anything"
        return ("rejected", complaint) if complaint else ("rewritten", doubt)
    return refusals[0]


def _likely_sizes(kernel: KernelContext) -> Iterator[Shape]:
    """The required size; else, since the hosts are not read, those that trace cleanly, and then 64 items."""
    if required := kernel.function.required_size:
        yield required
        return
    clean = [trial.local_size for trial in kernel.size_survey.trials if trial.problem is None]
    assumed = kernel.size_survey.assumption
    sizes = [*([assumed.size] if assumed else []), *sorted(clean, key=lambda size: abs(prod(size) - 64))]
    yield from [size for size in sizes if prod(size) >= 4] or [(64, 1, 1)]


def _quarter(size: Shape) -> Shape:
    """The size with its longest side halved twice."""
    sides = list(size)
    for _ in range(2):
        sides[sides.index(max(sides))] = max(max(sides) // 2, 1)
    return as_shape(sides)


def _clang_complaint(project: Project, path: str, text: str) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cl", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        command = [*_CLANG, *project.flags, "-I", str(Path(path).parent), file.name]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return " ".join(done.stderr.split())[:300] if done.returncode else ""
