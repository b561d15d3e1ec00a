"""What cannot be kept is refused, and its nearest twin that can be kept is not."""

import pytest
from linting import invoke

from clwglint.coarsen import rewrite
from clwglint.source import Source

HEAD = """__kernel void k(__global int *out, int n) {
    __local int s[8]; const int lid = get_local_id(0); int v = out[get_global_id(0)];
"""
TAIL = "\n    out[get_global_id(0)] = v;\n}\n"
SYNC = "barrier(CLK_LOCAL_MEM_FENCE);"
TRADE = f"s[lid] = v; {SYNC} v = s[7 - lid];"
MEETS = f"int meets(void) {{ {SYNC} return 1; }} int joins(int a) {{ {SYNC} return a; }} "
# What is said, the body that is refused on line 3, and its twin.
TWINS = [
    ("race on s[", "s[lid] = v; v = s[7 - lid];", TRADE),
    ("race on s[", "s[lid] = v; v = s[7 - lid]; // clwglint: ignore[local-race]", TRADE),
    ("out of bounds", f"s[lid + 1] = v; {SYNC}", f"s[lid] = v; {SYNC}"),
    ("work-items part", f"if (lid < 5) {{ if (n) {SYNC} v++; }}", f"if (lid < 8) {{ if (n) {SYNC} v++; }}"),
    ("`goto` crosses", f"if (n) goto end; {TRADE} end:;", f"{TRADE} if (n) goto end; v++; end:;"),
    ("from within `&&`", "v = n && meets();", "v = meets() && n;"),
    ("nothing defines `SCALE`", "v *= SCALE;", "v *= 2;"),
    ("not known what", "int unseen(int); v = unseen(v);", "v = abs(v);"),
    ("has a side effect", "v += get_local_id(n++ & 1);", "v += get_local_id(n & 1);"),
    ("its first value", "int m = joins(sizeof m); v += m;", "int m; m = joins(sizeof m); v += m;"),
    ("sub-group", "v += get_sub_group_local_id();", "v += get_local_id(0);"),
    (
        "one by one",
        f"if (n == 77) {{ if (lid) return; v++; return; }} {TRADE}",
        f"if (n == 77) {{ if (!lid) v++; return; }} {TRADE}",
    ),
]


def coarsen(text, *options):
    return invoke("coarsen", "-", "--kernel=k", "--local-size=8", "--to=3", *options, stdin=text)


@pytest.mark.parametrize(("said", "faulty", "twin"), TWINS)
def test_refused_with_the_line_and_the_reason(said, faulty, twin):
    refused = coarsen(MEETS + HEAD + faulty + TAIL)
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert ":3: cannot coarsen: " in refused.stderr
    assert said in refused.stderr
    assert coarsen(MEETS + HEAD + twin + TAIL).exit_code == 0


@pytest.mark.parametrize(
    "body",
    [
        "int w = v; // C:\\\n\nint u = v + 1;",
        "int w[ // not \\\n this\n] = {v}, u = v + 1;",
        "int w = v, // C:\\\n\nu = v + 1;",
    ],
)
def test_a_comment_that_a_backslash_continues_swallows_no_code(body):
    result = coarsen(f"{HEAD}{body} {TRADE} v += u + sizeof w;{TAIL}")
    assert result.exit_code == 0, result.stderr


def test_a_comment_among_the_arguments_of_a_macro_that_is_written_out_is_kept():
    macro = f"#define PUT(x) s[lid] = x; {SYNC}\n"
    result = coarsen(f"{macro}{HEAD}PUT(/* mine */ v) v = s[7 - lid];{TAIL}")
    assert result.stdout.count("/* mine */") == 1


def test_a_kernel_that_returns_a_value_is_refused():
    result = coarsen(HEAD.replace("void", "int") + f"if (n) return; {TRADE}" + TAIL)
    assert (result.exit_code, "must return void" in result.stderr) == (1, True)


def test_a_kernel_that_another_calls_is_refused():
    result = coarsen(HEAD + TAIL + "__kernel void outer(__global int *out) { k(out, 1); }")
    assert result.exit_code == 1
    assert ":6: cannot coarsen: `outer` calls the kernel" in result.stderr


def test_arguments_do_not_excuse_a_divergent_barrier():
    text = HEAD + f"if (get_global_id(0) >= n) return; {TRADE}" + TAIL
    assert coarsen(text, "--arg=n=16", "--global-size=16").exit_code == 1


def test_declared_lock_step_does_not_excuse_a_race(tmp_path):
    (tmp_path / "settings.yaml").write_text("lock-step: 32\n")
    text = HEAD + "volatile __local int *p = s; p[lid] = v; v = p[7 - lid];" + TAIL
    assert coarsen(text, "--config", tmp_path / "settings.yaml").exit_code == 1


def test_an_exchange_loop_on_volatile_memory_is_no_lock_step_code():
    add = "volatile __local int *p = s; int old; do old = *p; while (atomic_cmpxchg(p, old, old + v) != old);"
    assert coarsen(HEAD + f"s[lid] = 0; {SYNC} {add} {SYNC} v = s[0];" + TAIL).exit_code == 0


def test_a_race_that_rests_on_data_is_named_as_assumed():
    result = coarsen(HEAD + f"s[v & 7] = lid; {SYNC} v = s[lid];" + TAIL)
    assert result.exit_code == 1 or "assumed: work-items do not race on `s` at line 3" in result.stderr


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("v[item]", "v[0]"), ("3 * item", "2 * item"), ("item < ITEMS", "item < 2"), ("s[7 - lid]", "s[lid]")],
)
def test_the_self_check_stops_a_wrong_rewrite(right, wrong, monkeypatch):
    def spoilt(draft, rewrite_well=rewrite._rewrite):
        plan, source = rewrite_well(draft)
        assert right in source.text
        return plan, Source(source.path, source.text.replace(right, wrong))

    monkeypatch.setattr(rewrite, "_rewrite", spoilt)
    result = coarsen(HEAD + f"s[lid] = v; {SYNC} v += s[7 - lid];" + TAIL)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "the rewritten kernel stores other values in `out`" in result.stderr
