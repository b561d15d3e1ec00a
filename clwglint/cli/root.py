"""The `clwglint` command, which imports only the sub-command that is used."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from clwglint.cli.output import complain, discard, is_terminal
from clwglint.report.escape import printable
from clwglint.report.terminal import terminal_width, wrap
from clwglint.settings.values import SettingsError
from clwglint.version import VERSION

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_MODULES = {
    "check": "check",
    "record": "record",
    "limits": "limits",
    "coarsen": "coarsen",
    "devices": "devices",
    "rules": "explain",
    "explain": "explain",
    "language-server": "language_server",
}
# The first release checked a path of one of these names. Each has a word that `check` would not be given.
_OWN_WORDS = {"record": "--", "coarsen": "--to", "language-server": "--stdio"}
# What a shell reports of a program that a signal ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141
_USAGE_PREFIX = "Error: "  # click puts this before a message


def _starts_with_path(args: list[str]) -> bool:
    """Whether the first word, though a command's name, is a path to check."""
    name, words = args[0], {word.partition("=")[0] for word in args[1:]}
    return (
        name in _OWN_WORDS and os.path.lexists(name) and words.isdisjoint((_OWN_WORDS[name], "-h", "--help"))
    )


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"clwglint.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and (args[0] not in (*_MODULES, "-h", "--help", "--version") or _starts_with_path(args)):
            args = ["check", *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """The first word may also be a path, or an option of `check`."""
        from click.shell_completion import CompletionItem

        check = self.get_command(ctx, "check")
        options = check.shell_complete(click.Context(check), incomplete) if check else []
        return [*super().shell_complete(ctx, incomplete), *options] or [CompletionItem(incomplete, "file")]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SettingsError as error:
            complain(str(error))
            ctx.exit(2)
        except click.UsageError as error:
            if not is_terminal(sys.stderr):
                raise
            lines = wrap(printable(error.format_message()), terminal_width(sys.stderr), _USAGE_PREFIX, "  ")
            raise click.UsageError("\n".join(lines).removeprefix(_USAGE_PREFIX), error.ctx) from None
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            discard(sys.stdout)
            ctx.exit(_PIPE_CLOSED)
        except OSError as error:  # such as a full disk
            discard(sys.stdout)
            complain(str(error))
            ctx.exit(2)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    subcommand_metavar="[check] PATH... | COMMAND [ARGS]...",
)
@click.version_option(VERSION, message="clwglint %(version)s")
def clwglint() -> None:
    """Find the work-group bugs of OpenCL C kernels and their host programs.

    `clwglint PATH...` is short for `clwglint check PATH...`; `clwglint check --help` lists its options.
    """
