"""The launches to try. What the user did not give is guessed from the constants near the kernel's ids."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, product
from math import isqrt, prod
from typing import NamedTuple

from clwglint.analysis.affine.forms import Forms, Origin
from clwglint.analysis.affine.size_hints import suggested_sizes
from clwglint.analysis.structure.slicing import Depth, Slice
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import GLOBAL_FENCE, Kind, Scope
from clwglint.ir.types import Array, Space
from clwglint.launch import Shape, as_shape

MOST_SHAPES = 6
_LARGEST_GUESS = 1024
_TOO_MANY = 1 << 62  # items in a dimension, as when a host passes -1; their ids would overflow
_PORTABLE = 256  # most kernels keep to what every GPU can run

_LANES_FOR_ALL_GROUPS = 4096
_NARROWEST_SUB_GROUP = 8
_MOST_HINTS = 200
_PLAIN_INDEX = 3  # operators
_TOTAL = 3  # the pseudo-dimension of hints about the number of items
_DEFAULTS = {1: (64, 256, 16), 2: (16, 8, 32), 3: (4, 8)}  # by the number of dimensions

GRID_QUERIES = ("get_global_size", "get_num_groups", "get_global_linear_id", "get_work_dim")
_SUB_GROUP_IDS = ("get_sub_group_id", "get_num_sub_groups")
ITEM_IDS = ("get_local_id", "get_global_id")
GROUP_IDS = ("get_group_id", "get_global_id")


def dimensions(calls: list[ir.BuiltinCall], names: tuple[str, ...]) -> set[int]:
    """The dimensions in which some calls ask for these ids."""
    found: set[int] = set()
    for call in calls:
        name = call.builtin.name
        if name in names:
            match call.arguments:
                case (ir.IntLiteral(value=dimension),):
                    found |= {dimension} & {0, 1, 2}
                case _:
                    found |= {0, 1}
        elif name.replace("_linear", "") in names or (is_sub_group_call(call) and "get_local_id" in names):
            found.add(0)
    return found


def is_sub_group_call(call: ir.BuiltinCall) -> bool:
    return "sub_group" in call.builtin.name


def is_power_of_two(number: int) -> bool:
    return number & (number - 1) == 0


def literal_operand(node: ir.Node) -> tuple[ir.Expr, int] | None:
    """For arithmetic with a constant: the other operand, and the constant (for a shift, its factor)."""
    operands = node.children()[:2]
    if len(operands) == 2:
        for other, literal in (operands, operands[::-1]):
            if type(literal) is ir.IntLiteral and isinstance(other, ir.Expr):
                is_shift = type(node) is ir.Binary and node.op in ("<<", ">>")
                return other, 1 << literal.value % 32 if is_shift else literal.value
    return None


def is_product(node: ir.Node) -> bool:
    if type(node) is ir.BuiltinCall:
        return node.builtin.name in ("mul24", "mad24")
    return type(node) is ir.Binary and node.op in ("*", "<<")


class GroupStride(NamedTuple):
    """`get_group_id(dimension) * items`."""

    node: ir.Expr
    dimension: int
    items: int


class Shapes:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._kernel = kernel = runner.kernel
        calls = kernel.calls(Kind.WORK_ITEM, Kind.COLLECTIVE, Kind.BARRIER, Kind.BLOCK_READ, Kind.BLOCK_WRITE)
        self.shares_memory = any(site.is_local for site in runner.sites)
        self.uses_sub_groups = any(map(is_sub_group_call, calls))
        self.counts_sub_groups = any(call.builtin.name in _SUB_GROUP_IDS for call in calls)
        self.group_dimensions = dimensions(calls, GROUP_IDS)
        if any(
            site.atomic and not site.is_local and site.atomic_scope < Scope.LAUNCH for site in runner.sites
        ):
            self.group_dimensions = self.group_dimensions or {0}  # only a second group shows a narrow scope
        self.item_dimensions = dimensions(calls, ITEM_IDS)
        if self.shares_memory:
            self.item_dimensions = dimensions(calls, ("get_local_id",)) or self.item_dimensions
        sizes = kernel.launch.global_size
        self.global_size = as_shape(sizes) if sizes and all(0 < size < _TOO_MANY for size in sizes) else None

    @cached_property
    def sub_group_size(self) -> int:
        attributes = self._kernel.function.attributes
        required = attributes.get("intel_reqd_sub_group_size")
        if required and required.values and (size := required.values[0]) and size > 0:
            return size
        usual = 64 if "qcom_reqd_sub_group_size" in attributes else 32
        return min(self._kernel.sub_group_sizes, key=lambda size: abs(size - usual), default=usual)

    @cached_property
    def _required(self) -> dict[int, int]:
        """By dimension, the literals of a `reqd_work_group_size` whose other sizes are undefined."""
        required = self._kernel.function.attributes.get("reqd_work_group_size")
        values = required.values[:3] if required and not self._kernel.local_size else ()
        sizes = {d: size for d, size in enumerate(values) if size and size > 0}
        return sizes if prod(sizes.values()) <= _LARGEST_GUESS else {}

    def _as_required(self, shape: Shape) -> Shape:
        return as_shape([self._required.get(d, size) for d, size in enumerate(shape)])

    @cached_property
    def fences_buffers(self) -> bool:
        """Whether it reads what it writes to a buffer, and has a barrier that may be meant for that."""
        flags = (call.arguments[0] for call in self._kernel.calls(Kind.BARRIER) if call.arguments)
        is_fenced = any(type(flag) is ir.IntLiteral and flag.value & GLOBAL_FENCE for flag in flags)
        return is_fenced and any(not site.writes and not site.is_local for site in self._runner.sites)

    @cached_property
    def _guessed_groups(self) -> int:
        """The second of two is the first's neighbour and its opposite, but a tree over groups takes four."""
        is_in_place = not self.shares_memory and any(not site.writes for site in self._runner.sites)
        return 4 if len(self.group_dimensions) == 1 and (self.fences_buffers or is_in_place) else 2

    def sample(self, local_size: Shape) -> Sample:
        return self.resized(Sample(local_size, local_size, (), self.sub_group_size), local_size)

    def resized(self, sample: Sample, local_size: Shape, one_group: set[int] | None = None) -> Sample:
        """The same sample at another local size. A guessed grid has one group in the dimensions named."""
        local_size = self._as_required(local_size)
        spread = self.group_dimensions - (one_group or set())
        counts = [self._guessed_groups if d in spread else 1 for d in range(3)]
        global_size = as_shape([count * size for count, size in zip(counts, local_size, strict=True)])
        if self.global_size:
            counts = [-(-total // size) for total, size in zip(self.global_size, local_size, strict=True)]
            global_size = as_shape([count * size for count, size in zip(counts, local_size, strict=True)])
            if self._kernel.program.version >= 200:
                global_size = self.global_size
        groups = self._groups(as_shape(counts), local_size)
        widths = self._kernel.sub_group_sizes or range(_NARROWEST_SUB_GROUP, local_size[0] + 1)
        if self._has_one_sub_group_a_row and local_size[0] in widths:
            sample = sample._replace(sub_group_size=local_size[0])
        return sample._replace(local_size=local_size, global_size=global_size, groups=groups)

    @cached_property
    def _has_one_sub_group_a_row(self) -> bool:
        """Nothing fixes the sizes, and it never asks which sub-group it is in."""
        is_free = (
            not self._kernel.local_size
            and "intel_reqd_sub_group_size" not in self._kernel.function.attributes
        )
        return is_free and self.uses_sub_groups and not self.counts_sub_groups

    def _groups(self, counts: Shape, local_size: Shape) -> tuple[Shape, ...]:
        room = max(_LANES_FOR_ALL_GROUPS // prod(local_size), 3)
        if prod(counts) <= room and (self.global_size or len(self.group_dimensions) == 1):
            return tuple((x, y, z) for z, y, x in product(*map(range, reversed(counts))))
        groups = [(0, 0, 0), *(as_shape([0] * d + [1], 0) for d in range(3) if counts[d] > 1)]
        if self.global_size:
            groups[2:2] = [as_shape([count - 1 for count in counts]), as_shape([counts[0] // 2], 0)]
            # A guard such as `gid < n` parts the items of the group that holds n.
            for bound, d in product(self._kernel.launch.arguments.values(), range(3)):
                if 0 < (at := int(bound) // local_size[d]) < counts[d]:
                    groups.append(as_shape([0] * d + [at], 0))
        return tuple(dict.fromkeys(groups))[: max(room, 6)]

    @cached_property
    def guesses(self) -> list[Shape]:
        """Plausible local sizes, the best first."""
        used = sorted({d for d in (*self.item_dimensions, *self._required) if self._required.get(d) != 1})
        if not used:
            return [(1, 1, 1)]
        weights: dict[tuple[int, int], list[int]] = defaultdict(list)
        for dimension, size, weight in islice(self._hints(), 4 * _MOST_HINTS):
            if 1 < size <= _LARGEST_GUESS:
                weights[used[0] if dimension == _TOTAL and len(used) == 1 else dimension, size].append(weight)
        votes: dict[int, Counter[int]] = defaultdict(Counter)
        for (dimension, size), given in weights.items():
            votes[dimension][size] = max(given) + min(sum(weight > 0 for weight in given), 3)
        options = [self._options(votes[d], len(used), d) for d in used]
        if len(used) == 2:
            for total in list(votes[_TOTAL])[:3]:
                options[0].setdefault(isqrt(total), 0)
                options[1].update(
                    {total // x: options[1].get(total // x, 0) for x in options[0] if x < total}
                )
        options = [
            {self._required[d]: 0} if d in self._required else options[at] for at, d in enumerate(used)
        ]
        scored = {}
        # Local memory is there to join sub-groups, so with one alone it would hide its races.
        least = (
            min(2 * self.sub_group_size, _PORTABLE) if self.shares_memory and self.counts_sub_groups else 1
        )
        for sizes in product(*options):
            if least <= prod(sizes) <= _LARGEST_GUESS:
                score = sum(option[size] for option, size in zip(options, sizes, strict=True))
                score += votes[_TOTAL][prod(sizes)] + (len(set(sizes)) == 1) / 2
                score -= 5 * (prod(sizes) > _PORTABLE) + (prod(sizes) > 2 * _PORTABLE)
                shape = as_shape([sizes[used.index(d)] if d in used else 1 for d in range(3)])
                scored[self._as_required(self._dividing(shape))] = score
        return sorted(scored, key=lambda shape: -scored[shape])[:MOST_SHAPES] or [
            self._as_required((1, 1, 1))
        ]

    def _options(self, votes: Counter[int], rank: int, dimension: int) -> dict[int, float]:
        defaults = _DEFAULTS[rank] if self.shares_memory else sorted(_DEFAULTS[rank][:2])
        if self.uses_sub_groups and dimension == 0:
            defaults = (self.sub_group_size * (2 if rank == 1 else 1), *defaults)
        scores = {size: 2.5 - at / 2 for at, size in reversed(list(enumerate(defaults)))}
        for size, weight in votes.items():
            scores[size] = (
                scores.get(size, 0) / 4 + weight + 2 * is_power_of_two(size) - 4 * (size < 8 and rank == 1)
            )
        return dict(sorted(scores.items(), key=lambda entry: -entry[1])[:MOST_SHAPES])

    def _dividing(self, shape: Shape) -> Shape:
        if not self.global_size:
            return shape
        pairs = zip(shape, self.global_size, strict=True)
        return as_shape([next(n for n in range(size, 0, -1) if total % n == 0) for size, total in pairs])

    def ids_in(self, expression: ir.Expr) -> tuple[set[int], set[int]]:
        """The dimensions of the local ids, and of the group ids, that an expression is computed from."""
        calls = self._runner.slicer.value(expression, Depth.DIRECT).builtins
        return dimensions(calls, ("get_local_id",)), dimensions(calls, GROUP_IDS)

    def group_strides(self, within: Slice) -> Iterator[GroupStride]:
        """The products in a slice that multiply a constant by a group id, and by no other id or size."""
        forms = self._kernel.once(Forms)
        products = sorted(filter(is_product, within.needed), key=self._kernel.outline.position.__getitem__)
        for node in products[:_MOST_HINTS]:
            if found := literal_operand(node):
                asked = [a for a in forms.atoms_in(forms.form_of(found[0])) if a.origin is Origin.QUERY]
                if [atom.name for atom in asked] == ["get_group_id"]:
                    yield GroupStride(node, asked[0].dimension, found[1])

    def _hints(self) -> Iterator[tuple[int, int, int]]:
        """Dimension, size and weight."""
        outline, needed = self._kernel.outline, self._runner.slice.needed
        yield from ((d, size, 9) for d, size in self._kernel.once(suggested_sizes).items())
        if not dimensions(self._kernel.calls(Kind.WORK_ITEM), ("get_local_id",)):
            return
        for _, dimension, stride in self.group_strides(self._runner.slice):
            yield from ((dimension, stride // share, 4 if share == 1 else 1) for share in (1, 2, 4))
        for site in self._runner.sites[:_MOST_HINTS]:
            if site.is_local:
                yield from self._extent_hints(site.address)
        arithmetic = (*outline.of(ir.Assign), *outline.of(ir.Binary), *outline.of(ir.BuiltinCall))
        used = (n for n in arithmetic if n in needed or (type(n) is ir.Assign and n.value in needed))
        with_constant = ((node, found) for node in used if (found := literal_operand(node)))
        for node, (operand, number) in islice(with_constant, _MOST_HINTS):
            if 1 < number <= _LARGEST_GUESS:
                yield from self._constant_hints(node, operand, number)

    def _extent_hints(self, place: ir.Expr) -> Iterator[tuple[int, int, int]]:
        while isinstance(place, ir.Index | ir.Member | ir.Swizzle):
            if type(place) is ir.Index and (length := self._length(place)):
                index = self._runner.slicer.value(place.index, Depth.DIRECT)
                # An index with a loop counter or much arithmetic in it says less about the group.
                doubt = 2 * (sum(type(node) is ir.Binary for node in index.needed) > _PLAIN_INDEX)
                padded = () if is_power_of_two(length) else (length - 1, length - 2)
                for dimension in _sole(dimensions(index.builtins, ("get_local_id",))):
                    yield dimension, length, 4 - 2 * doubt
                    for size in (*padded, length // 2, 1 << length.bit_length() - 1):
                        yield dimension, size, 2 - doubt
            base = place.base
            place = base.place if type(base) is ir.AddressOf else base

    def _length(self, index: ir.Index) -> int | None:
        if isinstance(index.base.type, Array):
            return index.base.type.length
        for storage in self._kernel.accesses.targets(index.base):
            if storage.space is Space.LOCAL and storage.type.exact:
                return storage.type.size // max(index.type.size, 1)
        return None

    def _added_ids(self, product: ir.Node) -> tuple[int, ...]:
        """In `k * 64 + lid`, the id runs to 64."""
        total = self._kernel.outline.parent[product]
        total = self._kernel.outline.parent[total] if type(total) is ir.Cast else total
        if type(total) is not ir.Binary or total.op != "+":
            return ()
        others = [
            side for side in (total.left, total.right) if not self._kernel.outline.contains(side, product)
        ]
        return _sole(self.ids_in(others[0])[0])

    def _constant_hints(self, node: ir.Node, operand: ir.Expr, number: int) -> Iterator[tuple[int, int, int]]:
        local, group = self.ids_in(operand)
        op = node.op if isinstance(node, ir.Assign | ir.Binary) else None
        if op in ("==", "!=") and not local:
            asked = dimensions(self._runner.slicer.value(operand, Depth.DIRECT).builtins, ("get_local_size",))
            yield from ((dimension, number, 6) for dimension in asked)
        if is_product(node) and not local and not group:
            yield from ((dimension, number, 3) for dimension in self._added_ids(node))
        if group or not local:
            return
        dimension = _sole(local)[0]
        if is_product(node):
            if dimension in (1, 2):
                yield from (
                    (dimension - 1, number - pad, 3 - pad)
                    for pad in range(1 if is_power_of_two(number) else 3)
                )
        elif type(node) is ir.Assign and op == "+":
            yield dimension, number, 5
        elif op == "==":
            yield dimension, number + 1, 3
        elif op in ("<", ">=", "/", ">>", "%"):
            yield dimension, 2 * number, 1


def _sole(found: set[int]) -> tuple[int, ...]:
    """The one dimension; for several, the total; for none, nothing."""
    return (_TOTAL,) if len(found) > 1 else tuple(found)
