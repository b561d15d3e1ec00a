// Transposes a matrix of float4 through a tile in local memory. Its sides are multiples of the tile's.
// Faulty (local-memory-size): the tile takes 258 KiB, which no GPU has.
#define TILE 128
#define SIDE 16

__kernel __attribute__((reqd_work_group_size(SIDE, SIDE, 1)))
void transpose(__global const float4 *in, __global float4 *out)
{
    __local float4 tile[TILE][TILE + 1];
    const size_t width = get_num_groups(0) * TILE, height = get_num_groups(1) * TILE;
    const size_t left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;

    for (size_t y = get_local_id(1); y < TILE; y += SIDE)
        for (size_t x = get_local_id(0); x < TILE; x += SIDE)
            tile[y][x] = in[(top + y) * width + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t x = get_local_id(1); x < TILE; x += SIDE)
        for (size_t y = get_local_id(0); y < TILE; y += SIDE)
            out[(left + x) * height + top + y] = tile[y][x];
}
