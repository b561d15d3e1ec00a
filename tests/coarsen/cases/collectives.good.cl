// args: --kernel k --local-size 8,6 --to 4,5 --build-options=-cl-std=CL2.0
// run: 16,6 int[96]=-50..50 int[96]=-1
__kernel void k(__global const int *in, __global int *out)
{
    const size_t gid = get_global_linear_id();
    int v = in[gid], rounds = 0;
    int before = work_group_scan_exclusive_add(v), peak = work_group_scan_inclusive_max(v + 1);
    while (work_group_any(v > 3)) {  // halve until all are small
        v /= 2;
        if (++rounds == 2)
            continue;
        before++;
    }
    if (work_group_all(v < 100))
        v += work_group_broadcast(peak, 7, 4) - work_group_reduce_min(before);
    out[gid] = v + 7 * before + 1000 * peak + rounds + get_local_linear_id();
}
