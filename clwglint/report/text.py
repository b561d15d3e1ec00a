"""The report for people: each finding with its source, its chain of causes, its evidence and help."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from clwglint.driver.results import Report
from clwglint.findings import Finding, Location
from clwglint.report import Presentation
from clwglint.report.escape import LEVEL_COLOURS, paint, printable
from clwglint.report.excerpt import FRAME_COLOUR, Mark, draw_excerpt
from clwglint.report.fixes import describe_fix
from clwglint.report.summary import summary_text
from clwglint.report.terminal import wrap

_MOST_RELATED = 8


def render(report: Report, presentation: Presentation) -> str:
    """Notes come first, so that many of them cannot push a fault off the screen."""
    findings = sorted(report.listed, key=lambda finding: finding.level != "note")
    blocks = ["\n".join(_lines(finding, presentation.colour, presentation.width)) for finding in findings]
    lines = summary_text(report, presentation.width).splitlines()
    totals = "".join(f"{paint(line, presentation.colour)}\n" for line in lines)
    return "\n\n".join([*blocks, presentation.coverage + totals])


def _lines(finding: Finding, colour: bool, width: int | None) -> Iterator[str]:
    level_colour = LEVEL_COLOURS[finding.level]
    kind = f"{finding.level}[{printable(finding.rule)}]"
    first, *rest = wrap(printable(finding.message), width, f"{kind}: ", "    ")
    yield paint(kind, colour, level_colour) + paint(first.removeprefix(kind), colour)
    yield from (paint(line, colour) for line in rest)

    marks = _marks(finding)
    margin = max(2, *(len(str(mark.at.line + len(mark.at.excerpt) - 1)) for mark in marks))
    by_file: dict[str, list[Mark]] = {}
    for mark in marks:
        by_file.setdefault(mark.at.path, []).append(mark)
    for path, in_file in by_file.items():
        at, arrow = in_file[0].at, "-->" if path == finding.location.path else ":::"
        # Never wrapped, so that it can be copied or clicked.
        yield f"{' ' * margin}{paint(arrow, colour, FRAME_COLOUR)} {printable(path)}:{at.line}:{at.column}"
        yield from draw_excerpt(in_file, margin, colour, level_colour, width)

    for name, text in _remarks(finding):
        heading = f"{' ' * margin} = {printable(name)}"
        first, *rest = wrap(printable(text), width, f"{heading}: ", " " * (margin + 5))
        bullet = f"{' ' * margin} {paint('=', colour, FRAME_COLOUR)}"
        yield f"{bullet} {paint(printable(name), colour)}{first.removeprefix(heading)}"
        yield from rest


def _marks(finding: Finding) -> list[Mark]:
    """The places to underline, primary first. The steps are numbered, since they are drawn in file order."""
    steps = [at for at in finding.flow if at.place != finding.location.place]
    labels: dict[object, list[str]] = {}
    places: dict[object, Location] = {}
    numbered = [replace(at, label=f"({number}) {at.label}") for number, at in enumerate(steps, 1)]
    in_flow = {(at.place, label) for at in steps for label in (at.label, "")}
    others = [at for at in finding.related[:_MOST_RELATED] if (at.place, at.label) not in in_flow]
    ends = [at for at in finding.flow if at.place == finding.location.place]
    for at in (finding.location, *ends, *(numbered if len(steps) > 1 else steps), *others):
        places.setdefault(at.place, at)
        if at.label and at.label not in labels.setdefault(at.place, []):
            labels[at.place].append(at.label)
    return [
        Mark(at, "; ".join(labels.get(place, ())), is_primary=place == finding.location.place)
        for place, at in places.items()
    ]


def _remarks(finding: Finding) -> Iterator[tuple[str, str]]:
    if len(finding.related) > _MOST_RELATED:
        yield "related", f"{len(finding.related) - _MOST_RELATED} more places, which --format json lists"
    names_kernels = any(name in ("kernel", "kernels") for name, _ in finding.evidence)
    if finding.kernel and finding.kernel != finding.function and not names_kernels:
        yield "kernel", finding.kernel
    yield from finding.evidence
    if finding.help:
        yield "help", finding.help
    if finding.fix:
        yield describe_fix(finding.fix, finding.location.path)
