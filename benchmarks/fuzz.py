"""Lints mutated copies of the fixtures and examples with every rule, and keeps those that crash or drag.

    python -m benchmarks.fuzz --minutes 20 --keep /tmp/crashes

A rule that raises is a crash. Most mutations keep the syntax sound, so that they reach the analyses.
"""

from __future__ import annotations

import argparse
import random
import re
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

from clwglint import lint_string

_ROOT = Path(__file__).parent.parent
_SUFFIXES = (".cl", ".c", ".cpp", ".py")
_SLOW_SECONDS = 5
_TOKEN = re.compile(r"\s+|//[^\n]*|\w+(?:\.\d*f?)?|[-+*/%&|^<>=!]+|.")
_ALIKE = (
    "0 1 2 3 -1 31 33 255 65536 2147483647 4294967295u (1UL<<63) -9223372036854775807 0.5f 1e308 NAN 'a'",
    "+ - * / % << >> & | ^ && || < > <= >= == != ,",
    "= += -= *= /= %= <<= >>= &= |= ^=",
    "char uchar short int uint long ulong size_t bool half float double int2 uchar16 float3 void UNKNOWN",
    "local global constant private __local __global volatile const static",
    "get_local_id get_global_id get_group_id get_local_size get_global_size get_num_groups abs clz",
    "atomic_add atomic_xchg atomic_min min max mul24 rotate vload4 sub_group_broadcast shuffle",
    "if while switch",
    "break continue return",
)
_OPTIONS = ((None, None), ((64,), (256,)), ((1,), (1,)), ((7, 3), (21, 9)), ((4, 4, 4), None))


class Mutator:
    def __init__(self, texts: Sequence[str], chance: random.Random) -> None:
        self._chance = chance
        self._lines = [line for text in texts for line in text.splitlines(keepends=True)]
        self._alike: dict[str, list[str]] = {}
        for words in map(str.split, _ALIKE):
            self._alike.update(dict.fromkeys(words, words))

    def mutate(self, text: str) -> str:
        for _ in range(self._chance.randint(1, 8)):
            (change,) = self._chance.choices((self._swap_word, self._move_line, self._garble), (12, 4, 1))
            text = change(text)
        return text

    def _swap_word(self, text: str) -> str:
        """Put a token of the same kind in place of one."""
        tokens = _TOKEN.findall(text)
        words = [at for at, token in enumerate(tokens) if token.isalnum() or token in self._alike]
        for at in self._chance.sample(words, min(len(words), 2)):
            nearby = [token for token in tokens[max(at - 60, 0) : at + 60] if token.isidentifier()]
            choices = self._alike.get("0" if tokens[at].isdigit() else tokens[at], nearby)
            tokens[at] = self._chance.choice(choices or ["x"])
        return "".join(tokens)

    def _move_line(self, text: str) -> str:
        lines = text.splitlines(keepends=True) or [""]
        at = self._chance.randrange(len(lines))
        line = self._chance.choice(self._chance.choice((lines[max(at - 8, 0) : at + 8], self._lines)))
        lines[at : at + self._chance.randint(0, 1)] = [line]
        return "".join(lines)

    def _garble(self, text: str) -> str:
        tokens = _TOKEN.findall(text) or [""]
        at = self._chance.randrange(len(tokens))
        others = self._chance.choices(tokens, k=self._chance.randint(0, 3))
        tokens[at : at + self._chance.randint(0, 4)] = others
        return "".join(tokens)


def fault_of(text: str, path: Path, chance: random.Random) -> tuple[str, str] | None:
    """Where linting the text went wrong, and a line that says how to repeat it."""
    local_size, global_size = chance.choice(_OPTIONS)
    devices = chance.choice(((), (), ("nvidia-h100",), ("adreno-320", "amd-evergreen")))
    start = time.process_time()
    report = lint_string(
        text, filename=str(path), local_size=local_size, global_size=global_size, devices=devices
    )
    options = f"{local_size=} {global_size=} {devices=}"
    if report.errors:
        message = report.errors[0].message
        return message.rpartition(" ")[2], f"{message} {options}"
    seconds = time.process_time() - start
    return (f"slow {path}", f"{seconds:.0f} s {options}") if seconds > _SLOW_SECONDS else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, required=True, help="the folder for inputs that fail")
    options = parser.parse_args()
    options.keep.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("error", RuntimeWarning)

    folders = (_ROOT / "tests/fixtures", _ROOT / "examples", _ROOT / "benchmarks/cases")
    paths = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in _SUFFIXES)
    seeds = {path: path.read_text(errors="replace") for path in paths}
    chance = random.Random(options.seed)
    mutator = Mutator(list(seeds.values()), chance)
    deadline, runs, seen = time.monotonic() + 60 * options.minutes, 0, set()
    while time.monotonic() < deadline:
        runs += 1
        path = chance.choice(paths)
        text = mutator.mutate(seeds[path])
        if (fault := fault_of(text, path, chance)) and fault[0] not in seen:
            seen.add(fault[0])
            kept = options.keep / f"{options.seed}-{runs}{path.suffix}"
            kept.write_text(text)
            print(f"{kept}: {fault[1]}", flush=True)
    print(f"inputs={runs} faults={len(seen)} cpu_seconds={time.process_time():.0f}")


if __name__ == "__main__":
    main()
