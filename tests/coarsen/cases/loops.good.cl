// args: --kernel k --local-size 20 --to 6
// run: 40 int[200]=0..9 int[40]=-1 int=4
#define SYNC barrier(CLK_LOCAL_MEM_FENCE);

__kernel void k(__global const int *in, __global int *out, int n)
{
    __local int ring[20], again;
    int lid = get_local_id(0), sum = 0, i, *p = &sum;
    #pragma unroll 2
    for (int pass = 0, at = lid; pass < n; pass++, at += 20) {
        ring[lid] = in[at];  // one row
        SYNC;
        *p += ring[19 - lid];
        SYNC
        if (pass == 1) continue;
        if (pass == 5) break;
        if (lid % 3 == 0)
            continue;
        sum *= 2;
    }
    i = in[get_group_id(0)] % 3;
    do {
        if (lid == 0) again = i;
        SYNC
        sum += again;
        SYNC
    } while (i-- > 0);
    switch (n) {
    case 4:
        ring[lid] = sum;
        SYNC
    case 5: {
        sum -= ring[0];
        break;
    }
    default:
        sum = 0;
    }
    if (n < 0) SYNC else if (n > 100) sum++; else {
        SYNC
        for (int j = 0; j < 4; j++)
            if (lid == j * 5) return;  // these leave -1
    }
    out[get_global_id(0)] = sum;
}
