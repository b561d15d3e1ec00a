"""Small kernels in pairs. `«a¦b»` reads `a` in the correct one and `b` in its faulty twin."""

import re

from linting import invoke

from clwglint import lint_string

CHOICE = re.compile("«(.*?)¦(.*?)»", re.DOTALL)
KERNEL = """
kernel void twin(global const int *in, global int *out, global int *state, int n, int m) {{
    int lid = get_local_id(0), gid = get_global_id(0), size = get_local_size(0), group = get_group_id(0);
    {}
}}"""
LAUNCH = {"local_size": 64, "global_size": 256}
ONE_GROUP = {"local_size": 64, "global_size": 64}
RULES = [
    "local-race",
    "global-race",
    "cross-group-race",
    "fence-mismatch",
    "uninitialized-local",
    "local-out-of-bounds",
]


def source(body):
    text = body if "kernel void" in body else KERNEL.format(body)
    return text.replace("SYNC", "barrier(CLK_LOCAL_MEM_FENCE);")


def correct(text):
    return CHOICE.sub(r"\1", text)


def faulty(text):
    return CHOICE.sub(r"\2", text)


def alarms(body, **options):
    report = lint_string(source(body), select=RULES, **options)
    assert not report.errors
    return report.findings


def check_twins(rule, text, **options):
    """The correct kernel is quiet, and the rule reports the faulty one."""
    false_alarms = [finding.message for finding in alarms(correct(text), **options)]
    assert not false_alarms, false_alarms
    found = {finding.rule for finding in alarms(faulty(text), **options)}
    assert rule in found, found


def verdicts(body, local_size=None, global_size=None, config=None):
    """The lines of `--show-excused`, with those of `incomplete-analysis`."""
    sizes = {"--local-size": local_size, "--global-size": global_size, "--config": config}
    options = [f"{flag}={value}" for flag, value in sizes.items() if value]
    select = ",".join([*RULES, "incomplete-analysis"])
    command = ["--no-cache", "--show-excused", "--format=concise", "--select", select, *options, "-"]
    return invoke("check", *command, stdin=source(body)).stdout.splitlines()
