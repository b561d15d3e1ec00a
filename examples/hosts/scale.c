/* Doubles a vector of any length. It has two faults, which `clwglint scale.c` shows. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static const char *source =
    "__kernel void scale(__global float *data)\n"
    "{\n"
    "    data[get_global_id(0)] *= 2.0f;\n"
    "}\n";

static size_t round_up(size_t value, size_t step)
{
    return (value + step - 1) / step * step;
}

int main(int argc, char **argv)
{
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "scale", NULL);

    size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000;
    size_t bytes = count * sizeof(float);
    float *host = calloc(count, sizeof(float));
    cl_mem data = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, host, NULL);
    clSetKernelArg(kernel, 0, sizeof data, &data);

    /* The launch is rounded up, but the buffer is not, and the kernel has no guard. */
    size_t local = 64, global = round_up(count, local);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);

    /* A flush does not wait for the read. */
    clEnqueueReadBuffer(queue, data, CL_FALSE, 0, bytes, host, 0, NULL, NULL);
    clFlush(queue);
    printf("%f\n", host[0]);
    return clFinish(queue);
}
