"""The parts of NumPy that make scalars and host arrays. Shapes and types are followed, and data is not."""

from __future__ import annotations

import re
from functools import partial

from clwglint.host import numbers
from clwglint.host.models import library
from clwglint.host.models.host_types import numpy_scalar
from clwglint.host.numbers import ZERO, Number, constant
from clwglint.host.state.machine import Handler, Invocation, Machine
from clwglint.host.state.values import Array, External, Unknown, Value

_FLOAT, _INTEGER = External("numpy.float64"), External("numpy.int64")
# Functions that look at an array's shape and type, and not at its data.
_METADATA = re.compile(r"(?:empty|zeros|ones|full)_array_like|len|shape|size|id|type|isinstance")


def item_size(dtype: Value) -> Number | None:
    found = numpy_scalar(dtype)
    return found and constant(found.size)


def convert(callee: External, call: Invocation) -> Value | None:
    """The result of `np.int32(n)` and the like. None if the callee is no such type."""
    found = numpy_scalar(callee)
    if found is None:
        return None
    value = library.apply(float if found.kind == "float" else int, call)
    if isinstance(value, Number):
        value.type = found
    return value


def new_array(machine: Machine, shape: Value, dtype: Value) -> Array:
    """A NumPy array, of which the shape and the sizes are followed."""
    sides = [shape] if isinstance(shape, Number) else machine.items(shape)
    counts = [machine.number(side) for side in sides or ()]
    size = (numbers.product(counts) if sides else machine.number(shape)) or machine.unknown_number()
    array = Array("numpy", length=(counts[0] if counts else None) or machine.unknown_number())
    array.item_size = item_size(dtype)
    array.bytes = numbers.combine("*", size, array.item_size)
    known = {"size": size, "itemsize": array.item_size, "nbytes": array.bytes, "dtype": dtype}
    array.slots.update({name: value or Unknown() for name, value in known.items()})
    array.slots["shape"] = Array("tuple", sides) if sides else Unknown()
    return array


def array_bytes(machine: Machine, array: Value) -> Number | None:
    return machine.number(machine.read(array, "nbytes")) if isinstance(array, Array | Unknown) else None


def same_shape(machine: Machine, array: Array, dtype: Value = None) -> Array:
    """A new array with the shape of this one, and its type unless another is given."""
    return new_array(machine, array.slots.get("shape"), dtype or array.slots.get("dtype"))


def _array_of_shape(position: int, call: Invocation) -> Value:
    """Model `np.zeros` and the like. `position` is that of the dtype."""
    default = _FLOAT if position == 1 else Unknown()
    return new_array(call.machine, _shape(call, call.get(0, "shape")), call.get(position, "dtype", default))


def _shape(call: Invocation, shape: Value) -> Value:
    """The value as a shape. An unknown is taken for one length, unless it is named or used as a tuple."""
    is_count = isinstance(shape, Unknown) and not shape.slots and not re.search("shape|dims", shape.name)
    return call.machine.number(shape) if is_count else shape


def _array_like(call: Invocation) -> Value:
    model = call.get(0)
    if isinstance(model, Array) and model.kind == "numpy":
        return same_shape(call.machine, model, call.get(2 if "full" in call.name else 1, "dtype"))
    return new_array(call.machine, Unknown(), Unknown())


def _arange(call: Invocation) -> Value:
    count = {1: call.number(0), 2: numbers.combine("-", call.number(1), call.number(0))}.get(
        len(call.arguments)
    )
    is_whole = count and all(isinstance(sample, int) for sample in count.samples)
    dtype = call.keywords.get("dtype", _INTEGER)
    return (
        new_array(call.machine, count, dtype) if is_whole else new_array(call.machine, Unknown(), Unknown())
    )


def _random(call: Invocation) -> Value:
    return new_array(call.machine, Array("tuple", call.arguments), _FLOAT) if call.arguments else Unknown()


