"""The YAML form of a profile. Every complaint names the file, the line and the key."""

from __future__ import annotations

import dataclasses
import difflib
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, get_args

import yaml

from clwglint.build import macro_name
from clwglint.devices.profile import (
    BarrierLimit,
    Device,
    DeviceError,
    DeviceType,
    Feature,
    ReportedLimit,
    Vendor,
)
from clwglint.devices.vendors import with_vendor_macros

FORMAT_VERSION = 1

Reader: TypeAlias = Callable[[yaml.Node], Any]


class _Invalid(Exception):
    def __init__(self, node: yaml.Node, problem: str) -> None:
        super().__init__(problem)
        self.line = node.start_mark.line + 1
        self.problem = problem
        self.keys: list[str] = []


def _scalar(node: yaml.Node, pattern: str, expected: str) -> str:
    if not isinstance(node, yaml.ScalarNode) or not re.fullmatch(pattern, node.value, re.DOTALL):
        raise _Invalid(node, f"expected {expected}")
    return str(node.value)


def _text(node: yaml.Node) -> str:
    return _scalar(node, r".+", "some text").strip()


def _count(node: yaml.Node) -> int:
    return int(_scalar(node, r"[1-9][0-9]{0,18}", "a whole number above 0 (leave the key out if unknown)"))


def _flag(node: yaml.Node) -> bool:
    return _scalar(node, "true|false", "true or false") == "true"


def _macro_name(node: yaml.Node) -> str:
    return _scalar(node, r"[A-Za-z_]\w*", "the name of a macro")


def _macro(node: yaml.Node) -> str:
    text = _scalar(node, r"[A-Za-z_]\w*(=[^\n]*)?", "NAME or NAME=VALUE")
    return text if "=" in text else f"{text}=1"


def _one_of(*choices: str) -> Reader:
    return lambda node: _scalar(node, "|".join(choices), f"one of {', '.join(choices)}")


def _list_of(item: Reader, length: int | None = None) -> Reader:
    def read(node: yaml.Node) -> tuple[Any, ...]:
        if not isinstance(node, yaml.SequenceNode) or length not in (None, len(node.value)):
            raise _Invalid(node, "expected a list" + (f" of {length} numbers" if length else ""))
        return tuple(map(item, node.value))

    return read


def _register_steps(node: yaml.Node) -> tuple[tuple[int, int], ...]:
    if not isinstance(node, yaml.MappingNode):
        raise _Invalid(node, "expected register counts with their group sizes, such as {32: 512, 64: 256}")
    return tuple(sorted((_count(registers), _count(size)) for registers, size in node.value))


def _fields(node: yaml.Node, readers: Mapping[str, Reader], required: str) -> dict[str, Any]:
    if not isinstance(node, yaml.MappingNode):
        raise _Invalid(node, f"expected keys and values, such as '{required}: 1'")
    fields: dict[str, Any] = {}
    for key_node, value_node in node.value:
        key = _text(key_node)
        if key not in readers:
            close = difflib.get_close_matches(key, readers, n=1)
            hint = f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(readers)}"
            raise _Invalid(key_node, f"unknown key '{key}'; {hint}")
        if key in fields:
            raise _Invalid(key_node, f"the key '{key}' is given twice")
        try:
            fields[key] = readers[key](value_node)
        except _Invalid as error:
            error.keys.insert(0, key)
            raise
    if required not in fields:
        raise _Invalid(node, f"the key '{required}' is missing")
    return fields


def _version(node: yaml.Node) -> str:
    return _scalar(node, str(FORMAT_VERSION), f"{FORMAT_VERSION}, the only format that this release reads")


