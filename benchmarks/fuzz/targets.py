"""One function for each reader and rewriter, which makes an input by chance and runs the command on it."""

from __future__ import annotations

import json
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from random import Random

from benchmarks.fuzz.code import mutate, replace_one, restyle
from benchmarks.fuzz.data import as_saved, mutate_json, mutate_string, odd_number
from benchmarks.fuzz.markup import as_notebook, as_template
from benchmarks.fuzz.recordings import HOLDERS, recording_of
from benchmarks.fuzz.trial import Fault, Trial
from clwglint.build import BuildOptions
from clwglint.devices.catalogue import load_device
from clwglint.devices.profile import DeviceError
from clwglint.frontend import read_program
from clwglint.ir.program import Trouble
from clwglint.report import FORMATS
from clwglint.source import SourceError, load_source

_ROOT = Path(__file__).parents[2]
_SAMPLES = ("tests/fixtures", "examples", "benchmarks/cases")
_CHECK = ("check", "--no-cache", "--jobs=1")
_LAUNCHES = (
    "",
    "--local-size=64 --global-size=256",
    "--local-size=1 --global-size=1",
    "--local-size=7,3 --global-size=21,9",
    "--local-size=4,4,4",
)
_DEVICES = ("", "", "--device=nvidia-h100", "--device=adreno-320 --device=amd-evergreen")
_SMALL_KERNEL = 900  # characters; readers get these, so that the time goes to reading


def sources(trial: Trial, chance: Random) -> None:
    suffix = chance.choices((".cl", ".c", ".cpp", ".py"), (12, 2, 1, 1))[0]
    trial.write(f"code{suffix}", mutate(chance.choice(_samples(f"*{suffix}")), chance))
    _check(
        trial, chance, f"code{suffix}", *chance.choice(_LAUNCHES).split(), *chance.choice(_DEVICES).split()
    )


def notebooks(trial: Trial, chance: Random) -> None:
    program, kernel = chance.choice(_samples("*.py")), _small_kernel(chance)
    document = as_notebook(_perhaps_mutated(program, chance), _perhaps_mutated(kernel, chance), chance)
    trial.write("cells.ipynb", as_saved(mutate_json(document, chance), chance))
    _check(trial, chance, "cells.ipynb")


def templates(trial: Trial, chance: Random) -> None:
    name, text = "k.cl", _perhaps_mutated(as_template(_small_kernel(chance), chance), chance)
    if chance.random() < 0.2:
        name, text = "host.py", f'import pyopencl\nSOURCE = Template(r"""{text}""")\n'
    trial.write(name, as_saved(text, chance))
    _check(trial, chance, name, *chance.choice(_LAUNCHES[:2]).split())


def recordings(trial: Trial, chance: Random) -> None:
    """Either the recording is mutated, or the project has been edited since."""
    kernel, holder = _small_kernel(chance), chance.choice(list(HOLDERS))
    document, text = recording_of(kernel, holder), HOLDERS[holder](kernel)
    if chance.random() < 0.6:
        trial.write("run.json", as_saved(mutate_json(document, chance), chance))
    else:
        trial.write("run.json", json.dumps(document, indent=1))
        edit = chance.choice((mutate, restyle, mutate_string))
        text = edit(text, chance) if chance.random() < 0.5 else HOLDERS[holder](edit(kernel, chance))
    trial.write(holder, text)
    _check(trial, chance, "--recording=run.json", holder)


def clinfo(trial: Trial, chance: Random) -> None:
    """Each profile that is written must be one that `--device` takes."""
    listings = _samples("*.txt", ("tests/devices/listings",))
    text = chance.choice(listings)
    if text.startswith("{"):
        text = mutate_json(json.loads(text), chance)
    for _ in range(chance.randint(0, 4)):
        text = chance.choice(
            (
                replace_one(r"\b\d+\b", str(odd_number(chance)), text, chance),
                replace_one(
                    r"(?m)^.*\n", chance.choice(("", "@@", "> @", chance.choice(listings))), text, chance
                ),
                replace_one(
                    r"(?m)  (\S.*)$", chance.choice(("", "null", "<error>", "- [@: #")), text, chance
                ),
                mutate_string(text, chance, "\udce9"),
            )
        )
    trial.write("listing.txt", as_saved(text, chance))
    trial.run("devices", "--from-clinfo=listing.txt", "--output=profiles")
    for path in trial.folder.glob("profiles/*"):
        try:
            load_device(str(path))
        except DeviceError as error:
            raise Fault(f"a profile cannot be read: {str(error).removeprefix(str(path))}") from None
        if chance.random() < 0.05:
            trial.write("k.cl", _small_kernel(chance))
            _check(trial, chance, "k.cl", f"--device=profiles/{path.name}")


