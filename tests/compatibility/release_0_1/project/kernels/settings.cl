#include "ids.h"
#if !defined(FROM_OPTIONS) || !ON_THE_BOARD || __OPENCL_C_VERSION__ != 120
#include "a_setting_was_lost.h"
#endif

kernel void wide(global T *out) { out[get_global_id(1) * 32 + get_global_id(0)] = TILE; }

kernel void bounded(global T *out, int n)
{
    if (get_global_id(0) >= n) return;
    barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void scratch(global T *out, local T *tile)
{
    tile[LID] = 1;
    out[get_global_id(0)] = tile[LID];
}
