"""Fixes in host programs, and in the kernels that they hold or load."""

import json

import pytest
from patches import BARRIER, HEAD, fix
from projects import write

from clwglint.recording.file import format_recording
from clwglint.recording.fold import fold
from clwglint.recording.log import Log

LOOP = "  t[l] = l;\n  for (int s = 32; s > 0; s >>= 1)\n    if (l < s) t[l] += t[l + s];\n"
BEFORE = HEAD + LOOP + "  if (g < n) out[g] = t[l];\n}\n"
AFTER = BEFORE.replace(">>= 1)\n", f">>= 1) {{\n    {BARRIER}\n").replace("s];\n", "s];\n  }\n")
C_HOST = """#include <CL/cl.h>
#define STRINGIFY(...) #__VA_ARGS__
const char *source = SOURCE;
void run(cl_context context, cl_command_queue queue, int n) {
  cl_program program = clCreateProgramWithSource(context, 1, &source, 0, 0);
  clBuildProgram(program, 0, 0, "", 0, 0);
  cl_kernel kernel = clCreateKernel(program, "k", 0);
  size_t global = 1024, local = 64;
  clSetKernelArg(kernel, 2, sizeof n, &n);
  clEnqueueNDRangeKernel(queue, kernel, 1, 0, &global, &local, 0, 0, 0);
}
"""
PYTHON_HOST = """import pyopencl as cl, numpy as np, sys
n = int(sys.argv[1])
program = cl.Program(context, SOURCE).build()
program.k(queue, (1024,), (64,), first, second, np.int32(n))
"""
RULES = "--select=local-race,indivisible-global-size,truncated-global-size"


def quoted(text):
    return "\n    ".join(json.dumps(line.replace("  ", "\t")) for line in text.splitlines(keepends=True))


def in_notebook(text):
    code = PYTHON_HOST.replace("SOURCE", f'"""{text}"""')
    return json.dumps({"cells": [{"cell_type": "code", "source": code.splitlines(keepends=True)}]}, indent=1)


@pytest.mark.parametrize(
    ("name", "host"),
    [
        ("main.c", lambda text: C_HOST.replace("SOURCE", quoted(text))),
        ("main.c", lambda text: C_HOST.replace("SOURCE", json.dumps(text))),
        ("main.c", lambda text: C_HOST.replace("SOURCE", json.dumps(text).replace("\\n", "\\n\\\n"))),
        ("main.cpp", lambda text: C_HOST.replace("SOURCE", f'R"({text})"')),
        ("main.py", lambda text: PYTHON_HOST.replace("SOURCE", f'"""{text}"""')),
        (
            "main.py",
            lambda text: PYTHON_HOST.replace(
                "SOURCE", f'f"""{text.replace("{", "{{").replace("}", "}}")}"""'
            ),
        ),
        ("main.py", lambda text: PYTHON_HOST.replace("SOURCE", f"({quoted(text)})")),
    ],
)
def test_a_kernel_in_a_string_is_fixed_as_the_host_spells_it(tmp_path, name, host):
    write(tmp_path, {name: host(BEFORE)})
    result = fix(tmp_path, RULES)
    assert (tmp_path / name).read_text() == host(AFTER), result.output


@pytest.mark.parametrize(
    ("name", "host"),
    [
        ("main.c", C_HOST.replace("SOURCE", f"STRINGIFY({BEFORE})")),
        ("main.py", PYTHON_HOST.replace("SOURCE", f'"\\n".join({BEFORE.splitlines()})')),
        ("main.ipynb", in_notebook(BEFORE)),
    ],
)
def test_other_ways_to_hold_a_kernel(tmp_path, name, host):
    write(tmp_path, {name: host})
    result = fix(tmp_path, RULES)
    assert result.exit_code == 0 and "1 fixed" in result.stdout, result.output
    fixed = (tmp_path / name).read_text()
    assert fixed.count(BARRIER) == 1
    compile(fixed if name != "main.c" else "", name, "exec")  # JSON is a Python expression too


def test_text_that_the_host_repeats_is_left(tmp_path):
    host = PYTHON_HOST.replace("SOURCE", f'{HEAD!r} + step + step + "}}"')
    host = f'step = " t[l] = l; out[g] += t[63 - l]; "\n{host}'
    write(tmp_path, {"main.py": host})
    assert "local-race" in fix(tmp_path, RULES).stdout
    assert (tmp_path / "main.py").read_text() == host


@pytest.mark.parametrize("named", ["main.py", "."])
def test_a_kernel_file_is_fixed_under_the_launch_of_its_host(tmp_path, named):
    write(tmp_path, {"main.py": PYTHON_HOST.replace("SOURCE", 'open("k.cl").read()'), "k.cl": BEFORE})
    assert fix(tmp_path, RULES, named).exit_code == 0
    assert (tmp_path / "k.cl").read_text() == AFTER


@pytest.mark.parametrize("files", [{"k.cl": BEFORE}, {}])
def test_a_recorded_kernel_is_fixed_in_its_file_and_never_in_the_recording(tmp_path, files):
    source, folder = BEFORE.encode().hex(), str(tmp_path).encode().hex()
    log = f"start 0;\nsource 1 {source};\nbuild 3 1  {folder} 63 4096 1048576 63;\n"
    write(
        tmp_path,
        {**files, "log": log + "launch 0 3 6b 64 256  buffer:0,0,1024,1 buffer:1,0,1024,1 value:00010000;\n"},
    )
    recording = format_recording(
        fold(Log(str(tmp_path / "log")), str(tmp_path), set(files))._replace(root=".")
    )
    write(tmp_path, {"run.json": recording})
    result = fix(tmp_path, RULES, "--recording=run.json")
    assert (result.exit_code, "fixable" in result.stdout) == (int(not files), False), result.output
    assert (tmp_path / "run.json").read_text() == recording
    assert [(tmp_path / name).read_text() for name in files] == [AFTER] * len(files)
