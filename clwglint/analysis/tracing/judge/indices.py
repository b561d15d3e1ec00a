"""What the spelling of an access says about its index: whether it counts, and how many values it has."""

from __future__ import annotations

from math import inf

from clwglint.analysis.affine.ids import Ids
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Site
from clwglint.ir import nodes as ir
from clwglint.ir.types import Scalar

_FIELD_MASKS = (0xFF, 0xFFFF, 0xFFFFFF)


def _uncast(value: ir.Expr) -> ir.Expr:
    while type(value) is ir.Cast:
        value = value.operand
    return value


def _update_of(site: Site) -> tuple[str, ir.Expr] | None:
    """The operator and the operand of `a[i] += x`, or of `a[i] = a[i] + x`."""
    store = site.operation
    if type(store) is not ir.Assign:
        return None
    value = _uncast(store.value)
    if store.op is not None:
        return store.op, value
    if type(value) is ir.Binary and not store.span.macro:
        for old, operand in ((value.left, value.right), (value.right, value.left)):
            if _uncast(old).span.text == store.target.span.text:
                return value.op, _uncast(operand)
    return None


def updates(site: Site) -> bool:
    """True if a site belongs to a statement that computes an element's new value from its old one."""
    return _update_of(site) is not None


def is_count(site: Site) -> bool:
    """True for `bins[key]++`, a store that exists because keys repeat."""
    update = _update_of(site)
    return bool(update and update[0] in "+-" and isinstance(update[1], ir.IntLiteral | ir.FloatLiteral))


def index_of(kernel: LaunchedKernel, site: Site) -> ir.Expr | None:
    """The last index of an access, seen through variables; None if it has none."""
    place = site.address.place if type(site.address) is ir.AddressOf else site.address
    return kernel.once(Ids).resolve(place.index) if type(place) is ir.Index else None


def unpacks_a_word(kernel: LaunchedKernel, masked: ir.Expr, length: int) -> bool:
    """True if `x & 0xFF` only takes one field of a word, and is not meant to fit an array of this length.

    That shows in other fields being shifted out, or in a mask that is far wider than the array.
    """
    match masked:
        case ir.Binary(op="&", left=word, right=ir.IntLiteral(value=mask)) if mask in _FIELD_MASKS:
            shifts = [node for node in kernel.outline.of(ir.Binary) if node.op == ">>"]
            shifted = {_uncast(shift.left).span.text for shift in shifts}
            return 2 * length <= mask or _uncast(word) in shifts or _uncast(word).span.text in shifted
    return False


def count_of_values(kernel: LaunchedKernel, index: ir.Expr) -> float:
    """How many values an index can have, whatever the data; infinity if its spelling sets no bound."""
    index = kernel.once(Ids).resolve(index)
    match index:
        case ir.Binary(op="&", right=ir.IntLiteral(value=mask)) if mask >= 0:
            return 1 << mask.bit_count()
    if not isinstance(index.type, Scalar) or index.type.is_float:
        return inf
    bits = 8 * index.type.size
    match index:
        case ir.Cast(operand=operand):
            return min(1 << bits, count_of_values(kernel, operand))
        case ir.Binary(op="%", right=ir.IntLiteral(value=modulus)):
            return abs(modulus)
        case ir.Binary(op=">>", left=word, right=ir.IntLiteral(value=shift)):
            return max(count_of_values(kernel, word) / (1 << shift % bits), 1)
        case ir.BuiltinCall(builtin=builtin, arguments=(*_, ir.IntLiteral(value=highest))):
            return highest + 1 if builtin.name in ("min", "clamp") else inf
    return 1 << bits
