"""`.clwglint.yaml`."""

import re

import pytest
import yaml
from linting import ROOT, invoke, lint, run
from projects import CLEAN, FAULTY, FAULTY_IF_GUARD, ONE_RULE, places, write


def shown(folder, path, *flags):
    result = invoke("--show-settings", path, *flags, cwd=folder)
    assert result.exit_code == 0, result.stderr
    [settings] = yaml.safe_load(result.stdout).values()
    return settings


def test_the_nearest_file_above_applies_with_paths_from_its_own_folder(tmp_path):
    write(
        tmp_path,
        {
            ".clwglint.yaml": "include-dirs: [inc]\ninclude: [inc/first.h]",
            "inc/first.h": "#include <second.h>\n",
            "inc/second.h": "#define GUARD\n",
            "src/deep/a.cl": FAULTY_IF_GUARD,
            "src/own/.clwglint.yaml": "",
            "src/own/b.cl": FAULTY_IF_GUARD,
        },
    )
    assert places(run(".", "--no-explore", *ONE_RULE, cwd=tmp_path / "src")) == ["deep/a.cl:6"]
    forced = invoke("own", "--config", "../.clwglint.yaml", "--no-explore", *ONE_RULE, cwd=tmp_path / "src")
    assert places(forced) == ["own/b.cl:6"]


def test_flags_win_over_overrides_which_win_over_the_top(tmp_path):
    settings = """
        std: CL1.2
        defines: {T: float, N: 010, FAST: }
        local-size: 64
        args: {n: 1}
        ignore: [local-race]
        kernels:
          fill: [{local-size: [8, 8]}, {local-size: none, args: {n: 0x10}}]
        overrides:
          - paths: [fft/]
            std: CL2.0
            lock-step: 32
            ignore: [global-race]
    """
    write(tmp_path, {".clwglint.yaml": settings, "a.cl": CLEAN, "fft/b.cl": CLEAN})
    top, fft = shown(tmp_path, "a.cl"), shown(tmp_path, "fft/b.cl")
    assert top["builds"] == ["-cl-std=CL1.2 -DT=float -DN=010 -DFAST"]
    assert top["kernels"]["fill"] == [
        {"local-size": [8, 8], "args": {"n": 1}},
        {"local-size": "none", "args": {"n": 16}},
    ]
    assert (fft["builds"][0].split()[0], fft["lock-step"], top["lock-step"]) == ("-cl-std=CL2.0", 32, None)
    assert set(top["select"]) - set(fft["select"]) == {"global-race"}
    flags = shown(tmp_path, "fft/b.cl", "--std=CL3.0", "-DT=int", "--local-size=2", "--select=local-race")
    assert re.fullmatch(r"-cl-std=CL3.0 .* -DT=int", flags["builds"][0])
    assert [launch["local-size"] for launch in flags["kernels"]["fill"]] == [[2], [2]]
    assert flags["select"] == ["local-race"]


def test_show_settings_through_the_command(tmp_path):
    write(tmp_path, {".clwglint.yaml": "exclude: [b.cl]\nfail-on: error", "a.cl": FAULTY, "b.cl": FAULTY})
    result = run("--show-settings", "a.cl", "b.cl", cwd=tmp_path)
    settings = yaml.safe_load(result.stdout)
    assert (result.returncode, settings["a.cl"]["fail-on"]) == (0, "error")
    assert settings["b.cl"] == "excluded by the settings"


def test_each_build_is_checked_and_findings_say_where_they_hold(tmp_path):
    write(
        tmp_path,
        {
            ".clwglint.yaml": "defines: [COMMON]\nbuilds: [-DT=float, -DT=half -DGUARD]",
            "always.cl": FAULTY,
            "once.cl": FAULTY_IF_GUARD,
        },
    )
    text = run(".", "--select", "barrier-divergence", cwd=tmp_path).stdout
    assert re.findall(r"= holds in: (.*)", text) == ["every build", "-DT=half -DGUARD"]


def test_devices_whose_macros_matter_get_a_build_each(tmp_path):
    write(tmp_path, {"a.cl": FAULTY_IF_GUARD.replace("GUARD", "cl_khr_fp64")})
    [finding] = lint("a.cl", "--select=barrier-divergence", "--device=videocore-iv,nvidia-h100", cwd=tmp_path)
    assert {"name": "holds in", "text": "for nvidia-h100"} in finding["evidence"]


def test_a_launch_in_the_settings_reaches_the_rules(tmp_path):
    write(tmp_path, {".clwglint.yaml": "kernels:\n  fill: {local-size: 64, global-size: 100}", "a.cl": CLEAN})
    assert "indivisible-global-size" in run("a.cl", "--std=CL1.2", cwd=tmp_path).stdout


