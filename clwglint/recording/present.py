"""Puts a recorded source together from the project's files as they are now."""

from __future__ import annotations

import json
import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from clwglint.recording.code import Code, code_in, is_host_file
from clwglint.recording.edits import Comparison, Edit
from clwglint.recording.file import Line
from clwglint.recording.matching import SEED_LENGTH, Matcher, Run, places_of
from clwglint.recording.model import Excerpt, Text, WholeFile
from clwglint.source import Source, SourceError, Span, load_source

_FILE_MARK = "\0"  # holds the place of a whole file among the recorded lines
_LONGEST_LINE = 300  # a longer one is a whole program without its newlines
_LONGEST_HEAD = 40  # tokens
_SUPPRESSION = r"//[^\n]*clwglint:[^\n]*|/\*[^\n*]*clwglint:[^\n]*?\*/"


class StaleError(Exception):
    """A file has changed in a way that a recording cannot follow. The message says which and how."""


class Cover(NamedTuple):
    """Lines of a file that a recorded source was made from."""

    path: str
    first: int
    last: int
    is_whole: bool  # the source holds the file as it is, so it has all of its kernels


class Assembled(NamedTuple):
    source: Source
    covers: list[Cover]
    excerpts: list[Source]  # whose comments may hold suppressions


class _Placed(NamedTuple):
    """Text, with the file and the offset that each character was written at."""

    text: list[str]
    files: list[Source]
    offsets: list[int]

    def put(self, start: int, end: int, text: str, file: Source, offsets: Sequence[int]) -> None:
        self.text[start:end] = text
        self.files[start:end] = [file] * len(text)
        self.offsets[start:end] = offsets


class Assembler:
    """Reads each file once. What no file of the project has is placed in the recording itself."""

    def __init__(self, recording: Source, root: str) -> None:
        self.paths_read: set[str] = set()
        self._recording = recording
        self._root = root
        self._file = cache(self._load)
        self._code = cache(lambda path: code_in(path, self._file(path).text))
        self._comparison = cache(self._compare)

    def assemble(self, text: Text) -> Assembled:
        """Raises `StaleError`."""
        placed = self._recorded_lines(text)
        built = Code("".join(placed.text))
        placed.text[:] = built.text
        excerpts = [self._present_excerpt(excerpt) for excerpt in text.excerpts]
        for comment in re.finditer(_SUPPRESSION, built.with_comments):
            if not any(comment[0] in self._file(excerpt.path).text for excerpt in text.excerpts):
                placed.text[comment.start() : comment.end()] = comment[0]
        if text.excerpts:
            self._follow_excerpts(placed, built, text.excerpts)
        files = [self._file(piece.path) for piece in text.pieces if isinstance(piece, WholeFile)]
        at = 0
        for file in files:
            at = placed.text.index(_FILE_MARK, at)
            placed.put(at, at + 2, file.text + "\n", file, range(len(file.text) + 1))
        source = Source(
            self._recording.path,
            "".join(placed.text),
            self._recording,
            placed.offsets + (placed.offsets[-1:] or [0]),
            placed.files + (placed.files[-1:] or [self._recording]),
        )
        covers = [Cover(file.path, 1, len(file.lines), True) for file in files]
        for excerpt in excerpts:
            place = Span(excerpt, 0, len(excerpt.text)).at()
            covers.append(Cover(place.path, place.line, place.end_line, False))
        return Assembled(source, covers, excerpts)

    def _load(self, path: str) -> Source:
        path = os.path.normpath(os.path.join(self._root, path))
        self.paths_read.add(path)
        try:
            return load_source(path)
        except SourceError as error:
            raise StaleError(str(error)) from None

    def _compare(self, excerpt: Excerpt) -> Comparison:
        return Comparison(Code("\n".join(excerpt.lines), has_breaks=True), self._code(excerpt.path))

    def _recorded_lines(self, text: Text) -> _Placed:
        placed = _Placed([], [], [])
        for piece in text.pieces:
            line = _FILE_MARK if isinstance(piece, WholeFile) else piece
            start = piece.offset if isinstance(piece, Line) else 0
            offsets: Sequence[int] = range(start, start + len(line) + 1)
            if len(json.dumps(line, ensure_ascii=False)) != len(line) + 2:
                widths = (len(json.dumps(letter, ensure_ascii=False)) - 2 for letter in line)
                offsets = list(accumulate(widths, initial=start))
            placed.put(len(placed.text), len(placed.text), line + "\n", self._recording, offsets)
        return placed

    def _present_excerpt(self, excerpt: Excerpt) -> Source:
        """The part of the file that an excerpt now is."""
        file, comparison = self._file(excerpt.path), self._comparison(excerpt)
        if comparison.found is None:
            raise StaleError(f"{file.path} no longer has the kernel code that was recorded")
        if not is_host_file(file.path, file.text):
            return file
        around = comparison.new_text(Edit(range(0), _from_its_head(comparison.new, comparison.found)))
        text = comparison.new.with_comments[around.start : around.stop]
        start = around.start + len(text) - len(text.lstrip())
        return Source(file.path, text.strip(), file, range(start, start + len(text.strip()) + 1))

    def _follow_excerpts(self, placed: _Placed, built: Code, excerpts: Sequence[Excerpt]) -> None:
        """Place the recorded lines in the files that they came from, and follow the edits of those."""
        files = [self._file(excerpt.path) for excerpt in excerpts]
        comparisons = [self._comparison(excerpt) for excerpt in excerpts]
        originals = [comparison.old.tokens for comparison in comparisons]
        runs = Matcher(originals, [built.tokens]).runs(built.tokens)
        places = {
            token: (original, comparisons[original].moved[position])
            for token, (original, position) in places_of(runs).items()
            if position in comparisons[original].moved
        }
        for token, (original, position) in _with_rest_of_lines(built, places).items():
            new, start, length = comparisons[original].new, built.starts[token], len(built.tokens[token])
            last = new.end_of(position) - 1
            offsets = [min(new.starts[position] + at, last) for at in range(length - 1)] + [last]
            placed.put(start, start + length, built.tokens[token], files[original], offsets)
        changes = [
            (start, end, original, text)
            for original, comparison in enumerate(comparisons)
            if comparison.edits
            for start, end, text in _changes(
                built, comparison, [run for run in runs if run.original == original], files[original]
            )
        ]
        for start, end, original, text in sorted(changes, key=lambda change: change[:2], reverse=True):
            placed.put(
                start, end, comparisons[original].new.text[text.start : text.stop], files[original], text
            )


