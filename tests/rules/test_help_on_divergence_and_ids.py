"""Each kind of help that names an edit: the kernel has the fault, and has it no more after that edit."""

import pytest
from linting import brief, lint

PRELUDE = """
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
void step(local int *t, int work) { if (work) t[get_local_id(0)] = 1; SYNC; }
kernel void k(global int *out, global const int *in, local int *t, int n) {
    const int lid = get_local_id(0), gid = get_global_id(0), size = get_local_size(0);
    BODY
}"""
HINTED = "local int a[64]; a[lid] = 1; if (lid < 64) SYNC;"

# By rule: part of the help, the faulty body, and the body after following the help.
EDITS = {
    "barrier-divergence": [
        ("move the barrier out", "if (lid < 8) { t[lid] = 1; SYNC; }", "if (lid < 8) t[lid] = 1; SYNC;"),
        (
            "keep every item going",
            "if (gid >= n) return; t[lid] = in[gid]; SYNC;",
            "if (gid < n) t[lid] = in[gid]; SYNC;",
        ),
        (
            "same number of passes",
            "for (int i = lid; i < n; i += size) { t[lid] = in[i]; SYNC; }",
            "for (int i = 0; i < n; i += size) { if (i + lid < n) t[lid] = in[i + lid]; SYNC; }",
        ),
        (
            "end the `if` before",
            "if (lid & 1) { t[lid] = 1; SYNC; } else { t[lid] = 2; SYNC; }",
            "if (lid & 1) t[lid] = 1; else t[lid] = 2; SYNC;",
        ),
        ("have every item call step()", "if (lid < 8) step(t, 1);", "step(t, lid < 8);"),
        (
            "neutral value",
            "if (gid < n) out[gid] = work_group_reduce_add(in[gid]);",
            "int sum = work_group_reduce_add(gid < n ? in[gid] : 0); if (gid < n) out[gid] = sum;",
        ),
        (
            "have every item call it",
            "if (lid == 0) async_work_group_copy(t, in, 8, 0);",
            "async_work_group_copy(t, in, 8, 0);",
        ),
    ],
    "non-uniform-argument": [
        (
            "from get_group_id()",
            "async_work_group_copy(t, in + gid, 8, 0);",
            "async_work_group_copy(t, in + get_group_id(0) * 8, 8, 0);",
        ),
        (
            "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE",
            "barrier(lid ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);",
            "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
        ),
        (
            "sub_group_shuffle()",
            "out[gid] = sub_group_broadcast(gid, lid ^ 1);",
            "out[gid] = sub_group_shuffle(gid, lid ^ 1);",
        ),
    ],
    "spin-wait": [
        (
            "replace the loop with barrier(CLK_LOCAL_MEM_FENCE)",
            "if (lid == 0) atomic_xchg(t, 1); while (atomic_add(t, 0) == 0) {}",
            "if (lid == 0) atomic_xchg(t, 1); SYNC;",
        ),
        (
            "one atomic",
            "while (atomic_xchg(out, 1)) {} out[1] += gid; atomic_xchg(out, 0);",
            "atomic_add(out + 1, gid);",
        ),
    ],
    "needless-global-fence": [
        ("leave CLK_GLOBAL_MEM_FENCE out", "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);", "SYNC;"),
        ("with CLK_LOCAL_MEM_FENCE", "barrier(CLK_GLOBAL_MEM_FENCE);", "SYNC;"),
    ],
    "ineffective-id-guard": [
        ("`gid` > 0", "if (gid >= 0) out[gid] = in[gid - 1];", "if (gid > 0) out[gid] = in[gid - 1];"),
        (
            "`gid` == 0",
            "if (gid < 0) return; out[gid] = in[gid - 1];",
            "if (gid == 0) return; out[gid] = in[gid - 1];",
        ),
        (
            "is less than the size minus 1",
            "if (lid <= size) out[gid] = t[lid + 1];",
            "if (lid < size - 1) out[gid] = t[lid + 1];",
        ),
        ("equals the size minus 1", "if (lid == size) *out = 1;", "if (lid == size - 1) *out = 1;"),
        (
            "keep it in an int",
            "if (get_global_id(0) - 1 >= 0) out[gid] = in[gid - 1];",
            "if (gid - 1 >= 0) out[gid] = in[gid - 1];",
        ),
    ],
    "narrow-id": [
        ("as int or size_t", "short at = gid; out[at] = 1;", "int at = gid; out[at] = 1;"),
        ("widen any cast", "short at = (short)gid; out[at] = 1;", "int at = (int)gid; out[at] = 1;"),
        (
            "as int2",
            "short2 at = (short2)(gid, 0); out[at.x] = 1;",
            "int2 at = (int2)(gid, 0); out[at.x] = 1;",
        ),
    ],
    "atomic-contention": [
        (
            "let one item make the global update",
            "atomic_add(out, in[gid]);",
            "atomic_add(t, in[gid]); SYNC; if (lid == 0) atomic_add(out, *t);",
        ),
        (
            "__local copy of the cells",
            "atomic_inc(&out[in[gid] & 7]);",
            "atomic_inc(&t[in[gid] & 7]); SYNC; if (lid < 8) atomic_add(&out[lid], t[lid]);",
        ),
        (
            "hand out slots",
            "out[1 + atomic_inc(out)] = gid;",
            "int at = atomic_inc(t); SYNC; if (!lid) t[1] = atomic_add(out, *t); SYNC; out[t[1] + at] = gid;",
        ),
    ],
    "invalid-barrier-call": [
        ("pass CLK_LOCAL_MEM_FENCE", "barrier();", "SYNC;"),
        (
            "not a comma",
            "barrier(CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE);",
            "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
        ),
        (
            "call work_group_barrier()",
            "barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);",
            "work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);",
        ),
        (
            "join them with `|`",
            "barrier(CLK_LOCAL_MEM_FENCE & CLK_GLOBAL_MEM_FENCE);",
            "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
        ),
        ("write CLK_LOCAL_MEM_FENCE", "barrier(CLK_LOCAL_FENCE);", "SYNC;"),
        ("leave the scope out", "work_group_barrier(1, 9);", "work_group_barrier(1);"),
    ],
}


