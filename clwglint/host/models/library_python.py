"""The parts of Python's library that make sizes, strings and sequences."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from functools import partial

from clwglint.host import numbers, text
from clwglint.host.models import command_line, formatting, library, library_numpy
from clwglint.host.models.opencl import as_program, new_kernel
from clwglint.host.numbers import ONE, ZERO, constant
from clwglint.host.read import syntax
from clwglint.host.state.machine import Handler, Invocation
from clwglint.host.state.values import LENGTH, Array, Class, External, FileContents, Record, Unknown, Value
from clwglint.host.text import Text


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
    """Model a template as its text, or as the kernel file that it is read from."""
    given = call.get(0, "text", call.keywords.get("source"))
    return call.machine.text_of(given) or call.machine.file_named(call.keywords.get("filename")) or Unknown()


def _getattr(call: Invocation) -> Value:
    return new_kernel(call, call.get(0), call.get(1)) if as_program(call.get(0)) else Unknown()


FUNCTIONS: dict[str, Handler] = {
    **{
        module + name: handler
        for name, handler in library.MATHEMATICS.items()
        for module in ("", "math.", "numpy.")
    },
    **library_numpy.FUNCTIONS,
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
    **dict.fromkeys(("mako.template.Template", "jinja2.Template"), _template),
    **dict.fromkeys(("pathlib.Path", "os.path.join"), _path),
}


def named_values(mapping: Value) -> dict[str, Value]:
    """The entries of a dictionary whose keys are strings."""
    slots = mapping.slots if isinstance(mapping, Record) else {}
    return {key: value for key, value in slots.items() if isinstance(key, str)}


def array_method(array: Array, call: Invocation) -> Value:
    """The result of a method of a list, a tuple or a NumPy array."""
    if array.kind == "numpy":
        return library_numpy.array_method(array, call)
    machine = call.machine
    added = {"append": call.arguments, "extend": machine.items(call.get(0))}.get(call.name)
    for item in added or ():
        library.push(machine, array, item)
    if added is None and array.kind == "list":
        machine.forget(array)
        machine.write(array, LENGTH, Unknown())
    return Unknown()


def unknown_method(call: Invocation) -> Value | None:
    """The result of a method whose name shows that it makes an array or a template. None for others."""
    if call.name == "from_string" and (template := call.text(0)) and template.holds_kernel:
        return template
    if call.name == "astype":
        return library_numpy.new_array(call.machine, Unknown(), call.get(0, "dtype"))
    return library_numpy.RANDOM[call.name](call) if call.name in library_numpy.RANDOM else None


def string_method(written: Text | FileContents, call: Invocation) -> Value | None:
    """The result of a method of a string, a template or a path. None if it is not modelled."""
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
