// args: --kernel k --local-size 16 --to 4 
// run: 16 int[80]=0..99 int[80]=-1 int[1]=0 int=5
__kernel void k(__global const int *in, __global int *out, __global int *next, int jobs)
{
    __local int job;
    while (true) {
        if (get_local_id(0) == 0) job = atomic_inc(next);
        barrier(CLK_LOCAL_MEM_FENCE);
        int mine = job;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (mine >= jobs) return;
        int at = mine * 16 + get_local_id(0), old, want;
        do { old = out[at]; want = old + in[at]; } while (atomic_cmpxchg(&out[at], old, want) != old);
    }
}