def findings(folder, rule, text, *options):
    (folder / "k.cl").write_text(text)
    return lint("--std", "CL2.0", "--select", rule, *options, "k.cl", cwd=folder)


@pytest.mark.parametrize(
    ("rule", "advice", "faulty", "mended"), [(rule, *edit) for rule in EDITS for edit in EDITS[rule]]
)
def test_following_the_help_cures_the_fault(tmp_path, rule, advice, faulty, mended):
    (found,) = findings(tmp_path, rule, PRELUDE.replace("BODY", faulty))
    assert advice in found["help"]
    assert not list(map(brief, findings(tmp_path, rule, PRELUDE.replace("BODY", mended))))


def test_declaring_the_suggested_size_clears_the_note(tmp_path):
    text = PRELUDE.replace("BODY", HINTED)
    (found,) = findings(tmp_path, "barrier-divergence", text)
    declared = text.replace("kernel void", f"kernel {found['help'].partition('declare it: ')[2]} void")
    assert not findings(tmp_path, "barrier-divergence", declared)


def lines_of(finding, label):
    return [at["line"] for at in finding["related"] if at["label"] == label]


@pytest.mark.parametrize(("n", "first", "second"), [(1000, 7, 6), (20, 6, 7)])
def test_every_cause_is_named_and_that_of_the_witness_leads(tmp_path, n, first, second):
    text = PRELUDE.replace("BODY", "if (gid >= n) return;\nif (lid < 32) SYNC;")
    launch = ("--local-size", "64", "--global-size", "1024", "--arg", f"n={n}")
    (found,) = findings(tmp_path, "barrier-divergence", text, *launch)
    assert found["level"] == "error"
    assert lines_of(found, "work-items part here") == [first]
    assert lines_of(found, "they also part here") == [second]
    assert f"also part at line {second}" in found["help"]


def test_the_proviso_covers_every_cause(tmp_path):
    text = PRELUDE.replace("BODY", "if (gid >= n) return;\nif (lid >= in[0]) return; SYNC;")
    (found,) = findings(tmp_path, "barrier-divergence", text)
    assert "`n` is a multiple" in found["message"] and "`in[0]` covers" in found["message"]


def test_a_helper_in_another_file_is_reported_with_each_divergent_call(tmp_path):
    (tmp_path / "sync.h").write_text("void sync(void) { barrier(CLK_LOCAL_MEM_FENCE); }\n")
    body = "if (lid < 8)\nsync();\nif (lid & 1)\nsync();"
    (found,) = findings(tmp_path, "barrier-divergence", '#include "sync.h"' + PRELUDE.replace("BODY", body))
    assert found["location"]["path"] == "sync.h"
    assert sorted(lines_of(found, "through this call of sync()")) == [7, 9]
    assert "also part at line 8 of k.cl" in found["help"]


@pytest.mark.parametrize(
    "body",
    [
        "if (lid < WIDTH) SYNC;",
        "if (lid < 8 || ALWAYS) SYNC;",
        "if (PICK(lid)) SYNC;",
        "switch (lid) { case FIRST: SYNC; }",
        "if (lid < sizeof(tile_t)) SYNC;",
        "local int a[COUNT]; if (lid < sizeof a / sizeof *a) SYNC;",
        "enum { LAST = WIDTH }; if (lid < LAST) SYNC;",
        "atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, ORDER_AND_SCOPE(device));",
        "barrier(FLAGS(1.0f));",
    ],
)
def test_nothing_that_rests_on_an_undefined_name_is_an_error(tmp_path, body):
    rules, text = "barrier-divergence,invalid-barrier-call", PRELUDE.replace("BODY", body)
    found = findings(tmp_path, rules, text, "--local-size", "64")
    assert not [brief(each) for each in found if each["level"] == "error"]
