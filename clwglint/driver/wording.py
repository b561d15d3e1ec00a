"""Phrases that several steps of the driver share."""


def a_few(names: list[str], most: int = 6) -> str:
    """The first names, and a count of the rest: `a, b and 3 more`."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
