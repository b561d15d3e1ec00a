"""For each finding of a run: find its witness, find inputs that Oclgrind can run, and word the two files."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from math import prod
from typing import NamedTuple

from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.driver.apply import describe_crash
from clwglint.driver.inputs.files import Found
from clwglint.driver.stack import with_room
from clwglint.findings import Finding
from clwglint.launch import as_shape, format_size
from clwglint.plugin.context import KernelContext
from clwglint.reproduce.origins import Origins
from clwglint.reproduce.program import counterpart, needs_version_2, written_out
from clwglint.reproduce.replay import MOST_BUFFER_BYTES
from clwglint.reproduce.search import Attempt, Goal, find_inputs
from clwglint.reproduce.simulation import simulation_text
from clwglint.reproduce.stand_ins import StandIns, stand_ins_for
from clwglint.reproduce.witnesses import UNSET_SYMPTOM, NoReproduction, Witness
from clwglint.settings.lookup import Settings

_LONGEST_STEM = 60
_MANY_ITEMS = 1 << 17


class Reproduction(NamedTuple):
    finding: Finding
    why_not: str = ""  # if there is a reason, there is nothing else
    name: str = ""  # of both files, without `.cl` and `.sim`
    source: str = ""
    simulation: str = ""
    command: Sequence[str] = ()  # to be run in the folder of the files
    symptom: str = ""  # words of Oclgrind's report
    remarks: Sequence[str] = ()


def reproductions(findings: Sequence[Finding], found: Found, settings: Settings) -> Iterator[Reproduction]:
    """One for each finding, but for the notes that have no witness."""
    origins, names = Origins(found, settings), Counter[str]()
    for finding in findings:
        stem = os.path.splitext(os.path.basename(finding.location.path))[0][:_LONGEST_STEM]
        name = f"{re.sub(r'[^A-Za-z0-9]+', '_', stem)}-{finding.location.line}-{finding.rule}"
        names[name.lower()] += 1
        name += f"-{names[name.lower()]}" if names[name.lower()] > 1 else ""
        made = with_room(partial(_reproduce_or_say_why_not, origins, finding, name))
        if finding.level != "note" or not made.why_not:
            yield made


def _reproduce_or_say_why_not(origins: Origins, finding: Finding, name: str) -> Reproduction:
    try:
        return _reproduce(origins, finding, name)
    except NoReproduction as reason:
        return Reproduction(finding, str(reason))
    except Exception as error:
        return Reproduction(finding, f"internal error: {describe_crash(error)}")


def _reproduce(origins: Origins, finding: Finding, name: str) -> Reproduction:
    kernel, witness = origins.witness_of(finding)
    sample = witness.sample
    if witness.obstacle:
        raise NoReproduction(witness.obstacle)
    if any(kernel.launch.global_offset or ()):
        raise NoReproduction("a .sim file cannot give a global offset")
    stand_ins = stand_ins_for(kernel, sample.sub_group_size)
    written = written_out(kernel, sample, stand_ins)
    goal = _goal(kernel, written, witness)
    attempt = find_inputs(written, goal) if goal else None
    if not goal or not attempt or attempt.flaws.lacks_fault:
        raise NoReproduction(_why_it_is_lost(kernel, sample, stand_ins))
    if attempt.flaws.is_too_large:
        raise NoReproduction(
            f"it needs buffers of over {MOST_BUFFER_BYTES >> 20} MiB, too much for Oclgrind's race detector; "
            "give smaller sizes with --global-size and --arg"
        )
    command = ["oclgrind-kernel", "--data-races"]
    options = ["-cl-std=CL2.0"] if needs_version_2(written, attempt.trial.sample) else []
    if witness.symptom == UNSET_SYMPTOM:
        command.append("--uninitialized")
        options.append("-cl-opt-disable")  # the pragma does not keep an unset flag from being folded away
    if options:
        command += ("--build-options", " ".join(options))
    return Reproduction(
        finding,
        name=name,
        source=written.program.source.text,
        simulation=simulation_text(written, attempt, f"{name}.cl", witness),
        command=[*command, f"{name}.sim"],
        symptom=witness.symptom_in(attempt.run, goal.nodes),
        remarks=list(_remarks(kernel, attempt, stand_ins)),
    )


def _goal(kernel: KernelContext, written: KernelContext, witness: Witness) -> Goal | None:
    """None if the fault is in code that a stand-in took the place of."""
    nodes = [other for node in witness.nodes if (other := counterpart(node, kernel, written))]
    if len(nodes) < len(witness.nodes):
        return None
    sample = witness.sample
    tests = ((counterpart(test, kernel, written), outcome) for test, outcome in sample.forced)
    reported = (verdict for verdict in kernel.trace.verdicts if verdict.outcome == "reported")
    return Goal(
        sample=sample._replace(forced=tuple((test, outcome) for test, outcome in tests if test)),
        guessed=dict(witness.guessed),
        needs_groups=witness.needs_groups,
        nodes=nodes,
        sizes=dict([witness.buffer] if witness.buffer else ()),
        shows=witness.shows,
        known_faults={(verdict.fault, verdict.variable.name) for verdict in reported},
    )


def _why_it_is_lost(kernel: KernelContext, sample: Sample, stand_ins: StandIns) -> str:
    buffers = [each.buffer.identity for each in kernel.launch.passed.values() if each.buffer]
    if any(buffers.count(identity) > 1 for identity in buffers if identity is not None):
        return "the launch gives one buffer for two arguments, which a .sim file cannot do"
    if sample.forced:
        test = sample.forced[0][0].span
        return f"it needs `{test.text}` on line {test.line} to go one way, and no data was found that does so"
    if stand_ins.replaced:
        return f"it does not show without {' and '.join(stand_ins.replaced)}, which oclgrind-kernel lacks"
    return "it did not show in any run that is short enough to replay in full"


def _remarks(kernel: KernelContext, attempt: Attempt, stand_ins: StandIns) -> Iterator[str]:
    """Where the run departs from what the user gave, and what else Oclgrind may do."""
    given, used, flaws = kernel.launch.global_size, attempt.trial.sample.global_size, attempt.flaws
    if stand_ins.replaced:
        yield f"macros stand in for {' and '.join(stand_ins.replaced)}, which oclgrind-kernel lacks"
    if given and prod(used) < prod(given):
        yield f"the global size is cut from {format_size(as_shape(given))} to {format_size(used)}"
    if flaws.is_unfinished or prod(used) > _MANY_ITEMS:
        yield "this run is long, and may take minutes to get there"
    if flaws.strays or flaws.is_unfinished or flaws.other_faults:
        yield "further reports may come of the made-up inputs"
