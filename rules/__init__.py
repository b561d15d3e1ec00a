"""The built-in rules: one module per rule, with its page beside it."""
