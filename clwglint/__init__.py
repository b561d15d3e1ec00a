"""A linter for the work-group bugs of OpenCL C.

The names in `__all__`, and the rule interface in `clwglint.plugin`, are public. The rest is internal.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from clwglint.version import VERSION as __version__

if TYPE_CHECKING:
    from clwglint.api import Finding, Location, Report, SettingsError, format_report, lint_paths, lint_string

__all__ = [
    "Finding",
    "Location",
    "Report",
    "SettingsError",
    "__version__",
    "format_report",
    "lint_paths",
    "lint_string",
]


def __getattr__(name: str) -> object:
    # On first use, since every start of the command imports this package.
    if name in __all__:
        from clwglint import api

        return getattr(api, name)
    raise AttributeError(f"module 'clwglint' has no attribute '{name}'")