def _from_its_head(code: Code, found: range) -> range:
    """Some tokens, with the start of their kernel if that is in strings that were too short to match."""
    for at in reversed(range(max(found.start - _LONGEST_HEAD, 0), found.start)):
        if code.tokens[at] == "}":
            break
        if code.tokens[at].lower() in ("kernel", "__kernel"):
            return range(at, found.stop)
    return found


def _with_rest_of_lines(built: Code, places: dict[int, tuple[int, int]]) -> dict[int, tuple[int, int]]:
    """The places, with that of its neighbour for each token that shares a line with a placed one."""
    ends = [0, *(bisect_left(built.starts, newline.start()) for newline in re.finditer("\n", built.text))]
    for line in map(range, ends, ends[1:]):
        known = next((places[token] for token in line if token in places), None)
        if known and built.starts[line[-1]] - built.starts[line[0]] <= _LONGEST_LINE:
            for token in line:
                known = places.setdefault(token, known)
    return places


def _changes(
    built: Code, comparison: Comparison, runs: Sequence[Run], file: Source
) -> Iterator[tuple[int, int, range]]:
    """For each edit of an excerpt: each stretch of the built text to replace, and by which of the file."""
    old = comparison.old.tokens
    matched = {position for run in runs for position in run.positions}
    replaced = set(old).difference(built.tokens)
    placeholders = replaced if replaced or len(matched) < len(old) else None
    runs = [run for run in runs if run.length >= SEED_LENGTH]  # a shorter one may be chance
    for edit in comparison.edits:
        text = comparison.new_text(edit)
        around = [
            run for run in runs if run.position <= edit.old.start and edit.old.stop <= run.positions.stop
        ]
        around = [run for run in around if edit.old.start in run.positions] or around
        if not around or comparison.needs_the_host(edit, placeholders):
            code = comparison.new.text[text.start : text.stop]
            line, _ = file.position(text.start + (len(code) - len(code.lstrip()) if edit.new else 0))
            raise StaleError(f"only the host program can tell what the edit near {file.path}:{line} builds")
        for run in around:
            first, after = (run.start + at - run.position for at in (edit.old.start, edit.old.stop))
            start = built.end_of(first - 1) if first > run.start else built.starts[first]
            end = built.starts[after] if after < run.end else built.end_of(after - 1)
            yield start, end, text
