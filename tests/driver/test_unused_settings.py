"""Warnings about settings that have no effect."""

import pytest
from linting import invoke
from projects import CLEAN, write

PROJECT = {
    "a.cl": CLEAN,
    "fft/b.cl": "#ifdef FFT\nkernel void twiddle(global float *data, struct Shape shape) {}\n#endif\n",
}


@pytest.mark.parametrize("path", [".", "a.cl"])
@pytest.mark.parametrize(
    ("name", "text", "warning"),
    [
        (".clwglint.yaml", "kernels: {fil: {local-size: 8}}", "unknown kernel 'fil'; did you mean 'fill'?"),
        (".clwglint.yaml", "args: {shap.n: 1}", "unknown kernel argument 'shap'"),
        (".clwglint.yaml", "overrides: [{paths: [a.cl, ftt/]}]", "'ftt/' matches no file"),
        (".clwglint.yml", "", ".clwglint.yml was not read"),
        (".clwgilnt.yaml", "", ".clwgilnt.yaml was not read"),
    ],
)
def test_a_misspelt_name_is_pointed_out_but_not_refused(tmp_path, path, name, text, warning):
    result = invoke(path, "--fail-on=never", cwd=write(tmp_path, {**PROJECT, name: text}))
    assert result.exit_code == 0
    assert warning in result.stderr


def test_names_from_the_rest_of_the_project_are_no_noise(tmp_path):
    settings = "kernels: {twiddle: {args: {shape.n: 1}}, sum_int: {}}\noverrides: [{paths: fft/}]"
    pasted = "#define SUM(T) kernel void sum_##T(void) {}\nSUM(int)\n"
    write(tmp_path, {**PROJECT, ".clwglint.yaml": settings, "c.cl": pasted, ".clang-tidy.yaml": ""})
    assert [invoke(path, cwd=tmp_path).stderr for path in ("a.cl", ".")] == ["", ""]


def test_a_field_is_known_by_its_parameter(tmp_path):
    write(tmp_path, {"a.cl": "typedef struct { int dims[2]; } Info;\nkernel void k(Info info) {}\n"})
    assert invoke("a.cl", "--arg", "info.dims[0]=4", cwd=tmp_path).stderr == ""
    assert "did you mean 'info'?" in invoke("a.cl", "--arg", "inf.dims[0]=4", cwd=tmp_path).stderr
    assert invoke("a.cl", "--arg", "info..dims=4", cwd=tmp_path).exit_code == 2
    assert "did you mean 'info.dims'?" in invoke("a.cl", "--arg", "info.dism[0]=4", cwd=tmp_path).stderr
