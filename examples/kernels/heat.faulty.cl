// One step of heat flow along a rod: first the flux between cells, then the new temperatures.
// Faulty (cross-group-race): the barrier orders one group, but each group reads its neighbour's flux.
__kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void conduct(__global const float *heat, __global float *flux, __global float *next, float rate)
{
    const size_t i = get_global_id(0), last = get_global_size(0) - 1;

    flux[i] = i < last ? rate * (heat[i + 1] - heat[i]) : 0.0f;
    barrier(CLK_GLOBAL_MEM_FENCE);
    next[i] = heat[i] + flux[i] - (i > 0 ? flux[i - 1] : 0.0f);
}
