// Each group's share of a dot product.
// Faulty (assumed-group-size): halving the stride drops elements unless the size is a power of two.
#define GROUP 96

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void dot_product(__global const float *a, __global const float *b, __global float *partial)
{
    __local float sums[GROUP];
    const uint lid = get_local_id(0);

    sums[lid] = a[get_global_id(0)] * b[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        if (lid < stride)
            sums[lid] += sums[lid + stride];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lid == 0)
        partial[get_group_id(0)] = sums[0];
}
