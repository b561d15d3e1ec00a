// The pull on each body from all the others, which pass through local memory a tile at a time.
// Faulty (local-race): a quick item loads the next tile while slower ones still read this one.
#define TILE 64

__kernel __attribute__((reqd_work_group_size(TILE, 1, 1)))
void attraction(__global const float4 *bodies, __global float4 *pull, uint tiles, float softening)
{
    __local float4 others[TILE];
    const size_t lid = get_local_id(0);
    const float3 here = bodies[get_global_id(0)].xyz;
    float3 sum = 0.0f;

    for (uint tile = 0; tile < tiles; ++tile) {
        others[lid] = bodies[tile * TILE + lid];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < TILE; ++i) {
            const float4 other = others[i];
            const float3 towards = other.xyz - here;
            const float nearness = rsqrt(dot(towards, towards) + softening);
            sum += towards * (other.w * nearness * nearness * nearness);
        }
    }
    pull[get_global_id(0)] = (float4)(sum, 0.0f);
}
