// Reverses each block of a vector. It has one fault, which `clwglint reverse.cpp` shows.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <numeric>
#include <vector>

static const char *source = R"(
__kernel void reverse(__global float *data, __local float *stage)
{
    const size_t lid = get_local_id(0);
    stage[lid] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = stage[get_local_size(0) - 1 - lid];
}
)";

int main()
{
    constexpr size_t block = 64;
    std::vector<float> host(16 * block);
    std::iota(host.begin(), host.end(), 0.0f);

    cl::Program program(source, true);
    cl::Buffer data(host.begin(), host.end(), false);
    cl::KernelFunctor<cl::Buffer, cl::LocalSpaceArg> reverse(program, "reverse");

    // cl::Local takes bytes, not elements.
    reverse(cl::EnqueueArgs(cl::NDRange(host.size()), cl::NDRange(block)), data, cl::Local(block));
    cl::copy(data, host.begin(), host.end());
}
