"""Settings, written out as a user would give them."""

from __future__ import annotations

from clwglint.build import BuildOptions
from clwglint.launch import Launch
from clwglint.settings.resolved import FileSettings


def build_flags(build: BuildOptions) -> list[str]:
    """The options of clBuildProgram that give this build."""
    return [
        *([f"-cl-std=CL{build.version // 100}.{build.version // 10 % 10}"] if build.version else []),
        *(f"-D{define}" for define in build.defines),
        *(f"-U{name}" for name in build.undefines),
        *(f"-I{folder}" for folder in build.include_dirs),
        *(f"-include {path}" for path in build.includes),
        *(["-cl-uniform-work-group-size"] if build.uniform_groups else []),
        *(["-cl-arm-non-uniform-work-group-size"] if build.non_uniform_groups else []),
    ]


def describe_settings(settings: FileSettings) -> dict[str, object]:
    """Plain data, under the keys of the settings file."""
    return {
        "builds": [" ".join(build_flags(build)) for build in settings.builds],
        "explore": settings.explores,
        "devices": [device.name for device in settings.devices],
        "lock-step": settings.lock_step,
        **_describe_launch(settings.launch),
        "kernels": {
            name: [_describe_launch(launch) for launch in launches]
            for name, launches in settings.launches.items()
        },
        "levels": dict(settings.levels),
        "select": list(settings.rules),
    }


def _describe_launch(launch: Launch) -> dict[str, object]:
    fields: dict[str, object] = {
        "local-size": "none" if launch.null_local_size else list(launch.local_size or ()),
        "global-size": list(launch.global_size or ()),
        "args": dict(launch.arguments),
        "local-args": dict(launch.local_arguments),
        "buffer-sizes": {name: each.buffer.size for name, each in launch.passed.items() if each.buffer},
    }
    return {key: value for key, value in fields.items() if value}