def test_levels_and_fail_on(tmp_path):
    write(
        tmp_path, {".clwglint.yaml": "levels: {barrier-divergence: warning}\nfail-on: error", "a.cl": FAULTY}
    )
    result = run("a.cl", *ONE_RULE, cwd=tmp_path)
    assert (result.returncode, "warning[barrier-divergence]" in result.stdout) == (0, True)
    assert invoke("a.cl", "--fail-on=warning", cwd=tmp_path).exit_code == 1


def test_excludes_also_apply_to_files_that_are_named_or_included(tmp_path):
    write(tmp_path, {".clwglint.yaml": "exclude: [./vendor, '*.gen.cl']", "a.cl": '#include "vendor/v.cl"\n'})
    write(tmp_path, {"vendor/v.cl": FAULTY, "src/x.gen.cl": FAULTY})
    assert invoke(".", *ONE_RULE, cwd=tmp_path).exit_code == 0
    named = run("vendor/v.cl", "src/x.gen.cl", cwd=tmp_path)
    assert named.returncode == 0
    assert "2 files excluded by the settings" in named.stdout


def test_an_excluded_folder_is_not_brought_back_by_its_own_settings(tmp_path):
    write(
        tmp_path, {".clwglint.yaml": "exclude: [vendor/]", "vendor/.clwglint.yaml": "", "vendor/v.cl": FAULTY}
    )
    assert invoke("vendor/v.cl", cwd=tmp_path).exit_code == 0


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("version: 1\nexlude: [a]", ":2: unknown key 'exlude'; did you mean 'exclude'?"),
        ("version: 2\nnew-key: 1", ":1: version: this release of clwglint reads version 1"),
        ("- a", ":1: the file must be a mapping"),
        ("std: CL1.2\nstd: CL2.0", ":2: 'std' is given twice"),
        ("\nlock-step: [32]", ":2: lock-step must be a single value, such as `32`"),
        ("lock-step: 33", "not a power of two"),
        ("select:\n  - local-race\n  - local-rase", ":3: an entry of select: unknown rule 'local-rase'; did"),
        ("levels: {local-race: warn}", "did you mean 'warning'?"),
        ("kernels:\n  k:\n    local_size: 8", ":3: unknown key 'local_size'; did you mean 'local-size'?"),
        ("local-size: [1, 2, 3, 4]", ":1: local-size: '1,2,3,4' is not a size"),
        ("args: [n=1]", ":1: args must be a mapping, such as `n: 1024`"),
        ("builds: [T=float]", "-DT=float"),
        ("overrides:\n  - std: CL2.0", ":2: an override needs `paths`"),
        ("\ndevices: [no-such-gpu]", ":2: an entry of devices:"),
        ("exclude: [*.cl]", "in quotes"),
        ("std: [\n", "not valid YAML"),
        ("std: \x01", "not valid YAML"),
        ("defines: &a [*a]", "must be a single value"),
    ],
)
def test_a_mistake_gets_its_line_and_advice(tmp_path, text, complaint):
    result = invoke("a.cl", cwd=write(tmp_path, {".clwglint.yaml": text, "a.cl": CLEAN}))
    assert result.exit_code == 2
    assert result.stderr.startswith("clwglint: error: .clwglint.yaml")
    assert complaint in result.stderr


def test_endless_nesting_is_refused(tmp_path):
    result = run("a.cl", cwd=write(tmp_path, {".clwglint.yaml": "[" * 100_000, "a.cl": CLEAN}))
    assert (result.returncode, result.stderr) == (
        2,
        "clwglint: error: .clwglint.yaml: it is nested too deeply\n",
    )


@pytest.mark.parametrize("page", ["configuration.md", "adopting.md"])
def test_the_settings_in_the_docs_are_valid(tmp_path, page):
    examples = re.findall(
        r"```yaml\n(# \.clwglint\.yaml\n.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL
    )
    assert examples
    for example in examples:
        assert shown(write(tmp_path, {".clwglint.yaml": example, "a.cl": CLEAN}), "a.cl")


def test_a_kernel_file_keeps_its_own_rules_when_a_host_program_launches_it(tmp_path):
    host = 'import pyopencl as cl\np = cl.Program(c, open("k.cl").read()).build()\np.k(q, (64,), (64,), b)\n'
    write(tmp_path, {"run.py": host, "k.cl": FAULTY})
    for quiet, expected in (("k.cl", 0), ("run.py", 1)):
        write(tmp_path, {".clwglint.yaml": f"overrides: [{{paths: {quiet}, ignore: barrier-divergence}}]"})
        assert invoke(".", cwd=tmp_path).exit_code == expected
