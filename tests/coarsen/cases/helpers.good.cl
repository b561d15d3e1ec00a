// args: --kernel k --local-size 16 --to 1
// run: 32 int[64]=0..9 int[32]=-1 int=1 also=other
int rotated(const int value, __local int *ring, int by);
int lid(void);

event_t fetch(__local int *to, __global const int *from)
{
    return async_work_group_copy(to, from, 16, 0);
}

static void swap_halves(int pair[2], __local int ring[])
{
    pair[0] = rotated(pair[1], ring, 8);
    if (lid() & 1)
        return;
    pair[1] = 0;
}

__kernel void k(__global const int *in, __global int *out, int n)
{
    __local int ring[16];
    event_t done = fetch(ring, in + 16 * get_group_id(0));
    wait_group_events(1, &done);
    int pair[2] = {ring[lid()], ring[15 - lid()]};
    swap_halves(pair, ring);
    rotated(1, ring, 0);
    if (lid() * rotated(n, ring, 1) > 4)
        pair[1]++;
    if (n)
        pair[0] += rotated(rotated(pair[1], ring, n), ring, lid()) * 3;
    out[get_global_id(0)] = 100 * pair[0] + pair[1];
}

int lid(void) { return get_local_id(0); }

int rotated(const int value, __local int *ring, int by)
{
    if (get_group_id(0) > 5) return value;
    barrier(CLK_LOCAL_MEM_FENCE);
    ring[lid()] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 3; i++)
        if (i == lid()) return -value;
    return ring[(lid() + by) % 16];
}

__kernel void other(__global const int *in, __global int *out, int n)
{
    __local int ring[16];
    out[get_global_id(0)] = rotated(in[lid()], ring, n);
}
