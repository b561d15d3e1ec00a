kernel void leaves(global T *out)
{
    if (get_local_id(0) > 40) return;
    if (get_local_id(0) & 1) return;
    barrier(CLK_LOCAL_MEM_FENCE); // all meet here
}

kernel void reverse(global T *data)
{
    local T tile[TILE];
    tile[get_local_id(0)] = data[get_global_id(0)];
    data[get_global_id(0)] = tile[63 - get_local_id(0)];
}
