kernel void in_step(global T *out)
{
    volatile local T tile[TILE];
    tile[get_local_id(0)] = get_local_id(0);
    out[get_global_id(0)] = tile[63 - get_local_id(0)];
}
