"""Reads C, C++ and Python host programs, without running them.

`read` parses a file into `syntax`. `evaluate` runs that on `state`, with `models` of libraries, giving
`records` of launches and commands. `checks` turns those into the `facts` that rules report.
"""
