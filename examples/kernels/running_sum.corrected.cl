// A running sum within each group.
// Corrected: the barriers fence local memory.
#define GROUP 128

void meet(void)
{
    barrier(CLK_LOCAL_MEM_FENCE);
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void running_sum(__global int *data)
{
    __local int sums[GROUP];
    const uint lid = get_local_id(0);

    sums[lid] = data[get_global_id(0)];
    for (uint reach = 1; reach < GROUP; reach *= 2) {
        meet();
        const int earlier = lid >= reach ? sums[lid - reach] : 0;
        meet();
        sums[lid] += earlier;
    }
    data[get_global_id(0)] = sums[lid];
}
