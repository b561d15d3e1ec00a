"""Edits that take judgement, made as the help says, and kernels for the wordings that no fixture shows."""

FENCE = "barrier(CLK_LOCAL_MEM_FENCE);"
GLOBAL_FENCE = "barrier(CLK_GLOBAL_MEM_FENCE);"


def _second_kernel(parameters, first_statement=""):
    return f"}}\n__kernel void second({parameters})\n{{ {first_statement}"


def _kernel(rule, body):
    head = "__kernel void k(__global const float *in, __global float *out)"
    ids = "int lid = get_local_id(0), gid = get_global_id(0);"
    return f"// args: --local-size 128 --global-size 256\n{head}\n{{ // want: [{rule}]\n{ids}\n{body}\n}}\n"


# Faults whose help no fixture shows.
RARE_FAULTS = {
    "local-race/one_line": _kernel(
        "local-race", "__local float s[128];\ns[lid] = in[gid]; out[gid] = s[127 - lid];"
    ),
    "local-race/two_lock_step_stages": _kernel(
        "local-race",
        f"volatile __local float s[128];\ns[lid] = in[gid];\n{FENCE}\n"
        "float other = s[lid ^ 1];\ns[lid] += other;\nout[gid] = s[lid ^ 2];",
    ),
    "local-race/shift_in_lock_step": _kernel(
        "local-race",
        "volatile __local float s[128];\ns[lid] = in[gid];\nfloat other = s[lid ^ 1];\n"
        f"s[lid] = other + s[lid ^ 2];\n{FENCE}\nout[gid] = s[lid];",
    ),
    "local-race/two_arms": _kernel(
        "local-race",
        "__local float s[128];\nif (lid < 64) {\ns[lid] = in[gid];\n} else {\nout[gid] = s[lid - 64];\n}",
    ),
    "assumed-group-size/odd_partials": _kernel(
        "assumed-group-size",
        f"__local float s[96];\nif (lid < 96) s[lid] = in[gid];\nfor (int d = 48; d > 0; d /= 2) {{\n"
        f"{FENCE}\nif (lid < d) s[lid] += s[lid + d];\n}}\nif (lid == 0) out[get_group_id(0)] = s[0];",
    ),
}

