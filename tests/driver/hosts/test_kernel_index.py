"""Linking launches by name must not cost more for each host as a project grows."""

from collections import Counter

from linting import lint
from projects import CLEAN, write

from clwglint.driver.hosts import kernel_index

HOST = "import pyopencl as cl\ncl.Program(context, load()).build().fill{0}(queue, (100,), (64,), out)\n"


def reads_of_one_file(folder, count, monkeypatch):
    reads, load = Counter(), kernel_index.load_source
    write(folder, {f"{n}.cl": CLEAN.replace("fill", f"fill{n}") for n in range(count)})
    write(folder, {f"{n}.py": HOST.format(n) for n in range(count)})
    with monkeypatch.context() as patch:
        patch.setattr(kernel_index, "load_source", lambda path: reads.update([path]) or load(path))
        found = lint("--select=indivisible-global-size", cwd=folder)
    assert [len(finding["related"]) for finding in found] == [1] * count  # each shows its kernel
    return max(reads.values())


def test_a_kernel_file_is_not_scanned_again_for_each_host(tmp_path, monkeypatch):
    few, many = (reads_of_one_file(tmp_path / str(count), count, monkeypatch) for count in (2, 8))
    assert few == many
