// Counts the grey levels of an image, one histogram for each group.
// Corrected: the items past the last pixel skip the counting, and nothing else.
#define LEVELS 256

__kernel __attribute__((reqd_work_group_size(LEVELS, 1, 1)))
void histogram(__global const uchar *pixels, __global uint *histograms, uint count)
{
    __local uint bins[LEVELS];
    const size_t gid = get_global_id(0), lid = get_local_id(0);

    bins[lid] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (gid < count)
        atomic_inc(&bins[pixels[gid]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    histograms[get_group_id(0) * LEVELS + lid] = bins[lid];
}
