"""Runs clwglint on mutated inputs, and keeps those on which it crashes, drags or spoils a file.

    python -m benchmarks.fuzz --minutes 3 --keep /tmp/faults notebooks coarsen

`targets` makes the inputs of each reader and rewriter, with the mutations of `code`, `markup` and `data`.
`trial` runs the command on one input, and says what went wrong.
"""
