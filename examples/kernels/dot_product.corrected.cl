// Each group's share of a dot product.
// Corrected: each step folds the upper part onto the lower, whatever their lengths.
#define GROUP 96

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void dot_product(__global const float *a, __global const float *b, __global float *partial)
{
    __local float sums[GROUP];
    const uint lid = get_local_id(0);

    sums[lid] = a[get_global_id(0)] * b[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint left = get_local_size(0); left > 1; left = (left + 1) / 2) {
        const uint stride = (left + 1) / 2;
        if (lid + stride < left)
            sums[lid] += sums[lid + stride];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lid == 0)
        partial[get_group_id(0)] = sums[0];
}
