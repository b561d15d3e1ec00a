"""Names that nothing defines are read from their use: as a named guess, and never to give an error."""

import pytest
from linting import brief, lint

from clwglint.frontend.parse.portable_names import keyword_meant, sync_meant
from tests.frontend.reading import read

LAUNCH = ("--local-size=64", "--global-size=256")
RACY = "local int t[64]; t[{id}] = a[0]; {sync} a[1 + get_global_id(0)] = t[63 - {id}];"


def kernel(head="kernel void", id="get_local_id(0)", sync="", body=RACY):
    return f"{head} k(global int *a) {{ {body.format(id=id, sync=sync)} }}\n"


def alarms(folder, text, *options):
    (folder / "t.cl").write_text(text)
    return [finding for finding in lint(*LAUNCH, *options, "t.cl", cwd=folder) if finding["level"] != "note"]


def guess(finding):
    return next((line["text"] for line in finding["evidence"] if line["name"] == "guess"), "")


@pytest.mark.parametrize(
    ("meant", "names"),
    [
        ("barrier", "SYNC_THREADS __syncthreads LOCAL_BARRIER local_barrier localBarrier GROUP_SYNC BARRIER"),
        ("barrier", "SYNC MYLIB_BARRIER WORK_GROUP_BARRIER BLOCK_SYNC"),
        ("warp barrier", "SYNC_WARPS __syncwarp WAVE_BARRIER SUB_GROUP_BARRIER SUBGROUP_SYNC"),
        ("fence", "MEM_FENCE __threadfence __threadfence_block LOCAL_FENCE memoryBarrier"),
        (None, "NO_BARRIER MAYBE_SYNC BARRIER_IF_NEEDED ASYNC sync_state SYNC_CLOCK INIT_BARRIER_STATE"),
        (None, "COMPILER_BARRIER GRID_SYNC GLOBAL_SYNC THREADS LOCAL_MEM DEFENCE"),
    ],
)
def test_what_a_statement_is_taken_for(meant, names):
    assert {name: sync_meant(name) for name in names.split()} == dict.fromkeys(names.split(), meant)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("CL_GLOBAL", "global"),
        ("__shared__", "local"),
        ("LOCAL_MEM_ARG", "local"),
        ("MY_KERNEL", "kernel"),
        ("WITHIN_KERNEL", None),
        ("LOCAL_T", None),
    ],
)
def test_what_a_qualifier_is_taken_for(name, meant):
    assert keyword_meant(name) == meant


@pytest.mark.parametrize(
    ("text", "rule", "name"),
    [
        (kernel(head="ENTRY_POINT void"), "local-race", "ENTRY_POINT"),
        (kernel(head="API void"), "local-race", "API"),
        (kernel(head="__global__ void"), "local-race", "__global__"),
        (kernel(head="KERNEL void"), "local-race", "KERNEL"),
        (kernel(head="KERNEL\nGROUP_OF(64)\nvoid"), "local-race", "KERNEL"),
        (kernel(id="LOCAL_ID"), "local-race", "LOCAL_ID"),
        (kernel(id="LID_0"), "local-race", "LID_0"),
        (kernel(id="LOCAL_ID(0)"), "local-race", "LOCAL_ID"),
        (kernel(id="GET_LOCAL_ID_X()"), "local-race", "GET_LOCAL_ID_X"),
        (kernel(body="if (get_local_id(0) < 32) SYNC_THREADS;"), "barrier-divergence", "SYNC_THREADS"),
        (kernel(body="if (get_local_id(0) < 32) {{ SYNC_THREADS }}"), "barrier-divergence", "SYNC_THREADS"),
        (kernel(body="if (get_local_id(0)) return; local_barrier();"), "barrier-divergence", "local_barrier"),
        (kernel(body="if (get_local_id(0) < 4) SYNC_WARPS;"), "barrier-divergence", "SYNC_WARPS"),
    ],
)
def test_a_fault_that_rests_on_a_guess_is_a_warning_that_names_it(tmp_path, text, rule, name):
    [finding] = alarms(tmp_path, text)
    assert (finding["rule"], finding["level"]) == (rule, "warning")
    assert f"`{name}` is read as" in guess(finding)


