"""Where the members of a struct or a union lie."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clwglint.ir.types import Field, Struct, Type


class Slot(NamedTuple):
    """A member that has no offset yet."""

    name: str
    type: Type
    align: int


def round_up(size: int, align: int) -> int:
    return -(-size // align) * align


def lay_out(struct: Struct, slots: Sequence[Slot], least_align: int = 1) -> None:
    fields, end = [], 0
    for slot in slots:
        offset = 0 if struct.is_union else round_up(end, slot.align)
        fields.append(Field(slot.name, slot.type, offset))
        end = max(end, offset + slot.type.size)
    struct.fields = tuple(fields)
    struct.align = max([least_align, *(slot.align for slot in slots)])
    struct.size = round_up(end, struct.align)


def field_path(struct: Struct, name: str) -> list[Field]:
    """The member of that name, after the anonymous ones that hold it. Empty if there is none."""
    for member in struct.fields:
        if member.name == name:
            return [member]
        if not member.name and isinstance(member.type, Struct) and (inner := field_path(member.type, name)):
            return [member, *inner]
    return []
