"""Uses all that the Python API documents, and prints what it finds."""

from pathlib import Path

import clwglint
from clwglint import Finding, Location, Report, SettingsError, format_report, lint_paths, lint_string

SOURCE = """kernel void k(global T *out, local T *tile, int n)
{
    if (get_global_id(0) >= n) return;
    barrier(CLK_LOCAL_MEM_FENCE);
}
"""

report = lint_string(
    SOURCE,
    filename="made.cl",
    build_options=["-DT=float", "-cl-std=CL1.2"],
    local_size=64,
    global_size=(128,),
    args={"n": 100},
    local_args={"tile": 256},
    kernels="k",
    devices=["amd-tahiti"],
    select=["barrier-divergence", "local-race"],
    ignore="local-race",
)
[finding] = report.findings
at = finding.location
assert isinstance(report, Report) and isinstance(finding, Finding) and isinstance(at, Location)
assert all(isinstance(text, str) for text in (finding.message, finding.help, at.label, clwglint.__version__))
assert all(isinstance(other, Location) for other in (*finding.related, *finding.flow))
assert dict(finding.evidence)
print(finding.rule, finding.level, finding.kernel, at.path, at.line, at.column, at.end_line, at.end_column)
print(report.files, report.kernels, report.launches_found, report.launches_linked, report.suppressed)
print(report.fails(), report.fails(fail_on="never"))
for name in ("text", "concise", "json", "sarif", "github", "gitlab"):
    assert "barrier-divergence" in format_report(report, format=name)

report = lint_paths([Path("project/kernels/suppressed.cl"), "gone.cl"], config="project/.clwglint.yaml")
print(len(report.findings), report.suppressed, [(error.path, bool(error.message)) for error in report.errors])
try:
    lint_string(SOURCE, local_size="none", select="no-such-rule")
except SettingsError as error:
    print(isinstance(error, ValueError))