def fix(trial: Trial, chance: Random) -> None:
    kernel = chance.choice([text for text in _samples("*.cl") if "barrier" in text and len(text) < 1500])
    command = (*_CHECK, "--fix", "--unsafe-fixes", "k.cl", *_stated_options(kernel))
    kernel = replace_one(
        r"\bbarrier\(.*\);", chance.choice(("", "", "if (get_local_id(0)) @")), kernel, chance
    )
    given = as_saved(restyle(_perhaps_mutated(kernel, chance), chance), chance)
    trial.write("given.cl", given)
    trial.write("k.cl", given)
    trial.run(*command, may_write=["k.cl"])
    if trial.read("k.cl") != given:
        _require_unspoilt(trial, "given.cl", "k.cl")
        trial.run(*command)  # which must find nothing more to change


def coarsen(trial: Trial, chance: Random) -> None:
    kernel = chance.choice(_samples("*.good.cl", ("tests/coarsen/cases",)))
    trial.write("given.cl", as_saved(restyle(_perhaps_mutated(kernel, chance), chance), chance))
    result = trial.run("coarsen", "given.cl", "-o", "new.cl", *_stated_options(kernel), may_write=["new.cl"])
    if (result.exit_code == 0) != (trial.folder / "new.cl").exists():
        raise Fault("the exit code does not say whether a file was written")
    if result.exit_code == 0:
        _require_unspoilt(trial, "given.cl", "new.cl")


TARGETS = {each.__name__: each for each in (sources, notebooks, templates, recordings, clinfo, fix, coarsen)}


@cache
def _samples(pattern: str, folders: Sequence[str] = _SAMPLES) -> list[str]:
    paths = sorted(path for folder in folders for path in (_ROOT / folder).rglob(pattern))
    return [path.read_text(errors="replace") for path in paths]


def _small_kernel(chance: Random) -> str:
    kernel = chance.choice([text for text in _samples("*.cl") if len(text) < _SMALL_KERNEL])
    return re.sub(r" *// (?:want|args):.*", "", kernel)


def _stated_options(kernel: str) -> list[str]:
    line = re.match(r"// args:(.*)", kernel)
    return shlex.split(line[1]) if line else []


def _perhaps_mutated(text: str, chance: Random) -> str:
    return mutate(text, chance, 2) if chance.random() < 0.35 else text


def _check(trial: Trial, chance: Random, *args: str) -> None:
    trial.run(*_CHECK, f"--format={chance.choice(list(FORMATS))}", *args)


def _require_unspoilt(trial: Trial, old: str, new: str) -> None:
    """A rewritten file must be saved as the old one was, and parse and compile if that did."""
    for mark in ("\ufeff", "\r\n", "\udce9"):
        if (mark in trial.read(old)) != (mark in trial.read(new)):
            raise Fault(f"only one of {old} and {new} has {mark}")
    for is_sound in (_parses, _compiles):
        if not is_sound(trial.folder / new) and is_sound(trial.folder / old):
            raise Fault(f"{new} no longer {is_sound.__name__[1:]}")


def _parses(path: Path) -> bool:
    try:
        program = read_program(load_source(str(path)), BuildOptions())
    except SourceError:
        return False
    return all(problem.kind is not Trouble.SYNTAX for problem in program.problems)


def _compiles(path: Path) -> bool:
    """Whether clang takes the file; false if there is no clang."""
    command = ["clang", "-fsyntax-only", "-cl-std=CL2.0", str(path)]
    return bool(shutil.which("clang")) and subprocess.run(command, capture_output=True).returncode == 0
