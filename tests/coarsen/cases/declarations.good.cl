// args: --kernel k --local-size 4,3,2 --to 2,2,1
// run: 8,3,4 int[96]=0..9 int[96]=-1 int=2
typedef struct { int low, high; } Pair;
#define PAIR(a) a##_pair
#define TWICE(x) ((x) + (x))
#define LOW p.low
#define DECLARE(name, value) int name = value

__kernel void k(__global const int *in, __global int *out, const int n)
{
    const int lid = get_local_id(0) + 4 * (get_local_id(1) + 3 * get_local_id(2));
    const int gid = get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
    const int low = in[gid];
    enum { DEPTH = 2 };
    const int width = 3;
    int grid[DEPTH][width], list[] = {low, lid, 3};
    Pair p = {low, gid}, own_pair = {.high = lid};
    int2 both = {gid, low};
    int own = 1;
    __local int shared[24];
    DECLARE(made, low * 2);
#define STEP 3
    for (int i = 0; i < 6; i++)
        grid[i / 3][i % 3] = i * low + STEP;
#ifdef NEVER
    own = 5;
#else
    shared[lid] = TWICE(low);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    if (n) {
        own += low;
        int low = shared[23 - lid];  /* hides the other */
        barrier(CLK_LOCAL_MEM_FENCE);
        own += low + LOW;
    }
    out[gid] = grid[1][lid % 3] + sizeof(list) + list[lid % 3] + p.high + PAIR(own).high + both.y + own + made
               + min(get_local_size(1), (size_t)n) + TWICE(low);
}
