// args: --kernel k --local-size 12 --to 5
// run: 24 int[24]=0..90 int[24]=-1 int=21
#define LEAVE_IF(test) if (test) return
#define KERNEL(name) __kernel __attribute__((reqd_work_group_size(12, 1, 1))) void name
#define AT(array) array[get_local_id(0)]
typedef struct { int sum; float parts[2]; } State;

__attribute__((overloadable)) int widest(int v /* any */, __local int *restrict s)
{
    AT(s) = v; barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < get_local_size(0); i++) v = max(v, s[i]);
    barrier(CLK_LOCAL_MEM_FENCE); return v;
}
__attribute__((overloadable)) State widest(State state, __local int *s) { state.sum = widest(state.sum, s); return state; }

KERNEL(k)(__global const int *restrict in, __global int *out, int n)
{
    __local int s[12], changed;
    int item /* a name that is wanted */ = in[get_global_id(0)],  // first
        ITEMS = 3;                                                // second
    State state = {item, {1.0f, 2.0f}};
    in += get_local_id(0);
    for (int step = item - item; /* until it settles */; step += item & 0)  // both are zero
    {
        if (get_local_id(0) == 0) changed = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item > 10) { item -= 10; atomic_or(&changed, 1); }
        barrier(CLK_LOCAL_MEM_FENCE);
        const int again = changed;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!again) break;  // all agree
        state.parts[item & 1] += step + 1;
    }
#ifdef UNROLL
#pragma unroll
#endif
    for (int i = 0; i < 2; i++) item += ITEMS;
    if (n > 3) state = widest(state, s);  // the usual way
    else /* never */ state.sum = 0;
    LEAVE_IF(get_global_id(0) >= n);
    out[get_global_id(0)] = item + state.sum * 100 + state.parts[1] + *in;
}
