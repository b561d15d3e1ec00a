"""Finds global ids that are made by hand for one size, as in `get_group_id(0) * 256 + get_local_id(0)`.

In a smaller group such code leaves elements out. No access goes wrong, so a trace does not show it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from clwglint.analysis.affine.forms import Forms, Origin
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.ir.nodes import Binary
from clwglint.launch import Shape
from clwglint.source import Span

if TYPE_CHECKING:
    from clwglint.analysis.tracing.facts import SizeSurvey

_MOST_SUMS = 200


class Pitch(NamedTuple):
    """A sum that steps from one group to the next by a fixed number of `items`."""

    dimension: int
    items: int
    span: Span


def asks_for_its_size(kernel: LaunchedKernel) -> bool:
    """Whether the kernel calls get_local_size or its like."""
    return any(
        call.builtin.name in ("get_local_size", "get_enqueued_local_size") for call in kernel.builtin_calls
    )


def pitches_at(kernel: LaunchedKernel, size: Shape) -> list[Pitch]:
    """The sums that tie a side of the group to what it is in `size`."""
    return [pitch for pitch in kernel.once(_pitches) if size[pitch.dimension] == pitch.items > 1]


def with_pitch(kernel: LaunchedKernel, survey: SizeSurvey) -> SizeSurvey:
    """The survey, with its size made an exact demand if the kernel's ids are made for that size."""
    assumption = survey.assumption
    if assumption is None or assumption.kind == "exactly" or assumption.broken_by:
        return survey
    if kernel.local_size not in (None, assumption.size):
        return survey
    if not (pitches := pitches_at(kernel, assumption.size)):
        return survey
    return replace(survey, assumption=assumption._replace(kind="exactly", span=pitches[0].span))


def _pitches(kernel: LaunchedKernel) -> list[Pitch]:
    if asks_for_its_size(kernel):
        return []
    sums = islice((node for node in kernel.outline.of(Binary) if node.op == "+"), _MOST_SUMS)
    return [pitch for node in sums for pitch in _pitches_in(node, kernel.once(Forms))]


def _pitches_in(node: Binary, forms: Forms) -> Iterator[Pitch]:
    terms = forms.widened(forms.form_of(node)).items()
    atoms = [(forms.atoms[term[0]], factor) for term, factor in terms if len(term) == 1]
    factors = {(atom.name, atom.dimension): factor for atom, factor in atoms if atom.origin is Origin.QUERY}
    for dimension in range(3):
        group, item = factors.get(("get_group_id", dimension)), factors.get(("get_local_id", dimension))
        if group and item and group % item == 0:
            yield Pitch(dimension, group // item, node.span)
