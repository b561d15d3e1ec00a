"""Compares the arguments of a launch with the parameters of its kernel: their number, kinds and types."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.contract.facts import Miscount, Mismatch, MismatchCause
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.conversions import element_of
from clwglint.ir.program import Trouble
from clwglint.ir.types import Array, Pointer, Scalar, Space, Struct, Type, Vector
from clwglint.launch import HostType, PassedArgument

_HANDLE_SIZES = (4, 8)
_BIT_OPERATORS = ("<<", ">>", "&", "|", "^")


def find_miscount(kernel: LaunchedKernel) -> Miscount:
    """The parameters that a launch certainly leaves unset, and the arguments that have no parameter."""
    launch, parameters = kernel.launch, kernel.function.parameters
    if (not launch.passed and not launch.has_every_argument) or _may_hide_parameters(kernel):
        return Miscount([], [])
    unset = [(at, parameter) for at, parameter in enumerate(parameters) if at not in launch.passed]
    surplus = [
        (at, given) for at, given in launch.passed.items() if type(at) is int and at >= len(parameters)
    ]
    return Miscount(unset if launch.has_every_argument else [], sorted(surplus, key=lambda each: each[0]))


def _may_hide_parameters(kernel: LaunchedKernel) -> bool:
    """Whether an undefined macro or a syntax error may stand for some of the kernel's parameters."""
    function = kernel.function
    head = range(function.span.start, function.body.span.start)
    return any(
        problem.kind is not Trouble.UNKNOWN_TYPE
        and problem.span.source is function.span.source
        and problem.span.start in head
        for problem in kernel.program.problems
    )


def matched_arguments(kernel: LaunchedKernel) -> list[tuple[ir.Variable, PassedArgument]]:
    """Each parameter with its argument. None at all if the two lists may be out of step."""
    launch = kernel.launch
    if not launch.passed or _may_hide_parameters(kernel) or any(find_miscount(kernel)):
        return []
    return [(each, launch.passed_for(at, each.name)) for at, each in enumerate(kernel.function.parameters)]


def find_mismatches(kernel: LaunchedKernel) -> Iterator[Mismatch]:
    """Each argument whose kind, size or type is not that of its parameter."""
    for parameter, argument in matched_arguments(kernel):
        kind, given = parameter.type, argument.type
        if type(kind) is Pointer:
            cause = None if ir.GUESSED in parameter.qualifiers else _pointer_fault(kind, argument)
            kind, given = kind.target, argument.buffer.element if argument.buffer else None
            if given and not cause and not _is_recast(kernel, parameter):
                cause = _element_fault(kernel, kind, given)
        else:
            cause = _value_fault(kind, argument) if isinstance(kind, Scalar | Vector | Struct) else None
        if cause and (kind.exact or (type(parameter.type) is Pointer and cause in ("kind", "size"))):
            yield Mismatch(parameter, argument, cause, _moved_member(kind, given) if given else None)


def _pointer_fault(kind: Pointer, argument: PassedArgument) -> MismatchCause | None:
    """Why an argument cannot be given for a pointer, if it cannot. Its elements are not compared."""
    if kind.space is Space.LOCAL:
        return "kind" if argument.kind in ("buffer", "value", "object") else None
    if kind.space is Space.GENERIC:
        return None
    is_handle = argument.size is None or argument.size in _HANDLE_SIZES
    if argument.kind == "local":
        return None if is_handle else "kind"  # no value, at the size of a handle, is a null buffer
    if argument.kind == "value":
        # A null buffer may be written as a 0 of the size of a handle.
        is_number = argument.type and (argument.type.kind != "integer" or argument.value)
        return "kind" if is_number or not is_handle else None
    return None if is_handle else "size"


def _value_fault(kind: Type, argument: PassedArgument) -> MismatchCause | None:
    """Why an argument cannot be given for a number, a vector or a struct, if it cannot."""
    given = argument.type
    if argument.kind in ("buffer", "local", "object"):
        return "kind"
    if type(kind) is Struct and given and given.kind == "struct" and _is_laid_out_otherwise(kind, given):
        return "layout"
    if argument.size is not None and argument.size != kind.size:
        return "size"
    scalar = element_of(kind)
    if scalar is None or given is None or given.kind == "struct":
        return None
    # The low bytes of a wider integer are the same number, on the machines that are in use.
    is_cut = given.kind == "integer" and not scalar.is_float and given.size >= kind.size
    return None if is_cut or _is_alike(scalar, given) else "value"


def _element_fault(kernel: LaunchedKernel, kind: Type, given: HostType) -> MismatchCause | None:
    """How the elements of a host's array differ from those that the kernel reads, if they do."""
    if given.kind == "struct":
        if type(kind) is Struct:
            return "layout" if _is_laid_out_otherwise(kind, given) else None
        parts = {member for _, _, member in given.members}
        if len(parts) != 1 or (part := parts.pop()).kind == "struct":
            return None
        given = part._replace(size=given.size, lanes=part.lanes * len(given.members))
    scalar, width = element_of(kind), given.size // given.lanes
    if scalar is None:
        return None
    if _is_alike(scalar, given):
        return "triples" if type(kind) is Vector and kind.count == given.lanes == 3 else None
    if 1 in (scalar.size, width):
        return None
    if not scalar.is_float:
        moves_bits = not scalar.signed or _handles_bits(kernel)
        is_split = type(kind) is Vector and kind.size == width
        if is_split or (moves_bits and (given.kind == "float" or width < scalar.size)):
            return None
    return "elements"


def _is_alike(scalar: Scalar, given: HostType) -> bool:
    """Whether two numbers have one size and kind. Hosts keep a `half` in an integer."""
    is_float = given.kind == "float"
    return scalar.size == given.size // given.lanes and (scalar.is_float == is_float or scalar.size == 2)


def _is_laid_out_otherwise(kind: Struct, given: HostType) -> bool:
    return not kind.is_union and (kind.size != given.size or _moved_member(kind, given) is not None)


def _moved_member(kind: Type, given: HostType) -> tuple[str, int, int] | None:
    """The first member that both sides name, but that lies elsewhere or is another kind of number."""
    hosts = {name: (offset, member) for name, offset, member in given.members}
    for field in kind.fields if type(kind) is Struct else ():
        if field.name in hosts and "pad" not in field.name.lower():
            offset, member = hosts[field.name]
            scalar = element_of(field.type.element if type(field.type) is Array else field.type)
            if offset != field.offset or (
                scalar and member.kind != "struct" and not _is_alike(scalar, member)
            ):
                return field.name, offset, field.offset
    return None


def _is_recast(kernel: LaunchedKernel, parameter: ir.Variable) -> bool:
    """Whether the kernel sees a buffer as another type than it declares."""
    accesses = kernel.accesses
    return any(
        type(cast.type) is Pointer
        and type(cast.operand.type) is Pointer
        and cast.type.target != cast.operand.type.target
        and accesses.storage(parameter, True) in accesses.targets(cast)
        for cast in kernel.outline.of(ir.Cast)
    )


def _handles_bits(kernel: LaunchedKernel) -> bool:
    """Whether the kernel may take integers for the bits of something else."""
    used = {node.op for node in kernel.nodes if isinstance(node, ir.Binary | ir.Assign)}
    return bool(kernel.calls(Kind.REINTERPRET, Kind.ATOMIC) or used.intersection(_BIT_OPERATORS))
