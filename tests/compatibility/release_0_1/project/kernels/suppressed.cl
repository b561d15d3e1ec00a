// clwglint: ignore-file[local-race] the result is not used
kernel void same_line(void)
{
    if (get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE); // clwglint: ignore[barrier-divergence] one item
}

kernel void next_line(void)
{
    /* clwglint: ignore[barrier-divergence] one item */
    if (get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE);
}

// clwglint: ignore-kernel[barrier-divergence] one item
kernel void whole(global T *data)
{
    local T tile[TILE];
    tile[get_local_id(0)] = data[get_global_id(0)];
    data[get_global_id(0)] = tile[63 - get_local_id(0)];
    if (get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE);
}
