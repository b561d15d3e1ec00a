"""Programs that use every corner of the grammar, and that clang accepts as OpenCL C 2.0."""

KERNEL = "kernel void k(global float4 *o, int n) "

ACCEPTED = {
    "addr": (
        "kernel void k(__global const float*restrict a, local int*b, constant int*c){ private int "
        "x; global float *local p; }"
    ),
    "image": "kernel void k(read_only image2d_t a, __write_only image3d_t b, sampler_t s){}",
    "attr": (
        "typedef struct __attribute__((packed)) {int a __attribute__((aligned(4)));} "
        "__attribute__((aligned(8))) S;\n__attribute__((reqd_work_group_size(8,1,1))) kernel "
        "__attribute__((vec_type_hint(float4))) void k(){ __attribute__((opencl_unroll_hint(2))) "
        "for(;;); }"
    ),
    "veclit": KERNEL + "{o[0]=(float4)(1,(float2)(2,3),4);}",
    "veclit-swizzle": KERNEL + "{float x=(float4)(1,2,3,4).y;}",
    "vec-cast-chain": KERNEL + "{o[0]=(float4)(float)n;}",
    "swizzle": KERNEL + "{o[0].s01=o[1].hi.yx; o[0].even=o[1].S23;}",
    "half": (
        "#pragma OPENCL EXTENSION cl_khr_fp16:enable\nkernel void k(global float4*o,int n){half "
        "h=1.0h+0x1p-3h;}"
    ),
    "pipe": "kernel void k(read_only pipe int p){int v; read_pipe(p,&v);}",
    "block": KERNEL + "{int (^b)(int)=^(int x){return x+n;}; b(1);}",
    "block-enqueue": KERNEL + "{enqueue_kernel(get_default_queue(),0,ndrange_1D(1),^{o[0]=0;});}",
    "typeof": KERNEL + "{__typeof__(n) m=({int t=n; t+1;});}",
    "asm": KERNEL + '{__asm__ volatile("nop" : : "r"(n));}',
    "vec_step": KERNEL + "{int a=vec_step(float4)+vec_step(o[0]);}",
    "astype": KERNEL + "{int a=__builtin_astype(1.0f,int);}",
    "unroll-if": KERNEL + "{if(n)\n#pragma unroll 4\nfor(;;); else n++;}",
    "pragma-else": KERNEL + "{if(n){}\n#pragma foo\nelse n++;}",
    "shadow-type": KERNEL + "{int uint=1; uint++;}",
    "retypedef": "typedef unsigned int uint;\nkernel void k(global float4*o,int n){uint a;}",
    "member-type-name": (
        "typedef int v; struct S{int v;};\nkernel void k(global float4*o,int n){struct S s; s.v=1;}"
    ),
    "self-init-shadow": "typedef int T;\nkernel void k(global float4*o,int n){int T=1,b=T;}",
    "label-type": "typedef int T;\nkernel void k(global float4*o,int n){goto T; T: ;}",
    "case-range": KERNEL + "{switch(n){case 1 ... 3: break;}}",
    "elvis": KERNEL + "{n=n?:1;}",
    "overload": (
        "int __attribute__((overloadable)) f(int a){return a;} float __attribute__((overloadable)) "
        "f(float a){return a;}"
    ),
    "digraph": KERNEL + "{o<:0:>=0;}",
    "generic-selection": KERNEL + "{ n = _Generic(n, float: 1.0f, int: 2, default: 3); }",
    "static-assert": '_Static_assert(sizeof(int) == 4, "int");' + KERNEL + '{ _Static_assert(1, ""); }',
    "generic-space": KERNEL + "{ generic int *p = &n; __generic int *q = (generic int *)p; }",
    "block-parameter": KERNEL + "{ void (^b)(local void *) = ^void(local void *p) {}; }",
    "pointer-to-array": "void f(global int (*r)[4], int (x), int[], int *const *) { r[1][2] = x; }",
    "enum-and-union": "enum E { A, B = A + 2, }; typedef union { int i; struct { short a, b; }; } U;",
    "empty-declarations": ";;" + KERNEL + "{ ;; struct S; };",
    "labels-at-the-end": KERNEL + "{ switch (n) { default:; } if (n) done: n++; }",
    "extension": KERNEL + "{ __extension__ int a = __extension__ 1; _Alignas(16) int b; }",
}