_REPORTED_LIMIT: dict[str, Reader] = {"size": _count, "when": _list_of(_one_of(*get_args(Feature)))}
_BARRIER_LIMIT: dict[str, Reader] = {
    "size": _count,
    "certainty": _one_of("exact", "reported"),
    "needs_branches": _flag,
    "lifted_by_attribute": _flag,
    "compiler_says": _list_of(_text),
}
_PROFILE: dict[str, Reader] = {
    "name": _text,
    "title": _text,
    "type": _one_of(*get_args(DeviceType)),
    "vendor": _one_of(*get_args(Vendor)),
    "device_names": _list_of(_text),
    "max_work_group_size": _count,
    "max_required_size": _count,
    "max_work_item_sizes": _list_of(_count, 3),
    "sub_group_sizes": _list_of(_count),
    "non_uniform_work_groups": _flag,
    "accepts_null_with_required_size": _flag,
    "local_mem_size": _count,
    "local_mem_type": _one_of("local", "global"),
    "local_mem_per_unit": _count,
    "local_mem_reserved": _count,
    "address_bits": _count,
    "kernel_size_floor": _count,
    "runs_above_kernel_limit": _flag,
    "register_steps": _register_steps,
    "reported_limits": _list_of(lambda node: ReportedLimit(**_fields(node, _REPORTED_LIMIT, "size"))),
    "barrier_limit": lambda node: BarrierLimit(**_fields(node, _BARRIER_LIMIT, "size")),
    "macros": _list_of(_macro),
    "undefined_macros": _list_of(_macro_name),
    "evidence": _text,
    "notes": _text,
    "sources": _list_of(_text),
}


def parse_profile(text: str, path: str, name: str, builtin: Callable[[str], Device]) -> Device:
    """The device that `text` describes, called `name` unless it names itself."""

    def base(node: yaml.Node) -> Device:
        try:
            return builtin(_text(node))
        except DeviceError as error:
            raise _Invalid(node, str(error)) from None

    try:
        root = yaml.compose(text, yaml.SafeLoader)
        if root is None:
            raise DeviceError(f"{path}:1: the profile is empty; start it with 'version: {FORMAT_VERSION}'")
        fields = _fields(root, {"version": _version, "based_on": base, **_PROFILE}, "version")
    except _Invalid as error:
        key = f"{'.'.join(error.keys)}: " if error.keys else ""
        raise DeviceError(f"{path}:{error.line}: {key}{error.problem}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = " ".join(filter(None, (error.context, error.problem)))
        raise DeviceError(f"{path}:{line}: not valid YAML: {problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise DeviceError(f"{path}: not valid YAML: a control character, or nesting too deep") from None
    del fields["version"]
    inherited: Device = fields.pop("based_on", Device(name=name))
    own_macros = set(map(macro_name, fields.get("macros", ())))
    fields.setdefault("undefined_macros", tuple(n for n in inherited.undefined_macros if n not in own_macros))
    return with_vendor_macros(dataclasses.replace(inherited, **{"name": name, **fields}))


def format_profile(device: Device, columns: int | None = None) -> str:
    """The YAML that `parse_profile` reads back as `device`, laid out for a terminal of that width."""

    def known(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in fields if value not in (None, (), "")}

    fields = dataclasses.asdict(device, dict_factory=known)
    if device.register_steps:
        fields["register_steps"] = dict(device.register_steps)
    document = {"version": FORMAT_VERSION, **fields}
    text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None, width=100, allow_unicode=True)
    return narrowed(text, columns)


def narrowed(text: str, columns: int | None) -> str:
    """A profile with the same meaning, laid out anew if it is wider than that. No word is broken."""
    if columns is None or max(map(len, text.splitlines())) <= columns:
        return text
    return "".join(_narrow_entry(key, value, columns) for key, value in yaml.safe_load(text).items())


def _narrow_entry(key: str, value: object, columns: int) -> str:
    """One key, on one line if that fits."""

    def dump(style: bool | None, width: int) -> str:
        return yaml.safe_dump(
            {key: value}, sort_keys=False, allow_unicode=True, default_flow_style=style, width=width
        )

    line = dump(None if isinstance(value, list) else False, columns)
    if len(line) <= columns:
        return line
    # PyYAML ends a line only after the word that passes the width, so try narrower ones.
    layouts = [dump(False, width) for width in range(columns, columns // 3, -4)]
    return min(layouts, key=lambda text: sum(len(line) > columns for line in text.splitlines()))
