"""What a rule is, what it is given, and what it makes fixes with."""

from clwglint.plugin.context import FileContext, KernelContext
from clwglint.plugin.editing.spans import replace_code
from clwglint.plugin.editing.statements import insert_after, insert_before
from clwglint.plugin.rule import Rule

__all__ = ["FileContext", "KernelContext", "Rule", "insert_after", "insert_before", "replace_code"]
