"""Adjusts the findings of kernel rules by what a host shows and a `Launch` cannot hold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from clwglint.driver.host_link import Build
from clwglint.findings import Finding
from clwglint.host.checks.group_fit import is_one_group, unfit_size
from clwglint.host.records import HostLaunch, LocalBytes
from clwglint.host.text import HOLE
from clwglint.launch import Launch, format_size
from clwglint.plugin.context import KernelContext

_ON_LOCAL_ARGUMENTS = ("local-memory-size", "local-out-of-bounds")


def qualified(
    findings: Iterable[Finding],
    build: Build,
    calls: Sequence[tuple[Launch, list[HostLaunch]]],
    kernels: dict[HostLaunch, KernelContext],
) -> Iterator[Finding]:
    by_place: dict[object, list[HostLaunch]] = {}
    for launch, hosts in calls:
        by_place.setdefault(launch.site and launch.site.place, []).extend(hosts)
    for finding in findings:
        if HOLE in finding.message and finding.level == "note":
            continue
        shown = (location.place for location in (finding.location, *finding.related))
        hosts = next((by_place[place] for place in shown if place in by_place), [])
        if finding.rule == "cross-group-race" and hosts and all(map(is_one_group, hosts)):
            continue
        if any(host.is_example for host in hosts):
            if finding.rule == "indivisible-global-size":
                yield _as_example(finding)
            continue
        if finding.rule == "assumed-group-size" and finding.level == "note" and _is_exact(build):
            finding = _at_open_size(finding, hosts, kernels)
        yield _doubted(_with_host_lines(finding, hosts[0]) if hosts else finding, build)


def _is_whole(build: Build) -> bool:
    return build.options_whole and build.text_whole and HOLE not in "".join(build.options.defines)


def _is_exact(build: Build) -> bool:
    return _is_whole(build) and HOLE not in build.source.text


def _at_open_size(
    note: Finding, hosts: Sequence[HostLaunch], kernels: dict[HostLaunch, KernelContext]
) -> Finding:
    """An assumption is a fault once the host lets the runtime or the device choose the size."""
    for launch in hosts:
        kernel = kernels.get(launch)
        assumption = kernel.trace.assumption if kernel and kernel.function.name == note.kernel else None
        if assumption and (size := unfit_size(launch, assumption)):
            cause = "follows a limit of the device" if launch.local_size else "is left to the runtime"
            message = f"{note.message}, but it {cause}, and may be {format_size(size)}"
            return replace(note, level="warning", message=message)
    return note


def _as_example(finding: Finding) -> Finding:
    level = "warning" if finding.level == "error" else finding.level
    message = f"the local size follows a limit of the device: for example, {finding.message}"
    return replace(finding, level=level, message=message)


def _with_host_lines(finding: Finding, launch: HostLaunch) -> Finding:
    """Add the callers of a launch, and the places where its `__local` arguments get their sizes."""
    given = [argument.value for argument in launch.arguments.values() if finding.rule in _ON_LOCAL_ARGUMENTS]
    sized = [
        value.span.at("sizes a __local argument")
        for value in given
        if isinstance(value, LocalBytes) and value.span.line != launch.site.span.line
    ]
    return replace(finding, related=(*finding.related, *sized, *launch.site.trail()))


def _doubted(finding: Finding, build: Build) -> Finding:
    """Let no error rest on what is out of sight."""
    rests_on_options = "#if" in build.source.text or finding.rule == "indivisible-global-size"
    if finding.level != "error" or _is_whole(build) or not rests_on_options:
        return finding
    doubt = ("build", "assumes that the options which could not be read make no difference")
    return replace(finding, level="warning", evidence=(*finding.evidence, doubt))
