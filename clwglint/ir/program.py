"""One translation unit, as the front end hands it on."""

from __future__ import annotations

from dataclasses import dataclass, field

from clwglint.ir.nodes import Function, Variable
from clwglint.source import Source


@dataclass(eq=False, kw_only=True)
class Program:
    source: Source
    version: int  # of the language: 120, 200, 300
    functions: list[Function] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)  # at program scope
    # Every path that was opened or looked for in vain, for the cache.
    dependencies: set[str] = field(default_factory=set)
    # The headers that were read, whose comments may hold suppressions.
    headers: list[Source] = field(default_factory=list)

    @property
    def kernels(self) -> list[Function]:
        return [function for function in self.functions if function.is_kernel]
