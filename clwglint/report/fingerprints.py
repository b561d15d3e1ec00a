"""Names for findings that stay the same when lines move or are indented anew."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from hashlib import sha256

from clwglint.driver.merging.baseline import identity
from clwglint.findings import Finding


def fingerprints(findings: Iterable[Finding]) -> list[str]:
    """One for each finding, all distinct: copies of one fault are numbered."""
    seen: Counter[object] = Counter()
    names = []
    for finding in findings:
        key = identity(finding.location.path, finding.function, finding.rule, finding.location.code)
        if finding.verdict != "reported":  # or listing it would renumber the findings
            key += (finding.verdict,)
        seen[key] += 1
        names.append(sha256(ascii((key, seen[key])).encode()).hexdigest()[:32])
    return names
