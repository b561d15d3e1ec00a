"""Records the builds and launches of a real run, and gives them back to be checked.

Recording: `command` runs the user's command under `layer.c`, `log` reads what that wrote, and `fold` turns it
into the records of `model`, which `file` writes. `origins` finds where in the project each source stands.
Checking: `file` reads those records, `present` puts each source together from the files as they are now, and
`launches` gives its launches.
"""
