"""Parses tokens into pycparser's tree. `#if` uses its expression parser, so it stands below `preprocess`."""
