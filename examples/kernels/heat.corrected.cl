// One step of heat flow along a rod: first the flux between cells, then the new temperatures.
// Corrected: two kernels. The end of a kernel is the only point at which all groups meet.
__kernel void find_flux(__global const float *heat, __global float *flux, float rate)
{
    const size_t i = get_global_id(0), last = get_global_size(0) - 1;

    flux[i] = i < last ? rate * (heat[i + 1] - heat[i]) : 0.0f;
}

__kernel void apply_flux(__global const float *heat, __global const float *flux, __global float *next)
{
    const size_t i = get_global_id(0);

    next[i] = heat[i] + flux[i] - (i > 0 ? flux[i - 1] : 0.0f);
}
