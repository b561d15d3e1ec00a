/* A host for the tests of recording. Its first argument names what it does; then come a kernel file and options.
 * Each kernel has the parameters (__global float *in, __global float *out, int n, __local float *tile). */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef void *handle;
typedef unsigned long bits;
int clGetPlatformIDs(unsigned, handle *, void *);
int clGetDeviceIDs(handle, bits, unsigned, handle *, void *);
handle clCreateContext(void *, unsigned, handle *, void *, void *, int *);
handle clCreateCommandQueue(handle, handle, bits, int *);
handle clCreateBuffer(handle, bits, size_t, void *, int *);
handle clCreateSubBuffer(handle, bits, unsigned, void *, int *);
void *clSVMAlloc(handle, bits, size_t, unsigned);
handle clCreateProgramWithSource(handle, unsigned, const char **, size_t *, int *);
handle clCreateProgramWithBinary(handle, unsigned, handle *, size_t *, char **, int *, int *);
int clBuildProgram(handle, unsigned, handle *, const char *, void *, void *);
int clCompileProgram(handle, unsigned, handle *, const char *, unsigned, handle *, const char **, void *, void *);
handle clLinkProgram(handle, unsigned, handle *, const char *, unsigned, handle *, void *, void *, int *);
int clGetProgramInfo(handle, unsigned, size_t, void *, size_t *);
handle clCreateKernel(handle, const char *, int *);
handle clCloneKernel(handle, int *);
int clSetKernelArg(handle, unsigned, size_t, const void *);
int clSetKernelArgSVMPointer(handle, unsigned, const void *);
int clEnqueueNDRangeKernel(handle, handle, unsigned, size_t *, size_t *, size_t *, unsigned, void *, void *);
int clFinish(handle);

enum { READ_WRITE = 1, READ_ONLY = 4, BINARY_SIZES = 0x1165, BINARIES = 0x1166, REGION = 0x1220, GROUP = 16 };
static handle device, context, queue, program, in, out;

static handle from_file(const char *path)
{
    static char text[1 << 16];
    const char *start = text;
    size_t length = fread(text, 1, sizeof text, fopen(path, "rb"));
    return clCreateProgramWithSource(context, 1, &start, &length, NULL);
}

static handle kernel_for(int n)
{
    handle kernel = clCreateKernel(program, "shift", NULL);
    clSetKernelArg(kernel, 0, sizeof in, &in);
    clSetKernelArg(kernel, 1, sizeof out, &out);
    clSetKernelArg(kernel, 2, sizeof n, &n);
    clSetKernelArg(kernel, 3, GROUP * sizeof(float), NULL);
    return kernel;
}

static void launch(handle kernel, size_t items, size_t group)
{
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
    clFinish(queue);
}

static void *launch_for(void *n)
{
    launch(kernel_for((long)n), 64, GROUP);
    return NULL;
}

int main(int count, char **words)
{
    const char *options = count > 3 ? words[3] : "";
#define IS(name) !strcmp(words[1], name)
    handle platform;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, 0xFFFFFFFF, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    in = clCreateBuffer(context, READ_ONLY, 8192, NULL, NULL);
    out = clCreateBuffer(context, READ_WRITE, 4096, NULL, NULL);
    program = from_file(words[2]);
    if (IS("link")) {
        handle header = from_file(words[4]);
        clCompileProgram(program, 0, NULL, options, 1, &header, (const char *[]){"given.h"}, NULL, NULL);
        program = clLinkProgram(context, 0, NULL, "", 1, &program, NULL, NULL, NULL);
    } else if (clBuildProgram(program, 0, NULL, options, NULL, NULL)) {
        return 1;
    }
    if (IS("binary")) {
        size_t size;
        clGetProgramInfo(program, BINARY_SIZES, sizeof size, &size, NULL);
        char *binary = malloc(size);
        clGetProgramInfo(program, BINARIES, sizeof binary, &binary, NULL);
        program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
        clBuildProgram(program, 0, NULL, "", NULL, NULL);
    }
    handle kernel = kernel_for(60);
    if (IS("threads")) {
        pthread_t threads[4];
        for (long i = 0; i < 4; i++)
            pthread_create(&threads[i], NULL, launch_for, (void *)(i + 1));
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    } else if (IS("loop")) {
        for (int n = 1; n <= 1000; n++) {
            clSetKernelArg(kernel, 2, sizeof n, &n);
            launch(kernel, 1008, GROUP);
        }
    } else if (IS("parts")) {
        handle part = clCreateSubBuffer(out, 0, REGION, (size_t[]){1024, 512}, NULL);
        clSetKernelArg(kernel, 0, sizeof part, &part);
        launch(clCloneKernel(kernel, NULL), 64, GROUP);
        clSetKernelArgSVMPointer(kernel, 0, (char *)clSVMAlloc(context, READ_WRITE, 2048, 0) + 256);
    } else if (IS("probe")) {
        launch(kernel, 1 << 20, 1 << 20);
    }
    if (!IS("idle"))
        launch(kernel, IS("ragged") ? 60 : 64, GROUP);
    if (IS("crash"))
        raise(SIGKILL);
    return 0;
}
