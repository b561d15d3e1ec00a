// Copies a row, and with -DBLEND mixes each sample with the next.
// The race is in an arm that is off by default: a barrier is missing after the store to `row`.
__kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void blend(__global const float *in, __global float *out)
{
    __local float row[64];
    const size_t lid = get_local_id(0);

    row[lid] = in[get_global_id(0)];
    float sample = row[lid];
#ifdef BLEND
    sample = (sample + row[(lid + 1) % 64]) / 2;
#endif
    out[get_global_id(0)] = sample;
}
