"""The file of a recording: JSON, sorted, with each source once. docs/recording.md describes it."""

from __future__ import annotations

import json
import json.scanner
import math
import re
from collections.abc import Callable, Mapping
from hashlib import blake2b
from typing import Any, TypeVar, get_args

from clwglint.recording.model import (
    Access,
    Argument,
    Build,
    Excerpt,
    Kernel,
    Parameter,
    RecordedDevice,
    RecordedLaunch,
    Recording,
    Text,
    WholeFile,
)
from clwglint.source import Source, SourceError

_Value = TypeVar("_Value")
FORMAT = "clwglint-recording"
_VERSION = 1
_ONE_TO_A_LINE = ("text", "programs", "launches", "arguments", "parameters", "options", "excerpts")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_KINDS = {dict: "an object", list: "a list", str: "a string", int: "a whole number", bool: "true or false"}


class Line(str):
    """A string that knows where it starts in the file."""

    offset = 0


def format_recording(recording: Recording) -> str:
    writer = _Writer()
    programs = sorted(
        map(writer.build, recording.builds), key=lambda each: (each["source"], json.dumps(each))
    )
    document = {
        "format": FORMAT,
        "version": _VERSION,
        "root": recording.root,
        "devices": dict(sorted(writer.devices.items())),
        "without-source": list(recording.without_source),
        "programs": programs,
        "sources": dict(sorted(writer.sources.items())),
        "excerpts": dict(sorted(writer.excerpts.items())),
    }
    return _laid_out(document, "") + "\n"


def parse_recording(source: Source) -> Recording:
    """Raises `SourceError` unless the file is a whole recording of a version that is known."""
    try:
        document = _decode(source.text)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise SourceError(source.path, "it is not a recording; `clwglint record` makes one")
        if (version := document.get("version")) != _VERSION or isinstance(version, bool):
            raise SourceError(
                source.path,
                f"this release of clwglint reads version {_VERSION} of recordings, not {version!r}",
            )
        return _read(document)
    except (ValueError, RecursionError, OverflowError) as error:
        raise SourceError(source.path, f"the recording is damaged ({error}); record it again") from None


class _Writer:
    """Gives the fields of each build, and gathers what builds share under names."""

    def __init__(self) -> None:
        self.devices: dict[str, object] = {}
        self.sources: dict[str, object] = {}
        self.excerpts: dict[str, object] = {}

    def build(self, build: Build) -> dict[str, Any]:
        device = build.device
        fields = {
            "max-work-group-size": device.max_work_group_size,
            "local-mem-size": device.local_mem_size,
            "extensions": " ".join(device.extensions),
        }
        is_namesake = self.devices.get(device.name, fields) != fields
        name = f"{device.name} {_digest(fields)}" if is_namesake else device.name
        self.devices[name] = fields
        return {
            "source": self._source(build.text),
            "options": list(build.options),
            "device": name,
            "headers": {path: self._source(text) for path, text in sorted(build.headers.items())},
            "kernels": {name: _kernel_fields(kernel) for name, kernel in sorted(build.kernels.items())},
        }

    def _source(self, text: Text) -> str:
        excerpts = {f"{each.path} {_digest(each.lines)}": each for each in text.excerpts}
        for name, excerpt in excerpts.items():
            self.excerpts[name] = {"file": excerpt.path, "text": list(excerpt.lines)}
        pieces = [{"file": piece.path} if isinstance(piece, WholeFile) else piece for piece in text.pieces]
        name = f"{_title(text)} {_digest(text)}"
        self.sources[name] = {"excerpts": list(excerpts), "text": pieces}
        return name


def _title(text: Text) -> str:
    """The last file or function of a source, which is most often the one that it is built for."""
    for piece in reversed(text.pieces):
        if isinstance(piece, WholeFile):
            return piece.path
        if function := re.search(r"\bvoid\s+(\w+)", piece):
            return function[1]
    return "source"


def _digest(value: object) -> str:
    return blake2b(json.dumps(value).encode(), digest_size=5).hexdigest()


def _kernel_fields(kernel: Kernel) -> dict[str, object]:
    names = [parameter.name for parameter in kernel.parameters or ()]
    launches = [
        {
            "local-size": list(launch.local_size),
            "global-size": list(launch.global_size),
            **({"offset": list(launch.offset)} if launch.offset else {}),
            "arguments": [
                _argument_fields(each, "".join(names[at : at + 1]))
                for at, each in enumerate(launch.arguments)
            ],
        }
        for launch in kernel.launches
    ]
    parameters = None if kernel.parameters is None else [" ".join(each) for each in kernel.parameters]
    return {"parameters": parameters, "has-more": kernel.has_more, "launches": launches}


def _argument_fields(argument: Argument, name: str) -> dict[str, object]:
    fields: dict[str, object] = {"name": name, "kind": argument.kind, "bytes": argument.size}
    if argument.kind == "buffer":
        fields |= {"allocation": argument.allocation, "offset": argument.offset, "access": argument.access}
    if numbers := dict(argument.numbers):
        fields["value"] = numbers.get("", numbers)
    return fields


