"""Finds the settings file of each path, and combines it with the flags."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import reduce
from typing import TYPE_CHECKING

from clwglint.build import BuildOptions
from clwglint.launch import Launch
from clwglint.settings.layer import ALL_RULES, Layer
from clwglint.settings.resolved import FileSettings, overlay
from clwglint.settings.values import SettingsError, parse_rule
from clwglint.source import relative_path

if TYPE_CHECKING:
    from clwglint.devices.profile import Device
    from clwglint.settings.file import SettingsFile

FILE_NAME = ".clwglint.yaml"
MISSPELT_FILE_NAMES = (
    ".clwglint.yml",
    "clwglint.yaml",
    "clwglint.yml",
    ".clwglint",
    ".clwglintrc",
    ".clwglint.toml",
)
_LEAST_LIKENESS = 0.85


class Settings:
    """The settings of one run. Every method may raise `SettingsError`."""

    def __init__(self, flags: Layer, rules: Collection[str], config: str | None = None) -> None:
        self.flags = flags
        self._rules = rules
        self._by_folder: dict[str, tuple[SettingsFile, ...]] = {}
        self._resolved: dict[tuple[str, tuple[int, ...]], FileSettings] = {}
        self._devices: dict[str, Device] = {}
        self._given = self._load(config) if config else None
        try:
            for name in (*(flags.select or ()), *flags.ignore):
                parse_rule(name, [*rules, ALL_RULES])
        except ValueError as error:
            raise SettingsError(str(error)) from None
        for name in flags.devices or ():
            self._device(name)

    def file_for(self, path: str) -> SettingsFile | None:
        """The nearest settings file at or above `path`, unless one was given for the whole run."""
        path = os.path.abspath(path)
        if self._given:
            return self._given
        return next(iter(self._files_over(path if os.path.isdir(path) else os.path.dirname(path))), None)

    def excludes(self, path: str, is_folder: bool = False) -> bool:
        """Every settings file above counts, so a vendored project's own cannot bring it back."""
        if self._given:
            return self._given.excludes(path, is_folder)
        files = self._files_over(os.path.dirname(os.path.abspath(path)))
        return any(file.excludes(path, is_folder) for file in files)

    def is_kernel_file(self, path: str) -> bool:
        """Whether `kernel-files`, in the nearest settings file, says that this file is OpenCL C."""
        file = self.file_for(path)
        return file is not None and file.is_kernel_file(path)

    def for_path(self, path: str) -> FileSettings:
        file = self.file_for(path)
        key = (file.path, file.overrides_for(path)) if file else ("", ())
        if key not in self._resolved:
            layers = [file.top, *(file.overrides[index][1] for index in key[1])] if file else []
            self._resolved[key] = self._combine(layers)
        return self._resolved[key]

    @property
    def files(self) -> list[SettingsFile]:
        """The settings files that have been read so far."""
        found = {file.path: file for files in self._by_folder.values() for file in files}
        return [self._given] if self._given else list(found.values())

    def paths_read(self) -> list[str]:
        """The settings files read so far, and the device profiles and forced includes that are named."""
        layers = [self.flags, *(layer for file in self.files for layer in file.layers)]
        builds = [build for layer in layers for build in (layer.build, *(layer.builds or ()))]
        includes = [path for build in builds for path in build.includes]
        return [*(file.path for file in self.files), *self._devices, *includes]

    def misnamed_files(self) -> list[str]:
        """The files that look meant as settings, in the folders that were searched and have none."""
        paths: list[str] = []
        for folder, files in self._by_folder.items():
            if not (files and files[0].folder == folder):
                with suppress(OSError, ValueError):
                    paths += (os.path.join(folder, name) for name in os.listdir(folder) if _is_misnamed(name))
        return sorted(relative_path(path) for path in paths if os.path.isfile(path))

    def _files_over(self, folder: str) -> tuple[SettingsFile, ...]:
        """Nearest first."""
        if folder not in self._by_folder:
            path, parent = os.path.join(folder, FILE_NAME), os.path.dirname(folder)
            own = (self._load(path),) if os.path.lexists(path) else ()
            self._by_folder[folder] = own + (self._files_over(parent) if parent != folder else ())
        return self._by_folder[folder]

    def _load(self, path: str) -> SettingsFile:
        from clwglint.settings.file import load_settings_file

        return load_settings_file(path, self._rules, self._device)

    def _device(self, name: str) -> Device:
        from clwglint.devices.catalogue import load_device
        from clwglint.devices.profile import DeviceError

        if name not in self._devices:
            try:
                self._devices[name] = load_device(name)
            except DeviceError as error:
                raise SettingsError(str(error)) from None
        return self._devices[name]

    def _combine(self, from_file: Sequence[Layer]) -> FileSettings:
        flags = self.flags
        layers = [*from_file, flags]
        base = reduce(BuildOptions.merged, (layer.build for layer in from_file), BuildOptions())
        variants = next((layer.builds for layer in reversed(layers) if layer.builds), (BuildOptions(),))
        devices = next((layer.devices for layer in reversed(layers) if layer.devices is not None), ())
        launch = reduce(overlay, (layer.launch for layer in from_file), Launch())
        by_kernel = {name: launches for layer in layers for name, launches in layer.launches.items()}
        return FileSettings(
            builds=tuple(dict.fromkeys(base.merged(variant).merged(flags.build) for variant in variants)),
            is_complete=any(layer.is_complete for layer in layers),
            explore=next((layer.explore for layer in reversed(layers) if layer.explore is not None), None),
            devices=tuple(map(self._device, dict.fromkeys(devices))),
            lock_step=next((layer.lock_step for layer in reversed(layers) if layer.lock_step), None),
            kernels=flags.only_kernels,
            launch=overlay(launch, flags.launch),
            launches={
                name: tuple(overlay(overlay(launch, own), flags.launch) for own in launches)
                for name, launches in by_kernel.items()
            },
            rules=self._select(layers),
            levels={rule: level for layer in layers for rule, level in layer.levels.items()},
        )

    def _select(self, layers: Sequence[Layer]) -> tuple[str, ...]:
        def expand(names: Sequence[str]) -> set[str]:
            return set(self._rules if ALL_RULES in names else names)

        selected = set(self._rules)
        for layer in layers:
            if layer.select is not None:
                selected = expand(layer.select)
            selected -= expand(layer.ignore)
        return tuple(sorted(selected))


def _is_misnamed(name: str) -> bool:
    """Whether a file's name is a slip of the keys away from that of a settings file."""
    name = name.lower()
    if name in MISSPELT_FILE_NAMES:
        return True
    if not name.startswith(".c") or abs(len(name) - len(FILE_NAME)) > 1 or not name.endswith("l"):
        return False
    from difflib import SequenceMatcher

    return SequenceMatcher(None, name, FILE_NAME).ratio() > _LEAST_LIKENESS
