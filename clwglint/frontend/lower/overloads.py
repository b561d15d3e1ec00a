"""The functions that a program declares, and which of them a call means."""

from __future__ import annotations

from collections.abc import Sequence

from clwglint.ir.conversions import promoted
from clwglint.ir.nodes import Function
from clwglint.ir.types import UNKNOWN, Pointer, Scalar, Space, Type, UnknownType, Vector

_EXACT, _ADJUSTED, _PROMOTED, _CONVERTED, _WIDENED, _MISFIT = 0, 1, 2, 3, 4, 100


class Overloads:
    def __init__(self) -> None:
        self._definitions: dict[str, list[Function]] = {}
        self._return_types: dict[str, Type] = {}
        self._overloadable: set[str] = set()
        self.called: list[Function] = []  # once for each call that was resolved

    def declare(self, name: str, return_type: Type, is_overloadable: bool) -> None:
        is_ambiguous = self._return_types.get(name, return_type) != return_type
        self._return_types[name] = UNKNOWN if is_ambiguous else return_type
        if is_overloadable:
            self._overloadable.add(name)

    def define(self, function: Function) -> None:
        self._definitions.setdefault(function.name, []).append(function)

    def declares(self, name: str) -> bool:
        return name in self._return_types

    def defines(self, name: str) -> bool:
        return name in self._definitions

    def return_type(self, name: str) -> Type:
        return self._return_types.get(name, UNKNOWN)

    def choose(self, name: str, arguments: Sequence[Type], hides_builtin: bool) -> Function | None:
        if name not in self._definitions:
            return None
        candidates = [f for f in self._definitions[name] if len(f.parameters) == len(arguments)]
        best = min(candidates, key=lambda function: _cost(function, arguments), default=None)
        if best is None:
            return None
        # An overload of a built-in takes only the calls that it fits without conversion.
        if hides_builtin and name in self._overloadable and _cost(best, arguments)[0] > _ADJUSTED:
            return None
        self.called.append(best)
        return best


def _cost(function: Function, arguments: Sequence[Type]) -> tuple[int, int]:
    costs = [_distance(a, p.type) for a, p in zip(arguments, function.parameters, strict=True)]
    return max(costs, default=_EXACT), sum(costs)


def _distance(argument: Type, parameter: Type) -> int:
    if _same(argument, parameter):
        return _EXACT
    match argument, parameter:
        case Pointer(), Pointer():
            fits = parameter.space in (argument.space, Space.GENERIC) or argument.space is Space.GENERIC
            if not fits or not _same(argument.target, parameter.target):
                return _WIDENED if fits else _MISFIT
            return _ADJUSTED if parameter.space is argument.space else _PROMOTED
        case Scalar(), Scalar():
            return _PROMOTED if promoted(argument) is parameter else _CONVERTED
        case (Scalar(), Vector()) | (UnknownType(), _) | (_, UnknownType()):
            return _WIDENED
    return _MISFIT


def _same(one: Type, other: Type) -> bool:
    """`size_t` is `ulong` here."""
    if isinstance(one, Scalar) and isinstance(other, Scalar):
        return (one.size, one.is_float, one.signed) == (other.size, other.is_float, other.signed)
    return one == other