# By faulty kernel and name of the remedy: each text to replace, and what replaces it.
# fmt: off
WORKED = {
    ("local-race/carved_scratch", "separate the stores"):
        {"scratch + get_local_size(0)": "scratch + 4 * get_local_size(0)"},
    ("local-race/plain_histogram", "use an atomic"): {"bins[in[gid]]++": "atomic_inc(&bins[in[gid]])"},
    ("local-race/minimum_by_test", "use an atomic"):
        {"if (in[gid] < least)": "", "least = in[gid]": "atomic_min(&least, in[gid])"},
    ("global-race/plain_append", "use an atomic"): {"(*cursor)++": "atomic_inc(cursor)"},
    ("global-race/running_maximum", "use an atomic"): {"*best = max(*best, v)": "atomic_max(best, v)"},
    ("cross-group-race/merged_bins", "use an atomic"):
        {"out[lid] += bins[lid]": "atomic_add(&out[lid], bins[lid])"},
    ("global-race/group_total", "combine after a barrier"):
        {"out[get_group_id(0)] += in[get_global_id(0)];":
         f"__local int s[64]; s[get_local_id(0)] = in[get_global_id(0)]; {FENCE} "
         "if (get_local_id(0) == 0) for (int i = 0; i < 64; i++) out[get_group_id(0)] += s[i];"},
    ("local-race/wrong_row_pitch", "own element"): {"get_local_size(1)": "get_local_size(0)"},
    ("global-race/rgb_stride", "own element"): {"3 * gid": "4 * gid"},
    ("local-race/shared_loop_temporary", "private variable"): {"__local float sum": "float sum"},
    ("local-race/one_leader_for_each_row", "one item writes"): {"if (lx == 0)": "if (lx == 0 && ly == 0)"},
    ("global-race/image_half_size", "one item writes"):
        {"write_imagef": "if (at.x % 2 == 0 && at.y % 2 == 0) write_imagef"},
    ("local-race/guarded_exchange", "guard only the accesses"):
        {"s[lid] = in[gid];": f"s[lid] = in[gid]; }} {FENCE} if (lid < 96) {{"},
    ("local-race/two_arms", "guard only the accesses"): {"} else {": f"}} {FENCE} if (lid >= 64) {{"},
    ("local-race/after_early_return", "guard only the accesses"):
        {"return;": ";", "if (lid == 0)": "if (lid == 0 && gid < n)",
         "out[gid] =": f"{FENCE} if (gid < n) out[gid] ="},
    ("local-race/double_buffered_scan", "split the statement"):
        {"buf[to][lid] =": "int sum =", ": 0);": f": 0); {FENCE} buf[to][lid] = sum;"},
    ("global-race/shift_by_argument", "split the statement"):
        {"data[gid] = data[gid + by];": f"int v = data[gid + by]; {GLOBAL_FENCE} data[gid] = v;"},
    ("global-race/transpose_in_place", "split the statement"):
        {"m[y * 16 + x] = m[x * 16 + y];": f"float v = m[x * 16 + y]; {GLOBAL_FENCE} m[y * 16 + x] = v;"},

    ("cross-group-race/device_scope_barrier", "split the kernel"):
        {"work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);":
         _second_kernel("__global int *staged, __global int *out", "int gid = get_global_id(0);")},
    ("cross-group-race/count_read_back", "split the kernel"):
        {GLOBAL_FENCE: _second_kernel("__global int *out, __global int *total")},
    ("cross-group-race/leaders_add", "combine in a second kernel"):
        {"*out += sum;": "out[get_group_id(0)] = sum; " + _second_kernel(
            "__global int *out", "if (get_global_id(0) == 0) for (int i = 1; i < 4; i++) *out += out[i];")},
    ("cross-group-race/grid_of_groups", "index by group"):
        {"get_group_id(1) +": "get_group_id(1) * get_num_groups(0) +"},
    ("cross-group-race/copies_overlap", "index by group"): {"get_group_id(0) * 64": "get_group_id(0) * 66"},
    ("cross-group-race/exchange_then_plain_store", "one group writes"):
        {"out[0] =": "if (get_group_id(0) == 0) out[0] ="},
    ("cross-group-race/sums_over_input", "another buffer"):
        {"data[get_group_id(0)]": "sums[get_group_id(0)]"},
    ("cross-group-race/offset_by_argument", "move to a second kernel"):
        {"int shift)": "__global float *held, int shift)",
         "data[gid] = data[gid + shift];": "held[gid] = data[gid + shift]; " + _second_kernel(
             "__global float *data, __global float *held",
             "data[get_global_id(0)] = held[get_global_id(0)];")},

    ("async-copy-wait/event_overwritten", "wait earlier"):
        {"e = async_work_group_copy(y": "event_t f = async_work_group_copy(y",
         "wait_group_events(1, &e);": "wait_group_events(1, &e); wait_group_events(1, &f);"},
    ("async-copy-wait/return_before_wait", "wait on every path"):
        {"return;": "{ wait_group_events(1, &e); return; }"},
    ("async-copy-wait/write_back", "wait on every path"):
        {"get_local_size(0), 0);": "get_local_size(0), 0); wait_group_events(1, &e);"},

    ("uninitialized-local/from_earlier_kernel", "write every element"):
        {"out[get_global_id(0)] =": "kept[get_local_id(0)] = 0; out[get_global_id(0)] ="},
    ("uninitialized-local/sum_in_a_loop", "write every element"): {"for (": "s[lid] = 0; for ("},
    ("uninitialized-local/wrong_half", "write every element"): {FENCE: f"s[lid] = 0; {FENCE}"},
    ("local-out-of-bounds/negative_remainder", "correct the index"): {"(lid - 1) % 64": "(lid + 63) % 64"},
    ("local-out-of-bounds/mask_too_wide", "correct the index"): {"& 127": "& 63"},
    ("local-out-of-bounds/copy_in_bytes", "correct the index"): {"sizeof s,": "64,"},
    ("local-out-of-bounds/left_neighbour", "guard the access"): {"out[gid] =": "if (lid > 0) out[gid] ="},
    ("local-out-of-bounds/append_past_capacity", "guard the access"):
        {"list[at] =": "if (at < 32) list[at] ="},
    ("local-out-of-bounds/padding_not_counted", "enlarge"): {"s[128]": "s[132]"},
    ("local-out-of-bounds/elements_for_bytes", "enlarge"): {"s=64": "s=256"},
    ("local-out-of-bounds/member_array", "enlarge"): {"values[32]": "values[64]"},

    ("assumed-group-size/literal_block", "follow the size"): {"* 64": "* get_local_size(0)"},
    ("assumed-group-size/larger_than_summed", "follow the size"): {"d = 32": "d = get_local_size(0) / 2"},
    ("assumed-group-size/odd_partials", "start at a power of two"):
        {"d = 48": "d = 64", "lid < d": "lid < d && lid + d < 96"},
    ("bank-conflict/transposed_tile", "pad"): {"t[32][32]": "t[32][33]"},
    ("bank-conflict/record_of_eight", "pad"): {"rest[7]": "rest[8]"},
    ("bank-conflict/chunk_for_each_item", "lay out anew"): {"s[lid * 16 + k]": "s[k * 64 + lid]"},
}
# fmt: on
