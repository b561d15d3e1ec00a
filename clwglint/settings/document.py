"""Reads typed values from a YAML file. Every complaint has the file, the line, and what to write."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NoReturn, TypeVar

import yaml

from clwglint.settings.values import SettingsError, unknown
from clwglint.source import SourceError, load_source

_Value = TypeVar("_Value")
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_MOST_VALUES = 200_000  # aliases could otherwise make a short file stand for a huge one


def is_null(node: yaml.Node) -> bool:
    return node.tag == _NULL


def is_blank(node: yaml.Node) -> bool:
    """Whether nothing at all was written after a key."""
    return node.tag == _NULL and not node.value


class Document:
    """Nodes are never turned into objects, so `010` or `no` stays as it was written, and tags do nothing."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._values_read = 0
        try:
            self.root: yaml.Node | None = yaml.compose(load_source(path).text, yaml.SafeLoader)
        except SourceError as error:
            raise SettingsError(str(error)) from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            hint = "; put a pattern that starts with * in quotes" if "alias" in str(error) else ""
            raise SettingsError(f"{path}:{line}: not valid YAML: {error.problem}{hint}") from None
        except yaml.YAMLError as error:
            raise SettingsError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
        except RecursionError:
            raise SettingsError(f"{path}: it is nested too deeply") from None

    def fail(self, node: yaml.Node, message: str) -> NoReturn:
        raise SettingsError(f"{self.path}:{node.start_mark.line + 1}: {message}")

    def mapping(
        self, node: yaml.Node, what: str, example: str, keys: Collection[str] | None = None
    ) -> dict[str, yaml.Node]:
        """`keys` are those allowed; None allows any."""
        return {name: value for name, (_, value) in self.pairs(node, what, example, keys).items()}

    def pairs(
        self, node: yaml.Node, what: str, example: str, keys: Collection[str] | None = None
    ) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """As `mapping`, with the node of each key as well."""
        self._count(node)
        if node.tag == _NULL:
            return {}
        if not isinstance(node, yaml.MappingNode):
            self.fail(node, f"{what} must be a mapping, such as `{example}`")
        entries: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if key.tag == _MERGE:
                self.fail(key, "`<<` is not supported; share settings with one override for several paths")
            name = self.scalar(key, "a key", example, str)
            if keys is not None and name not in keys:
                self.fail(key, unknown("key", name, keys, f"{what} may hold {', '.join(keys)}"))
            if name in entries:
                self.fail(key, f"'{name}' is given twice; keep one")
            entries[name] = key, value
        return entries

    def sequence(self, node: yaml.Node) -> list[yaml.Node]:
        """A single value stands for a list of one."""
        self._count(node)
        if isinstance(node, yaml.SequenceNode):
            return list(node.value)
        return [] if node.tag == _NULL else [node]

    def scalar(self, node: yaml.Node, what: str, example: str, parse: Callable[[str], _Value]) -> _Value:
        """`parse` raises ValueError for a text that will not do."""
        self._count(node)
        if not isinstance(node, yaml.ScalarNode) or is_blank(node):
            self.fail(node, f"{what} must be a single value, such as `{example}`")
        if "\0" in node.value:
            self.fail(node, f"{what} holds a NUL character")
        try:
            return parse(node.value)
        except ValueError as error:
            self.fail(node, f"{what}: {error}")

    def scalars(
        self, node: yaml.Node, what: str, example: str, parse: Callable[[str], _Value]
    ) -> tuple[_Value, ...]:
        return tuple(self.scalar(item, f"an entry of {what}", example, parse) for item in self.sequence(node))

    def _count(self, node: yaml.Node) -> None:
        self._values_read += 1
        if self._values_read > _MOST_VALUES:
            self.fail(node, f"with its aliases expanded, the file holds over {_MOST_VALUES} values")
