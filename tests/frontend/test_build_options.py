import pytest

from clwglint.build import BuildOptions, parse_build_options, parse_version


def test_every_spelling():
    text = r'-DA -D B=2 -D "C(x)=x + 1" -U D -Iinc -I "C:\My Kernels" -include a.h -cl-std=CL2.0'
    assert parse_build_options(text + " -cl-mad-enable -w -cl-uniform-work-group-size") == BuildOptions(
        defines=("A", "B=2", "C(x)=x + 1"),
        undefines=("D",),
        include_dirs=("inc", r"C:\My Kernels"),
        includes=("a.h",),
        version=200,
        uniform_groups=True,
    )


def test_later_options_win():
    merged = parse_build_options("-DA -UB -Ia -cl-std=CL2.0").merged(parse_build_options("-UA -DB=1 -Ib"))
    assert merged == BuildOptions(defines=("B=1",), undefines=("A",), include_dirs=("a", "b"), version=200)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("-D", "needs a value"),
        ("-D=1", "name of a macro"),
        ('-I "a', "not closed"),
        ("-cl-std=CL9", "not a version"),
    ],
)
def test_malformed_options(text, message):
    with pytest.raises(ValueError, match=message):
        parse_build_options(text)


def test_versions():
    assert [parse_version(text) for text in ("CL1.2", "cl2.0", "3.0")] == [120, 200, 300]