def _laid_out(value: object, indent: str, key: str = "") -> str:
    """JSON with a line for each line of source and each argument, so that a diff shows what changed."""
    inner = indent + " "
    if isinstance(value, list) and value and key in _ONE_TO_A_LINE:
        spread = key in ("programs", "launches")
        items = (_laid_out(item, inner) if spread else json.dumps(item, ensure_ascii=False) for item in value)
        return "[\n" + ",\n".join(inner + item for item in items) + f"\n{indent}]"
    if isinstance(value, dict) and value:
        items = (f"{_laid_out(name, inner)}: {_laid_out(item, inner, name)}" for name, item in value.items())
        return "{\n" + ",\n".join(inner + item for item in items) + f"\n{indent}}}"
    return json.dumps(value, ensure_ascii=False)


def _decode(text: str) -> Any:
    decoder: Any = json.JSONDecoder(
        object_pairs_hook=lambda pairs: {_plain(key): each for key, each in pairs}
    )
    read_string = decoder.parse_string

    def read_line(text: str, start: int, strict: bool) -> tuple[Line, int]:
        value, end = read_string(text, start, strict)
        line = Line(_plain(value))
        line.offset = start
        return line, end

    decoder.parse_string = read_line
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder.decode(text)


def _plain(text: str) -> str:
    """The string, if it could be a path or a line of source."""
    if _NOT_TEXT.search(text):
        raise ValueError("a string holds a NUL, or half of a surrogate pair")
    return text


def _as(kind: type[_Value], value: object, name: str) -> _Value:
    if not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
        raise ValueError(f"`{name}` is not {_KINDS[kind]}")
    if isinstance(value, int) and not 0 <= value < 1 << 64:
        raise ValueError(f"`{name}` is out of range")
    return value


def _field(fields: object, name: str, kind: type[_Value], default: _Value | None = None) -> _Value:
    return _as(kind, _as(dict, fields, f"what holds {name}").get(name, default), name)


def _strings(fields: object, name: str) -> tuple[str, ...]:
    return tuple(_as(str, each, f"an entry of {name}") for each in _field(fields, name, list))


def _table(fields: object, name: str, read: Callable[[str, Any], _Value]) -> dict[str, _Value]:
    return {key: read(key, value) for key, value in _field(fields, name, dict).items()}


def _entry(table: Mapping[str, _Value], name: object) -> _Value:
    if not isinstance(name, str) or name not in table:
        raise ValueError(f"it lacks {name!r}")
    return table[name]


def _read(document: dict[str, Any]) -> Recording:
    def read_text(_: str, fields: object) -> Text:
        pieces = (
            each if isinstance(each, str) else WholeFile(str(_field(each, "file", str)))
            for each in _field(fields, "text", list)
        )
        return Text(tuple(pieces), tuple(_entry(excerpts, name) for name in _strings(fields, "excerpts")))

    excerpts = _table(
        document, "excerpts", lambda _, f: Excerpt(str(_field(f, "file", str)), _strings(f, "text"))
    )
    sources, devices = _table(document, "sources", read_text), _table(document, "devices", _read_device)
    builds = [
        Build(
            _entry(sources, _field(fields, "source", str)),
            _strings(fields, "options"),
            _table(fields, "headers", lambda _, name: _entry(sources, name)),
            _entry(devices, _field(fields, "device", str)),
            _table(fields, "kernels", _read_kernel),
        )
        for fields in _field(document, "programs", list)
    ]
    if not builds:
        raise ValueError("it has no program")
    root = None if document.get("root") is None else _field(document, "root", str)
    return Recording(root, builds, _strings(document, "without-source"))


def _read_device(name: str, fields: object) -> RecordedDevice:
    limits = _field(fields, "max-work-group-size", int), _field(fields, "local-mem-size", int)
    return RecordedDevice(name, *limits, tuple(_field(fields, "extensions", str).split()))


def _read_kernel(_: str, fields: Any) -> Kernel:
    launches = [_read_launch(each) for each in _field(fields, "launches", list)]
    parameters = None
    if fields.get("parameters") is not None:
        parameters = [Parameter(*each.rpartition(" ")[::2]) for each in _strings(fields, "parameters")]
    return Kernel(parameters, launches, _field(fields, "has-more", bool))


def _read_launch(fields: object) -> RecordedLaunch:
    local_size, global_size, offset = (
        tuple(_as(int, side, name) for side in _field(fields, name, list, [] if name == "offset" else None))
        for name in ("local-size", "global-size", "offset")
    )
    if len({len(each) for each in (local_size, global_size, offset)} - {0}) > 1 or len(global_size) > 3:
        raise ValueError("the sizes of a launch do not have the same one to three dimensions")
    arguments = tuple(map(_read_argument, _field(fields, "arguments", list)))
    return RecordedLaunch(local_size, global_size, offset, arguments)


def _read_argument(fields: Any) -> Argument:
    kind, access = _field(fields, "kind", str), _field(fields, "access", str, "read-write")
    if kind not in ("value", "buffer", "local", "unset") or access not in get_args(Access):
        raise ValueError(f"no argument is of kind {kind!r} with access {access!r}")
    value = fields.get("value", {})
    numbers = value if isinstance(value, dict) else {"": value}
    for number in numbers.values():
        if not (
            math.isfinite(number) if type(number) is float else type(number) is int and abs(number) < 1 << 64
        ):
            raise ValueError("the value of an argument is not a number")
    allocation, offset = _field(fields, "allocation", int, 0), _field(fields, "offset", int, 0)
    return Argument(
        fields["kind"],
        _field(fields, "bytes", int),
        tuple(numbers.items()),
        allocation,
        offset,
        fields.get("access", access),
    )
