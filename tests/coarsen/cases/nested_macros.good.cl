// args: --kernel k --local-size 16,4 --to 4,4 
// run: 32,4 int[128]=0..99 int[128]=-1
__constant int W[2] = {2, 3};
struct Acc { int lo, hi; };
#define FOR(i, n) for (int i = 0; i < (n); i++)
#define SWAP(a, b) { int t = a; a = b; b = t; }
#define STAGE(n) s[me] = acc.lo; barrier(CLK_LOCAL_MEM_FENCE); acc.hi += s[me ^ n]; barrier(CLK_LOCAL_MEM_FENCE);
#define BOTH(n) STAGE(n) STAGE(2 * n)
void fill(struct Acc *a, int v) { a->lo = v; a->hi = get_global_id(1); }
kernel void k(global int *a, global int *b)
{
    local int s[64];
    int me = get_local_id(1) * 16 + get_local_id(0); a += get_group_id(0) * 64; b += get_group_id(0) * 64;
    struct Acc acc; fill(&acc, a[me]);
    int x = 1, y = me;
    FOR(r, 2) { BOTH(1) SWAP(x, y) x += W[r]; }
    b[me] = acc.hi + x;
    barrier(CLK_GLOBAL_MEM_FENCE);
    a[me] = b[63 - me] + y;
    for (uint d = 0; d < get_work_dim(); d++) a[me] += get_local_id(d) * get_num_groups(d);
}
