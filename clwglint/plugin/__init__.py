"""What a rule is, and what it is given."""

from clwglint.plugin.context import FileContext, KernelContext
from clwglint.plugin.rule import Rule

__all__ = ["FileContext", "KernelContext", "Rule"]
