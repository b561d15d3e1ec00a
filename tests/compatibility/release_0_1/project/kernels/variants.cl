kernel void variant(void)
{
#if HALF
    if (get_local_id(0) < 32)
#endif
        barrier(CLK_LOCAL_MEM_FENCE);
}
