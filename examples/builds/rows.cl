// Reverses each row. Only the host knows the length of a row, which it gives as -DROW=...
__kernel void reverse_rows(__global const int *in, __global int *out)
{
    __local int row[ROW];
    const size_t lid = get_local_id(0);

    row[lid] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = row[ROW - 1 - lid];
}
