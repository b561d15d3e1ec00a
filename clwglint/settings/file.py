"""`.clwglint.yaml`, as docs/configuration.md describes it. Its paths are relative to its own folder."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import yaml

from clwglint.build import BuildOptions, parse_build_options, parse_version
from clwglint.findings import SEVERITY
from clwglint.launch import Launch, PassedArgument, PassedBuffer
from clwglint.settings import values
from clwglint.settings.document import Document, is_blank, is_null
from clwglint.settings.layer import ALL_RULES, FAIL_ON, Layer
from clwglint.settings.patterns import Patterns, is_valid_pattern
from clwglint.source import relative_path

_Value = TypeVar("_Value")
_VERSION = "1"
_LAUNCH_KEYS = ("local-size", "global-size", "args", "local-args", "buffer-sizes")
_BUILD_KEYS = ("std", "defines", "include-dirs", "include", "build-options")
_LAYER_KEYS = (*_BUILD_KEYS, "builds", "explore", "devices", "lock-step", "select", "ignore", "levels")
_OVERRIDE_KEYS = ("paths", *_LAYER_KEYS, *_LAUNCH_KEYS, "kernels")
_TOP_KEYS = (
    "version",
    *_OVERRIDE_KEYS[1:],
    "exclude",
    "kernel-files",
    "fail-on",
    "min-coverage",
    "baseline",
    "recordings",
    "overrides",
)
_MOST_BUILDS = 256  # from one matrix


@dataclass(frozen=True, kw_only=True)
class SettingsFile:
    path: str
    folder: str  # absolute
    top: Layer
    overrides: Sequence[tuple[Patterns, Layer]]
    exclude: Patterns
    kernel_files: Patterns
    fail_on: str | None
    min_coverage: float | None
    baseline: str | None
    recordings: tuple[str, ...]

    @property
    def layers(self) -> list[Layer]:
        return [self.top, *(layer for _, layer in self.overrides)]

    def overrides_for(self, path: str) -> tuple[int, ...]:
        """The positions of the overrides that match."""
        inside = relative_path(path, self.folder)
        return tuple(index for index, (paths, _) in enumerate(self.overrides) if paths.verdict(inside))

    def excludes(self, path: str, is_folder: bool = False) -> bool:
        """Whether `exclude` leaves out this file, or all of this folder."""
        if not self.exclude.lines:
            return False
        inside = relative_path(path, self.folder)
        if is_folder and self.exclude.has_exception_under(inside):
            return False
        return bool(self.exclude.verdict(inside, is_folder))

    def is_kernel_file(self, path: str) -> bool:
        """Whether `kernel-files` says that this file is OpenCL C."""
        return bool(self.kernel_files.lines and self.kernel_files.verdict(relative_path(path, self.folder)))


def load_settings_file(
    path: str, rules: Collection[str], load_device: Callable[[str], object]
) -> SettingsFile:
    """Raises `SettingsError`. `load_device` raises ValueError for a device that it cannot load."""
    return _Reader(relative_path(path), rules, load_device).file()


class _Reader:
    def __init__(self, path: str, rules: Collection[str], load_device: Callable[[str], object]) -> None:
        self._document = Document(path)
        self._folder = os.path.dirname(path)
        self._rules = rules
        self._load_device = load_device

    def file(self) -> SettingsFile:
        document = self._document
        top = document.mapping(document.root, "the file", "version: 1") if document.root else {}
        # Before the keys, since those of a later version would only be called misspelt.
        self._one(top, "version", _VERSION, _check_version)
        if document.root:
            document.mapping(document.root, "the file", "version: 1", _TOP_KEYS)
        overrides = document.sequence(top["overrides"]) if "overrides" in top else []
        return SettingsFile(
            path=document.path,
            folder=os.path.abspath(self._folder),
            top=self._layer(top),
            overrides=[self._override(node) for node in overrides],
            exclude=self._patterns(top, "exclude"),
            kernel_files=self._patterns(top, "kernel-files"),
            fail_on=self._one(top, "fail-on", "warning", partial(_choose, FAIL_ON)),
            min_coverage=self._one(top, "min-coverage", "90", values.parse_percent),
            baseline=self._one(top, "baseline", ".clwglint-baseline.json", self._path),
            recordings=self._many(top, "recordings", "run.json", self._path) or (),
        )

    def _override(self, node: yaml.Node) -> tuple[Patterns, Layer]:
        keys = self._document.mapping(node, "an override", "paths: [fft/]", _OVERRIDE_KEYS)
        paths = self._patterns(keys, "paths")
        if not paths.lines:
            self._document.fail(node, "an override needs `paths`, such as `paths: [fft/]`")
        return paths, self._layer(keys)

    def _layer(self, keys: Mapping[str, yaml.Node]) -> Layer:
        document = self._document
        rule = partial(values.parse_rule, known=[*self._rules, ALL_RULES])
        kernels = self._named(keys, "kernels", "reduce: {local-size: 256}")
        builds = self._builds(keys["builds"]) if "builds" in keys else None
        return Layer(
            build=self._build(keys),
            builds=builds,
            is_complete=bool(builds) or "build-options" in keys,
            explore=self._one(keys, "explore", "false", _switch),
            devices=self._many(keys, "devices", "nvidia-h100", self._device),
            lock_step=self._one(keys, "lock-step", "32", _width),
            select=self._many(keys, "select", "local-race", rule),
            ignore=self._many(keys, "ignore", "bank-conflict", rule) or (),
            levels={
                document.scalar(key, "levels", "local-race", partial(values.parse_rule, known=self._rules)): (
                    document.scalar(value, name, "warning", partial(_choose, SEVERITY))
                )
                for name, (key, value) in self._named(keys, "levels", "bank-conflict: warning").items()
            },
            launch=self._launch(keys),
            launches={name: self._launches(name, node) for name, (_, node) in kernels.items()},
        )

    def _build(self, keys: Mapping[str, yaml.Node]) -> BuildOptions:
        build = BuildOptions()
        for options in self._many(keys, "build-options", "-DT=float", self._build_options) or ():
            build = build.merged(options)
        return build.merged(
            BuildOptions(
                defines=self._defines(keys),
                include_dirs=self._many(keys, "include-dirs", "include/", self._path) or (),
                includes=self._many(keys, "include", "common.h", self._path) or (),
                version=self._one(keys, "std", "CL1.2", parse_version),
            )
        )

    def _builds(self, node: yaml.Node) -> tuple[BuildOptions, ...]:
        """Each entry is a string of options, or a matrix."""
        builds: list[BuildOptions] = []
        for entry in self._document.sequence(node):
            if isinstance(entry, yaml.MappingNode):
                builds += self._matrix(entry)
            else:
                builds.append(
                    self._document.scalar(entry, "an entry of builds", "-DT=float", self._build_options)
                )
        return tuple(builds)

    def _matrix(self, node: yaml.Node) -> list[BuildOptions]:
        """Every combination of one value for each key."""
        builds = [BuildOptions()]
        for key, listed in self._document.pairs(node, "builds", "T: [float, half]").values():
            axis = [self._matrix_value(key, value) for value in self._document.sequence(listed)]
            if not axis:
                self._document.fail(key, f"{key.value} needs its values, such as `[1, 2]`")
            if len(builds) * len(axis) > _MOST_BUILDS:
                self._document.fail(
                    node, f"this matrix has over {_MOST_BUILDS} builds; list those that are used"
                )
            builds = [build.merged(value) for build in builds for value in axis]
        return builds

    def _matrix_value(self, key: yaml.Node, value: yaml.Node) -> BuildOptions:
        """A value of the macro that the key names, `null` to leave it undefined, or options of its own."""
        if is_null(value):
            return BuildOptions()
        text = self._document.scalar(value, f"a value of {key.value}", "float", str)
        if re.match(r"-(?:[DUI]|cl-|include)", text):
            return self._document.scalar(value, key.value, "-DT=float", self._build_options)
        name = self._document.scalar(key, "builds", "T", values.parse_define)
        return BuildOptions(defines=(f"{name}={text}",))

    def _defines(self, keys: Mapping[str, yaml.Node]) -> tuple[str, ...]:
        if not isinstance(keys.get("defines"), yaml.MappingNode):
            return self._many(keys, "defines", "T=float", values.parse_define) or ()
        scalar = self._document.scalar
        return tuple(
            scalar(key, "defines", "T", values.parse_define)
            + ("" if is_blank(value) else "=" + scalar(value, name, "float", str))
            for name, (key, value) in self._named(keys, "defines", "T: float").items()
        )

    def _build_options(self, text: str) -> BuildOptions:
        if text.strip() and not text.lstrip().startswith("-"):
            raise ValueError(f"'{text}' is not an option of clBuildProgram; a macro is defined as -D{text}")
        build = parse_build_options(text)
        return replace(
            build,
            include_dirs=tuple(map(self._path, build.include_dirs)),
            includes=tuple(map(self._path, build.includes)),
        )

    def _launches(self, kernel: str, node: yaml.Node) -> tuple[Launch, ...]:
        document = self._document
        return tuple(
            self._launch(document.mapping(item, f"a launch of {kernel}", "local-size: 256", _LAUNCH_KEYS))
            for item in document.sequence(node)
        ) or (Launch(),)

    def _launch(self, keys: Mapping[str, yaml.Node]) -> Launch:
        given = [keys[key] for key in _LAUNCH_KEYS if key in keys]
        if not given:
            return Launch()
        local_size = self._size(keys, "local-size", values.parse_local_size)
        return Launch(
            local_size=local_size or None,
            null_local_size=local_size == (),
            global_size=self._size(keys, "global-size", values.parse_size),
            arguments=self._numbers(keys, "args", values.parse_number),
            local_arguments=self._numbers(keys, "local-args", values.parse_count),
            passed={
                name: PassedArgument(buffer=PassedBuffer(size=size))
                for name, size in self._numbers(keys, "buffer-sizes", values.parse_count).items()
            },
            origin=f"{self._document.path}:{given[0].start_mark.line + 1}",
        )

    def _size(
        self, keys: Mapping[str, yaml.Node], key: str, parse: Callable[[str], tuple[int, ...]]
    ) -> tuple[int, ...] | None:
        parts = self._many(keys, key, "16", str)
        try:
            return None if parts is None else parse(",".join(parts))
        except ValueError as error:
            self._document.fail(keys[key], f"{key}: {error}")

    def _numbers(
        self, keys: Mapping[str, yaml.Node], key: str, parse: Callable[[str], _Value]
    ) -> dict[str, _Value]:
        named = self._named(keys, key, "n: 1024")
        return {name: self._document.scalar(value, name, "1024", parse) for name, (_, value) in named.items()}

    def _patterns(self, keys: Mapping[str, yaml.Node], key: str) -> Patterns:
        return Patterns(self._many(keys, key, "third_party/", _pattern) or ())

    def _path(self, text: str) -> str:
        return os.path.normpath(os.path.join(self._folder, text))

    def _device(self, text: str) -> str:
        is_file = text.endswith((".yaml", ".yml")) or os.path.isfile(self._path(text))
        name = self._path(text) if is_file else text
        self._load_device(name)
        return name

    def _one(
        self, keys: Mapping[str, yaml.Node], key: str, example: str, parse: Callable[[str], _Value]
    ) -> _Value | None:
        return self._document.scalar(keys[key], key, example, parse) if key in keys else None

    def _many(
        self, keys: Mapping[str, yaml.Node], key: str, example: str, parse: Callable[[str], _Value]
    ) -> tuple[_Value, ...] | None:
        return self._document.scalars(keys[key], key, example, parse) if key in keys else None

    def _named(
        self, keys: Mapping[str, yaml.Node], key: str, example: str
    ) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        return self._document.pairs(keys[key], key, example) if key in keys else {}


def _check_version(text: str) -> None:
    if text != _VERSION:
        raise ValueError(f"this release of clwglint reads version {_VERSION}, not {text}")


def _choose(choices: Collection[_Value], text: str) -> _Value:
    for choice in choices:
        if choice == text:
            return choice
    names = list(map(str, choices))
    raise ValueError(values.unknown("level", text, names, f"use one of {', '.join(names)}"))


def _switch(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(f"'{text}' is neither true nor false")
    return text.lower() == "true"


def _width(text: str) -> int:
    width = values.parse_count(text)
    if not width or width & (width - 1):
        raise ValueError(f"{text} is not a power of two, such as 32 or 64")
    return width


def _pattern(text: str) -> str:
    if not is_valid_pattern(text):
        raise ValueError(f"'{text}' is not a pattern; write it as in .gitignore")
    return re.sub(r"^(!?)\./", r"\1/", text)
