"""Evaluates the syntax tree into sources, launches and commands.

The evaluator is one object, whose class is built up a file at a time: `Construction`, `Expressions`,
`Functions`, `Calls`, `Statements`. `evaluator` runs it.
"""
