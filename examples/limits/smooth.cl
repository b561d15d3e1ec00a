/* Smooths each row of 256 samples, which wraps around. */
__kernel void smooth(__global const int *in, __global int *out, int passes)
{
    __local int row[256];
    const int lid = get_local_id(0);
    int v = in[get_global_id(0)];
    for (int p = 0; p < passes; p++) {
        row[lid] = v;
        barrier(CLK_LOCAL_MEM_FENCE);
        v = (v + row[(lid + 1) % 256]) / 2;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = v;
}
