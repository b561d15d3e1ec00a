"""Compares our count of each kernel's local memory with a real driver's CL_KERNEL_LOCAL_MEM_SIZE.

    python benchmarks/local_memory.py --build-options="-DT=float" kernels/*.cl

Prints each kernel that differs, then the totals. Files that the driver cannot build are left out.
"""

from __future__ import annotations

import argparse
from collections import Counter

from clwglint.build import parse_build_options
from clwglint.devices.probe import real_devices
from clwglint.devices.profile import DeviceError
from clwglint.driver.builds.kernel_check import kernel_contexts
from clwglint.settings.resolved import FileSettings
from clwglint.source import load_source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--build-options", type=parse_build_options, default="")
    options = parser.parse_args()
    driver = real_devices()[0]
    settings = FileSettings(builds=(options.build_options,), devices=(driver.profile,))
    totals: Counter[str] = Counter()
    for source in map(load_source, options.files):
        try:
            answers = driver.ask(source, options.build_options)
        except DeviceError:
            totals["files not built"] += 1
            continue
        ours = {k.function.name: k.resources.local_memory().bytes for k in kernel_contexts(source, settings)}
        for name, answer in answers.items():
            kind = "with local memory" if answer.local_mem_size or ours.get(name) else "with none"
            is_equal = ours.get(name) == answer.local_mem_size
            totals[f"{'equal' if is_equal else 'different'} {kind}"] += 1
            if not is_equal:
                print(f"{source.path} {name}: ours {ours.get(name)}, the driver's {answer.local_mem_size}")
    print(", ".join(f"{label}: {number}" for label, number in sorted(totals.items())))


if __name__ == "__main__":
    main()
