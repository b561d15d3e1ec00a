"""The parts of Python's library and of NumPy that make sizes, strings and host arrays."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from clwglint.host import numbers, text
from clwglint.host.models import command_line, formatting, library
from clwglint.host.models.host_types import numpy_scalar
from clwglint.host.models.library_c import push
from clwglint.host.models.opencl import as_program, new_kernel
from clwglint.host.numbers import ONE, ZERO, Number, constant
from clwglint.host.read import syntax
from clwglint.host.state.machine import Invocation, Machine
from clwglint.host.state.values import LENGTH, Array, Class, External, FileContents, Record, Unknown, Value
from clwglint.host.text import Text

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
    machine, data, dtype = call.machine, call.get(0), call.get(1, "dtype")
    if isinstance(data, Array) and data.kind == "numpy":
        if call.name == "numpy.array":
            machine.use_memory(data, "read", call.at)
        return same_shape(machine, data, dtype)
    is_flat = isinstance(data, Array) and isinstance(machine.load(machine.element(data, ZERO)), Number)
    return new_array(machine, machine.length(data) if is_flat else Unknown(), dtype)


def _range(call: Invocation) -> Value:
    given = [call.machine.number(bound) for bound in call.arguments]
    start, stop, step = (*([ZERO] if len(given) == 1 else []), *given, ONE, ONE, ONE)[:3]
    call.machine.note_remainder(start)
    count = numbers.combine("//", numbers.combine("-", start, stop), step)
    steps = Array(
        "tuple",
        length=numbers.combine("max", numbers.combine("-", ZERO, count), ZERO)
        or call.machine.unknown_number(),
    )
    steps.make = lambda index: (
        numbers.combine("+", start, numbers.combine("*", index, step))
        if index.constant is not None
        else Unknown()
    )
    return steps


def _length(call: Invocation) -> Value:
    if call.get(0) == External("sys.argv"):
        return command_line.read_input(call.machine, Unknown())
    return call.machine.length(call.get(0))


def _zip(call: Invocation) -> Value:
    columns = [call.machine.items(argument) for argument in call.arguments]
    known = [column for column in columns if column is not None]
    if len(known) < len(columns):
        return _read_all(call)
    return Array("tuple", (Array("tuple", row) for row in zip(*known, strict=False)))


def _enumerate(call: Invocation) -> Value:
    items = call.machine.items(call.get(0)) if len(call.arguments) == 1 and not call.keywords else None
    if items is None:
        return _read_all(call)
    return Array("tuple", (Array("tuple", (constant(i), item)) for i, item in enumerate(items)))


def _sequence(is_list: bool, step: int, call: Invocation) -> Value:
    call.machine.use_memory(call.get(0), "read", call.at)
    items = call.machine.items(call.get(0)) if call.arguments else []
    return Unknown() if items is None else Array("list" if is_list else "tuple", items[::step])


def _read_all(call: Invocation) -> Value:
    for argument in call.arguments:
        call.machine.use_memory(argument, "read", call.at)
    return Unknown()


def _dictionary(call: Invocation) -> Value:
    record = Record(None)
    record.slots.update(call.keywords)
    return record


def _named_tuple(call: Invocation) -> Value:
    words = [call.machine.as_text(item, 0) for item in call.machine.items(call.get(1)) or [call.get(1)]]
    if call.keywords or not all(word.whole for word in words):
        return Unknown()
    made = Class(None)
    names = re.findall(r"\w+", " ".join(word.value for word in words))
    made.fields = tuple(syntax.Declare(call.at, name, syntax.CType("auto")) for name in names)
    return made


def _divmod(call: Invocation) -> Value:
    return Array("tuple", (call.machine.operate(op, call.get(0), call.get(1), call.at) for op in ("//", "%")))


def _path(call: Invocation) -> Value:
    slash = text.generated("/", call.at[0])
    return call.machine.concatenate([p for part in call.arguments for p in (slash, part)][1:], call.at[0])


def _template(call: Invocation) -> Value:
    """A template stands for its text, or for the kernel file that it is read from."""
    given = call.get(0, "text", call.keywords.get("source"))
    return call.machine.text_of(given) or call.machine.file_named(call.keywords.get("filename")) or Unknown()


def _getattr(call: Invocation) -> Value:
    return new_kernel(call, call.get(0), call.get(1)) if as_program(call.get(0)) else Unknown()


# Of `numpy.random`, and of a generator.
RANDOM: dict[str, Callable[[Invocation], Value]] = {
    **dict.fromkeys(("random", "random_sample", "standard_normal"), partial(_random_array, 0, _FLOAT)),
    **dict.fromkeys(("uniform", "normal"), partial(_random_array, 2, _FLOAT)),
    **dict.fromkeys(("randint", "integers"), partial(_random_array, 2, _INTEGER)),
    **dict.fromkeys(("rand", "randn"), _random),
}

FUNCTIONS: dict[str, Callable[[Invocation], Value]] = {
    **{
        module + name: handler
        for name, handler in library.MATHEMATICS.items()
        for module in ("", "math.", "numpy.")
    },
    "math.ceil": partial(library.apply, math.ceil),
    "math.floor": partial(library.apply, math.floor),
    **dict.fromkeys(("math.prod", "numpy.prod"), partial(library.fold, "*")),
    "sum": partial(library.fold, "+"),
    "int": lambda call: command_line.parsed_input(call) or library.apply(int, call),
    "float": partial(library.apply, float),
    "round": partial(library.apply, round),
    "divmod": _divmod,
    "len": _length,
    "str": lambda call: call.machine.concatenate(call.arguments[:1], call.at[0]),
    "range": _range,
    "zip": _zip,
    "enumerate": _enumerate,
    "tuple": partial(_sequence, False, 1),
    "list": partial(_sequence, True, 1),
    "reversed": partial(_sequence, False, -1),
    **dict.fromkeys(("dict", "types.SimpleNamespace"), _dictionary),
    "collections.namedtuple": _named_tuple,
    "getattr": _getattr,
    **dict.fromkeys(("print", "all", "any", "sorted", "bytes"), _read_all),
    **dict.fromkeys(("exit", "quit", "sys.exit", "os._exit"), library.stop),
    **dict.fromkeys(("textwrap.dedent", "string.Template", "os.path.abspath"), library.first),
    "numpy.dtype": lambda call: Unknown() if call.get(1, "align") else library.first(call),
    **dict.fromkeys(("mako.template.Template", "jinja2.Template"), _template),
    **dict.fromkeys(("pathlib.Path", "os.path.join"), _path),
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


def named_values(mapping: Value) -> dict[str, Value]:
    slots = mapping.slots if isinstance(mapping, Record) else {}
    return {key: value for key, value in slots.items() if isinstance(key, str)}


def array_method(array: Array, call: Invocation) -> Value | None:
    machine = call.machine
    if array.kind != "numpy":
        added = {"append": call.arguments, "extend": machine.items(call.get(0))}.get(call.name)
        for item in added or ():
            push(machine, array, item)
        if added is None and array.kind == "list":
            machine.forget(array)
            machine.write(array, LENGTH, Unknown())
        return Unknown()
    if call.name in ("reshape", "ravel", "view"):
        shape = (
            Array("tuple", call.arguments)
            if len(call.arguments) > 1
            else call.get(0, default=array.slots.get("size"))
        )
        sides = _without_minus_one(machine, machine.items(shape) or [shape], array)
        is_plain = call.name != "view" and all(isinstance(side, Number) and side[0] > 0 for side in sides)
        view = (
            new_array(machine, Array("tuple", sides), array.slots.get("dtype"))
            if is_plain
            else new_array(machine, Unknown(), None)
        )
        view.whole = array
        return view
    machine.use_memory(array, "written" if call.name in ("fill", "sort") else "read", call.at)
    if call.name in ("astype", "copy"):
        return same_shape(machine, array, call.get(0, "dtype") if call.name == "astype" else None)
    return Unknown()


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


def unknown_method(call: Invocation) -> Value | None:
    """The result of a method whose name shows that it makes an array or a template. None for others."""
    if call.name == "from_string" and (template := call.text(0)) and template.holds_kernel:
        return template
    if call.name == "astype":
        return new_array(call.machine, Unknown(), call.get(0, "dtype"))
    return RANDOM[call.name](call) if call.name in RANDOM else None


def string_method(written: Text | FileContents, call: Invocation) -> Value | None:
    machine = call.machine
    if call.name in ("strip", "lstrip", "rstrip", "decode", "encode", "resolve", "read") and not (
        call.arguments and "strip" in call.name
    ):
        return written
    if isinstance(written, FileContents):
        return replace(written, altered=True) if call.name != "readlines" else written
    named = {**named_values(call.get(0)), **call.keywords}
    match call.name:
        case "format":
            return formatting.braces(machine, written, call.arguments, call.keywords)
        case "substitute" | "safe_substitute":
            return formatting.dollar(machine, written, named)
        case "render" | "render_unicode":
            return formatting.fields(machine, written, named)
        case "replace" if (old := call.text(0)) and old.value and old.whole:
            pattern = re.compile(re.escape(old.value))
            return text.substitute(written, pattern, lambda _, place: machine.as_text(call.get(1), place))
        case "join" if (items := machine.items(call.get(0))) is not None:
            return machine.concatenate([p for item in items for p in (written, item)][1:], call.at[0])
        case "split" if not call.arguments:
            return Array("list", (written.part(*word.span()) for word in re.finditer(r"\S+", written.value)))
        case "with_name" | "joinpath":
            return _path(replace(call, arguments=[Unknown(), *call.arguments]))
    return None