@pytest.mark.parametrize(
    "text",
    [
        kernel(sync="SYNC_THREADS;"),
        kernel(sync="SYNC_THREADS\n"),
        kernel(sync="BARRIER(CLK_LOCAL_MEM_FENCE);"),
        kernel(sync="SYNC_WARPS;"),
        kernel(sync="MEM_FENCE;"),
        kernel(body="if (get_local_id(0) < 32) SYNC_WARPS;"),
        kernel(body="int warp = get_local_id(0) / WIDTH; if (warp < 2) SYNC_WARPS;"),
        kernel(body="if (get_local_id(0) < 4) MEM_FENCE;"),
        kernel(body="if (get_local_id(0) < 4) SYNC(a);"),
        kernel(body="for (int i = GLOBAL_ID; i < 999; i += GLOBAL_SIZE) a[i] = i;"),
        kernel(body="local int t[LOCAL_SIZE]; t[LOCAL_ID] = 1; a[GLOBAL_ID] = t[LOCAL_ID];"),
        kernel(body="int LOCAL_ID = 0; if (LOCAL_ID) barrier(CLK_LOCAL_MEM_FENCE);"),
        "void SYNC() {}\n" + kernel(body="if (get_local_id(0)) SYNC();"),
    ],
)
def test_correct_code_is_quiet(tmp_path, text):
    assert list(map(brief, alarms(tmp_path, text))) == []


def test_no_advice_is_given_on_the_flags_of_a_guessed_barrier(tmp_path):
    def notes(*args):
        return [finding["rule"] for finding in lint("k.cl", *LAUNCH, *args, cwd=tmp_path)]

    body = "local int t[64]; t[{id}] = 1; SYNC_THREADS; a[get_global_id(0)] = t[63 - {id}];"
    (tmp_path / "k.cl").write_text(kernel(body=body))
    assert notes() == ["missing-definition"]
    both = "-DSYNC_THREADS=barrier(CLK_LOCAL_MEM_FENCE|CLK_GLOBAL_MEM_FENCE)"
    assert notes(both) == ["needless-global-fence"]


@pytest.mark.parametrize(
    "text",
    [
        kernel(head="INLINE void"),
        kernel(head="WITHIN_KERNEL void"),
        kernel(head="API int"),
        kernel(head="API static void"),
        kernel(head="API void") + "void other() { k(0); }",
        kernel(head="API void") + "API int twice(int n) { return 2 * n; }",
        "API void clear(global int *a) { *a = 0; }",
    ],
)
def test_a_helper_is_not_taken_for_a_kernel(text):
    assert read(text).kernels == []


def test_a_guess_in_one_kernel_leaves_the_errors_of_another(tmp_path):
    [finding] = alarms(tmp_path, kernel() + "kernel void other() { SYNC_THREADS; }")
    assert (finding["level"], guess(finding)) == ("error", "")


def test_a_definition_replaces_the_guess(tmp_path):
    text = kernel(body="if (get_local_id(0)) SYNC_THREADS;")
    assert alarms(tmp_path, text, "-DSYNC_THREADS=") == []
    [finding] = alarms(tmp_path, text, "-DSYNC_THREADS=barrier(CLK_LOCAL_MEM_FENCE)")
    assert finding["level"] == "error"


@pytest.mark.parametrize(
    ("text", "is_named"),
    [
        ("MAKE_FILL(fill_int, int)\n", True),
        ("DEFINE_KERNEL(fill, int);\nkernel void k() {}", True),
        ("DEFINE_TYPES(int);\nkernel void k() {}", False),
        ("PREAMBLE\n", False),
    ],
)
def test_a_macro_that_may_make_kernels_is_named(text, is_named):
    assert [gap.whole for gap in read(text).gaps] == [True] * is_named
