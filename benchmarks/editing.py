"""How long the language server takes from an edit to its diagnostics."""

from __future__ import annotations

import statistics
import time

from benchmarks.editor_client import Editor
from benchmarks.projects import CORPUS
from benchmarks.scoring import Figures

_FILES = 15
_EDITS = 3


def editing() -> Figures:
    """Wall time from an edit to its diagnostics, for the kernel files nearest to the median size."""
    files = [(project.root / path, project) for project in CORPUS.values() for path in project.accepted]
    files.sort(key=lambda pair: pair[0].stat().st_size)
    middle = files[(len(files) - _FILES) // 2 :][:_FILES]
    times = []
    for root in dict.fromkeys(project.root for _, project in middle):
        editor = Editor(root)
        for path in (path for path, project in middle if project.root == root):
            text, own = path.read_text(errors="replace"), []
            for edit in range(_EDITS + 1):
                start = time.perf_counter()
                editor.type(path, f"// edit {edit}\n{text}")
                editor.diagnostics(path)
                own.append(time.perf_counter() - start)
            editor.close(path)
            times.append(statistics.median(own[1:]))
            print(f"{path.name}: {len(text)} bytes, opened in {own[0]:.2f} s, an edit in {times[-1]:.3f} s")
        editor.quit()
    return {
        "files": len(times),
        "median_s": round(statistics.median(times), 3),
        "slowest_s": round(max(times), 3),
    }
