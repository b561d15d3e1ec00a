// args: --kernel k --local-size 32 --to 8 
// run: 64 int[256]=0..99 int[256]=-1 int=4
__kernel void k(__global const int *in, __global int *out, int tiles)
{
    __local int buf[2][32];
    event_t ev[2], back = 0;
    const int lid = get_local_id(0);
    in += get_group_id(0) * 128; out += get_group_id(0) * 128;
    ev[0] = async_work_group_copy(buf[0], in, 32, 0);
    int cur = 0;
    for (int t = 0; t < tiles; ++t, cur ^= 1) {
        if (t + 1 < tiles)
            ev[cur ^ 1] = async_work_group_strided_copy(buf[cur ^ 1], in + 32 * (t + 1), 32, 1, 0);
        wait_group_events(1, &ev[cur]);
        buf[cur][lid] += lid;
        barrier(CLK_LOCAL_MEM_FENCE);
        back = async_work_group_copy(out + 32 * t, buf[cur], 32, 0);
        wait_group_events(1, &back);
    }
}
