"""Headers and names that a file lacks, taken from the rest of the project."""

import json

import pytest
import yaml
from linting import invoke, lint
from projects import CLEAN, FAULTY, write

# Only with the definitions does this have a barrier, which one item alone reaches.
NEEDY = "__kernel void k(__global cell *out)\n{\n    if (get_local_id(0) == 0)\n        meet();\n}\n"
PRELUDE = "typedef int cell;\nvoid meet(void) { barrier(CLK_LOCAL_MEM_FENCE); }\n"
OVERRUN = "__kernel void mirror() { __local int t[TILE]; t[get_local_id(0)] = 1; }\n"
LAUNCH = "--local-size=64"


def check(folder, files, *args):
    findings = lint(*(args or ["."]), LAUNCH, cwd=write(folder, files))
    return {finding["rule"]: finding for finding in findings}


def host(options, name="mirror"):
    return f'#include <CL/cl.h>\nconst char *name = "{name}", *options = "{options}";\n'


@pytest.mark.parametrize(
    ("prelude", "named"),
    [
        ("a/b/defs.h", "a/b/k.cl"),
        ("a/defs.cl", "a/b/k.cl"),
        ("include/defs.h", "a/b/k.cl"),
        ("x/y/defs.cl", "."),
    ],
)
def test_the_file_that_defines_the_names_is_read_in_front(tmp_path, prelude, named):
    found = check(tmp_path, {"a/b/k.cl": NEEDY, prelude: PRELUDE}, named)
    fault, note = found["barrier-divergence"], found["missing-definition"]
    assert fault["level"] == "warning" and prelude in fault["evidence"][-1]["text"]
    assert f"`include: [{prelude}]`" in note["help"]
    assert "barrier-divergence" not in check(tmp_path, {}, named, "--no-explore")


@pytest.mark.parametrize(
    "others",
    [
        {"one.h": PRELUDE, "two.h": PRELUDE},
        {"other.cl": PRELUDE + CLEAN},
        {"host.h": PRELUDE + "template <class T> class Buffer : public Base<T> { };\n"},
        {"unrelated.h": "#define N 1\n"},
    ],
)
def test_a_doubtful_file_is_not_read(tmp_path, others):
    found = check(tmp_path, {"k.cl": NEEDY, **others}, "k.cl")
    assert list(found) == ["missing-definition"] and "took" not in found["missing-definition"]["message"]


def test_an_error_that_needs_no_guess_stays_one(tmp_path):
    files = {"k.cl": FAULTY.replace("int *out", "cell *out"), "defs.h": "typedef int cell;"}
    assert check(tmp_path, files)["barrier-divergence"]["level"] == "error"


@pytest.mark.parametrize(
    "include",
    [
        '#include "lib/defs.h"\n',
        '#ifdef STANDALONE\n#include "../../x/y/z/lib/defs.h"\n#endif\n',
        "#ifdef STANDALONE\n#include QUOTE(FOLDER/../../x/y/z/lib/defs.h)\n#endif\n",
        "#include QUOTE(FOLDER/lib/defs.h)\n",
    ],
)
def test_a_header_is_found_anywhere_in_the_run(tmp_path, include):
    assert "barrier-divergence" in check(tmp_path, {"a/b/k.cl": include + NEEDY, "x/y/z/lib/defs.h": PRELUDE})


@pytest.mark.parametrize(
    ("hosts", "is_used"),
    [
        ([host("-DTILE=16")], True),
        ([host("-w -D TILE=16 -DX=%d"), host("-DTILE=128", "other")], True),
        ([host("-DTILE=16", "other")], False),
        ([host("-DTILE=%d")], False),
        ([host("-DTILE=16"), host("-DTILE=32")], False),
    ],
)
def test_the_literal_options_of_the_files_own_host(tmp_path, hosts, is_used):
    files = {"tiles.cl": OVERRUN} | {f"host{number}.c": text for number, text in enumerate(hosts)}
    assert ("assumed-group-size" in check(tmp_path, files)) == is_used


def test_the_cache_follows_the_files_that_could_supply_a_name(tmp_path):
    def has_fault(files):
        return "barrier-divergence" in invoke(".", LAUNCH, cwd=write(tmp_path, files)).stdout

    assert not has_fault({"a/k.cl": NEEDY, "x/y/defs.cl": "", "a/second.h": ""})
    assert has_fault({"x/y/defs.cl": PRELUDE})
    assert not has_fault({"a/second.h": PRELUDE.replace("barrier(CLK_LOCAL_MEM_FENCE)", "")})
    assert not has_fault({"a/k.cl": '#include "late.h"\n__kernel void k() { ONE_ITEM_WAITS; }'})
    late = "#define ONE_ITEM_WAITS if (!get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE)\n"
    assert has_fault({"p/q/r/late.h": late})


