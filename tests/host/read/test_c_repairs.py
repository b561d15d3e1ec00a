"""Valid C and C++ is read though its macros are out of sight, and a real syntax error is still reported."""

import pytest

from clwglint.host.evaluate.evaluator import read_host
from clwglint.source import Source

BODY = "{ size_t n = 64; clEnqueueNDRangeKernel(q, k, 1, NULL, &n, &n, 0, NULL, NULL); }"
RUN = f"\nvoid run() {BODY}\n"
IN_BOTH = [
    "void CL_CALLBACK on_error(const char *text, void *user) { }" + RUN,
    "static void CL_CALLBACK\non_event(cl_event event);" + RUN,
    "typedef void (CL_CALLBACK *notify)(cl_event, void *);" + RUN,
    "void watch(cl_event e, void (CL_CALLBACK *notify)(cl_event));" + RUN,
    f"JNIEXPORT jint JNICALL Java_run(JNIEnv *env) {BODY}",
    f"LIB_API const char * LIB_CALL run(IN const char *name, int flags UNUSED) {BODY}",
    f"BOOL WINAPI run(HANDLE h) {BODY}",
    f"EXPORT unsigned long STDCALL run(void) {BODY}",
    f"static ALWAYS_INLINE cl_int run(void) {BODY}",
    "LIB_API extern cl_context shared_context;" + RUN,
    "void stop(void) NORETURN;\nvoid say(const char *, ...) PRINTF(1, 2);" + RUN,
    "REGISTER_TYPE(Task, task, 0,\n    WITH_INTERFACE(7))\n\nenum { A, B };" + RUN,
    "BEGIN_DECLS\n\ntypedef struct { int a; } Task;" + RUN + "END_DECLS\n",
    f"void run() {{\n    TRACE(name(1), 2)\n    {BODY[1:]}",
]
IN_CPP = [
    f'extern "C" JNIEXPORT jint JNICALL Java_run(JNIEnv *, jobject) {BODY}',
    f"class Base {{}};\nclass LIB_EXPORT Runner : public Base {{\npublic:\n    void run() {BODY}\n}};",
    f"class API Runner {{\n    void run() {BODY}\n}};",
    f"struct DLL_PUBLIC Runner final {{\n    void run() {BODY}\n}};",
    f"class Window {{\n    Q_OBJECT\npublic:\n    void run() {BODY}\n}};",
    f"struct Runner {{\n    void run() const LIB_NOEXCEPT {BODY}\n}};",
    f"std::vector<int> LIB_CALL run() {BODY}",
    "int build(const std::vector<int> &flags = {}, Options options = {1, 2});" + RUN,
    "cl_program raw(Program *p) { return p->operator()(); }" + RUN,
    "template <class T> class Pool { T a; };\ntemplate class Pool<float>;" + RUN,
    "extern template class Pool<int>;\ntemplate void fill<int>(int *);" + RUN,
]


@pytest.mark.parametrize(
    ("path", "text"), [*(("a.c", t) for t in IN_BOTH), *(("a.cpp", t) for t in IN_BOTH + IN_CPP)]
)
def test_valid_code_is_read(path, text):
    program = read_host(Source(path, text))
    assert not program.gaps
    assert [launch.locals[0].constant for launch in program.launches] == [64]


@pytest.mark.parametrize(
    "broken",
    ["void one two three(int a) { }", "int a = 3 +;", "void f(int a,, int b);", "void CL_CALLBACK f( { }"],
)
def test_a_syntax_error_is_reported(broken):
    assert "could not be parsed" in read_host(Source("a.cpp", RUN + broken)).gaps[0].reason


def test_a_kernel_beside_a_repair_keeps_its_text():
    kernel = "kernel void k(global REAL FAST *a) { }"
    program = read_host(Source("a.c", f'void CL_CALLBACK f(void) {{ const char *text = "{kernel}"; }}'))
    assert [each.embedded.text for each in program.programs] == [kernel]
