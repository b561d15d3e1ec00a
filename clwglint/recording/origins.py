"""Finds where in the project's files the text of each program was written."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from clwglint.host.detect import KERNEL_SUFFIXES
from clwglint.recording.code import BREAK, Code, code_in
from clwglint.recording.matching import Matcher, Run, seeds
from clwglint.recording.model import Excerpt, Text, WholeFile
from clwglint.source import SourceError, load_source

_LEAST_WHOLE_FILE = 16  # characters; a shorter text may be in a source by chance
_SIGN_OF_KERNEL = re.compile(r"kernel\s+void|__kernel|KERNEL|get_\w{5,6}_id|__global|__local|barrier\s*\(")
_MOST_BETWEEN = 24  # tokens of other strings within one excerpt
_SURE_MATCH = 200  # tokens


def trace_origins(texts: Iterable[str], root: str, paths: Iterable[str]) -> dict[str, Text]:
    """Each text as the files, among `paths` under `root`, that it holds or was made from."""
    texts = list(dict.fromkeys(texts))
    whole, partial = _candidates(texts, root, paths)
    pieces = {text: tuple(_split(text, whole)) for text in texts}
    built = {text: Code("\n".join(p for p in pieces[text] if isinstance(p, str))).tokens for text in texts}
    wanted = {seed for tokens in built.values() for seed in seeds(tokens)}
    codes = ((path, code_in(path, text)) for path, text in partial.items()) if wanted else ()
    files = [(path, code) for path, code in codes if not wanted.isdisjoint(seeds(code.tokens))]
    matcher = Matcher([code.tokens for _, code in files], built.values())
    traced = {}
    for text in texts:
        by_file: dict[int, list[Run]] = defaultdict(list)
        for run in matcher.runs(built[text]):
            by_file[run.original].append(run)
        excerpts = (e for at, runs in by_file.items() for e in _excerpts(*files[at], runs, len(built[text])))
        traced[text] = Text(pieces[text], tuple(sorted(set(excerpts))))
    return traced


def _candidates(
    texts: Sequence[str], root: str, paths: Iterable[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """By path, the files that some text holds whole, longest first; and those that may have a part of one."""
    joined = "\0".join(texts)
    lines = set(joined.split("\n"))
    whole, partial = {}, {}
    # Of two copies, the one nearer the root is likelier to be the one that people edit.
    for path in sorted(paths, key=lambda path: ("build" in path.lower(), path.count("/"), path)):
        with suppress(SourceError):
            text = load_source(os.path.join(root, path)).text
            body = text.strip()
            may_be_held = len(body) >= _LEAST_WHOLE_FILE and lines.issuperset(body.split("\n", 9)[1:-1])
            if may_be_held and body in joined:
                whole[path] = body
            if path.lower().endswith(KERNEL_SUFFIXES) or _SIGN_OF_KERNEL.search(text):
                partial[path] = text
    return dict(sorted(whole.items(), key=lambda item: -len(item[1]))), partial


def _split(text: str, files: Mapping[str, str]) -> Iterator[str | WholeFile]:
    """The lines of a text, with a file in place of those that it has."""
    for path, body in files.items():
        before, found, after = text.partition(body)
        # Within a line, the newlines that go around a file could end a directive or a comment.
        if found and not re.search(r"#|//", before[before.rfind("\n") + 1 :]):
            yield from _split(before.rstrip(), files)
            yield WholeFile(path)
            yield from _split(after.lstrip("\n"), files)
            return
    if text.strip():
        yield from (line.rstrip() for line in text.rstrip().split("\n"))


def _excerpts(path: str, code: Code, runs: Sequence[Run], built_length: int) -> Iterator[Excerpt]:
    """The stretches of a file that some runs lie in, but for those that merely resemble the built text."""
    matched = {position for run in runs for position in run.positions}
    stretches: list[range] = []
    for string in code.strings:
        if matched.isdisjoint(string):
            continue
        is_close = stretches and string.start - stretches[-1].stop <= _MOST_BETWEEN
        stretches.append(range(stretches.pop().start, string.stop) if is_close else string)
    for stretch in stretches:
        count = len(matched.intersection(stretch))
        if 2 * count >= min(len(stretch), built_length) or count >= max(_SURE_MATCH, len(stretch) // 5):
            text = code.text[code.starts[stretch.start] : code.end_of(stretch[-1])]
            lines = (" ".join(line.split()) for line in text.replace(BREAK, f" {BREAK} ").split("\n"))
            yield Excerpt(path, tuple(filter(None, lines)))