def _random_array(position: int, dtype: Value, call: Invocation) -> Value:
    """Model a function that draws an array whose size is at `position`; with none, one number."""
    size = call.get(position, "size", call.keywords.get("num"))
    if size is None:
        return Unknown()
    return new_array(call.machine, _shape(call, size), call.get(position + 1, "dtype", dtype))


def _from_data(call: Invocation) -> Value:
    """Model `np.array` and the like, which take their shape from the data."""
    machine, data, dtype = call.machine, call.get(0), call.get(1, "dtype")
    if isinstance(data, Array) and data.kind == "numpy":
        if call.name == "numpy.array":
            machine.use_memory(data, "read", call.at)
        return same_shape(machine, data, dtype)
    is_flat = isinstance(data, Array) and isinstance(machine.load(machine.element(data, ZERO)), Number)
    return new_array(machine, machine.length(data) if is_flat else Unknown(), dtype)


# Of `numpy.random`, and of a generator.
RANDOM: dict[str, Handler] = {
    **dict.fromkeys(("random", "random_sample", "standard_normal"), partial(_random_array, 0, _FLOAT)),
    **dict.fromkeys(("uniform", "normal"), partial(_random_array, 2, _FLOAT)),
    **dict.fromkeys(("randint", "integers"), partial(_random_array, 2, _INTEGER)),
    **dict.fromkeys(("rand", "randn"), _random),
}
FUNCTIONS: dict[str, Handler] = {
    "numpy.dtype": lambda call: Unknown() if call.get(1, "align") else library.first(call),
    **{f"numpy.{name}": partial(_array_of_shape, 1) for name in ("empty", "zeros", "ones")},
    "numpy.full": partial(_array_of_shape, 2),
    **{f"numpy.{name}_like": _array_like for name in ("empty", "zeros", "ones", "full")},
    "numpy.arange": _arange,
    "numpy.linspace": partial(_random_array, 2, _FLOAT),
    **{f"numpy.{name}": _from_data for name in ("array", "asarray", "ascontiguousarray")},
    **{f"numpy.random.{name}": handler for name, handler in RANDOM.items()},
}


def reads_arrays(path: str) -> bool:
    """Whether a function that is not followed is sure to read the arrays that it is given."""
    return path.startswith("numpy.") and not _METADATA.fullmatch(path.rpartition(".")[2])


def array_method(array: Array, call: Invocation) -> Value:
    """The result of a method of an array, which may also read or write its data."""
    if call.name in ("reshape", "ravel", "view"):
        return _reshaped(array, call)
    call.machine.use_memory(array, "written" if call.name in ("fill", "sort") else "read", call.at)
    if call.name in ("astype", "copy"):
        return same_shape(call.machine, array, call.get(0, "dtype") if call.name == "astype" else None)
    return Unknown()


def _reshaped(array: Array, call: Invocation) -> Array:
    """The view that `reshape`, `ravel` or `view` makes of an array."""
    machine = call.machine
    if len(call.arguments) > 1:
        shape: Value = Array("tuple", call.arguments)
    else:
        shape = call.get(0, default=array.slots.get("size"))
    sides = _without_minus_one(machine, machine.items(shape) or [shape], array)
    if call.name != "view" and all(isinstance(side, Number) and side[0] > 0 for side in sides):
        view = new_array(machine, Array("tuple", sides), array.slots.get("dtype"))
    else:
        view = new_array(machine, Unknown(), None)
    view.whole = array
    return view


def _without_minus_one(machine: Machine, sides: list[Value], array: Array) -> list[Value]:
    """The sides given to `reshape`, with the one that is -1 worked out."""
    given = [side for side in sides if not (isinstance(side, Number) and side.constant == -1)]
    size = machine.number(array.slots.get("size"))
    rest = numbers.combine("//", size, numbers.product(map(machine.number, given)))
    return [side if side in given else rest for side in sides]


def transposed(machine: Machine, array: Array) -> Array:
    sides = machine.items(array.slots.get("shape"))
    view = new_array(machine, Array("tuple", sides[::-1]) if sides else Unknown(), array.slots.get("dtype"))
    view.whole, view.name = array, array.name
    return view