def test_statistics_end_with_settings_that_state_the_guesses(tmp_path):
    files = {
        "a [1]/k.cl": NEEDY,
        "a [1]/defs.h": PRELUDE,
        "b.cl": '#include "n.h"\n' + OVERRUN,
        "my headers/n.h": "#define TILE 64\n",
        "c.cl": CLEAN.replace("1", "VALUE"),
    }
    output = invoke(".", "--statistics", cwd=write(tmp_path, files)).stdout
    settings = output[output.index("# Settings") :]
    assert yaml.safe_load(settings)["include-dirs"] == ["my headers"] and "#   VALUE: ..." in settings
    write(tmp_path, {".clwglint.yaml": settings})
    result = invoke(".", "--no-explore", "--format=json", cwd=tmp_path)
    assert (result.stderr, json.loads(result.stdout)["coverage"]["full"]) == ("", 2)


class TestOneCause:
    FILES = {f"k{n}.cl": '#include "gone.h"\n' + CLEAN for n in range(3)}  # noqa: RUF012

    def test_is_one_finding_that_leads_to_each_file(self, tmp_path):
        [note] = lint(".", cwd=write(tmp_path, self.FILES))
        assert "2 more files" in note["message"] and "include-dirs: [" in note["help"]
        assert [at["path"] for at in (note["location"], *note["related"])] == sorted(self.FILES)

    def test_and_another_cause_is_another(self, tmp_path):
        assert len(lint(".", cwd=write(tmp_path, {**self.FILES, "z.cl": '#include "lost.h"\n'}))) == 2

    def test_has_an_entry_for_each_file_in_a_baseline(self, tmp_path):
        invoke(".", "--write-baseline", "base.json", cwd=write(tmp_path, self.FILES))
        for paths in (["."], ["k2.cl"], ["k1.cl", "k2.cl"]):
            assert invoke(*paths, "--baseline", "base.json", "--fail-on=note", cwd=tmp_path).exit_code == 0

    def test_leaves_every_suppression_used(self, tmp_path):
        ignore = '"gone.h" // clwglint: ignore[missing-definition]'
        write(tmp_path, {name: text.replace('"gone.h"', ignore) for name, text in self.FILES.items()})
        assert lint(".", cwd=tmp_path) == []
        assert lint(".", cwd=write(tmp_path, {"include/gone.h": ""})) == []

    def test_stays_in_the_baseline_once_it_is_supplied(self, tmp_path):
        files = {"k.cl": '#include "n.h"\n' + OVERRUN, "include/n.h": "#define TILE SIZE * GROUPS\n"}
        invoke(".", "--no-explore", "--write-baseline", "base.json", cwd=write(tmp_path, files))
        assert invoke(".", "--baseline", "base.json", "--fail-on=note", cwd=tmp_path).exit_code == 0


def test_suspects_left_open_by_one_macro_are_one_note(tmp_path):
    body = "__local int t[64]; int i = get_local_id(0); t[i] = i; SETTLE; out[get_global_id(0)] = t[63 - i];"
    files = {f"k{n}.cl": f"__kernel void k(__global int *out) {{ {body} }}" for n in range(3)}
    [note] = lint(".", "--select=incomplete-analysis", LAUNCH, cwd=write(tmp_path, files))
    assert "2 more files" in note["message"] and "`defines: [SETTLE=...]`" in note["help"]


def test_suggested_paths_name_a_folder_where_most_of_it_needs_the_line(tmp_path):
    files = {f"src/k{n}.cl": NEEDY for n in range(5)} | {"src/defs.cl": PRELUDE}
    output = invoke(".", "--statistics", cwd=write(tmp_path, files)).stdout
    [override] = yaml.safe_load(output[output.index("# Settings") :])["overrides"]
    assert override == {"paths": ["/src/*.cl", "!/src/defs.cl"], "include": ["src/defs.cl"]}


@pytest.mark.parametrize(("labels", "notes"), [(2, 2), (8, 1)])
def test_a_note_that_repeats_itself_through_a_file_is_given_once(tmp_path, labels, notes):
    cases = "".join(f"if (n) {{ case {n + 1}: n++; }}\n" for n in range(labels))
    write(tmp_path, {"k.cl": f"__kernel void k(int n) {{ switch (n) {{ case 0:\n{cases} }} }}"})
    found = lint(".", "--select=incomplete-analysis", cwd=tmp_path)
    assert (len(found), sum(1 + len(note["related"]) for note in found)) == (notes, labels)


def test_a_piece_that_a_kernel_includes_is_judged_there_and_not_on_its_own(tmp_path):
    user = '__kernel void k(__global int *out) {\n#include "piece.cl"\n}\n'
    write(tmp_path, {"k.cl": user, "piece.cl": "if (out) out[get_global_id(0)] = 1;\n"})
    assert lint(".", cwd=tmp_path) == [] != lint("piece.cl", cwd=tmp_path)
    [error] = lint(".", cwd=write(tmp_path, {"piece.cl": "out = ;\n"}))
    assert (error["rule"], error["location"]["path"]) == ("parse-error", "piece.cl")
