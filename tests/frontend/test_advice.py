"""What the rules tell the user to pass."""

from linting import lint


def advice(folder, text, rule):
    (folder / ".git").mkdir(exist_ok=True)
    (folder / "t.cl").write_text(text)
    return [finding["help"] for finding in lint(f"--select={rule}", "--no-explore", "t.cl", cwd=folder)]


def test_the_folder_of_a_missing_header_is_named(tmp_path):
    (tmp_path / "my include").mkdir()
    (tmp_path / "my include/size.h").touch()
    text = '#include "size.h"\nkernel void k(int n) { n = SIZE 1; n = ; }'
    assert advice(tmp_path, text, "missing-definition") == [
        """pass -I 'my include', which holds size.h, or set `include-dirs: ["my include"]`"""
    ]
    with_macro, plain = advice(tmp_path, text, "parse-error")
    assert "-I 'my include'" in with_macro and "fix the syntax" in plain


def test_undefined_macros_are_named(tmp_path):
    text = "#ifndef WIDTH\n#error\n#endif\nkernel void k(global T *a) { a[0] = a[1] OP a[2]; f(a[0] END; }"
    assert "-D WIDTH=... -D T=... -D OP=..." in advice(tmp_path, text, "missing-definition")[0]
    assert "-D END=..." in advice(tmp_path, text, "parse-error")[0]


def test_a_flood_of_parse_errors_is_cut_short(tmp_path):
    assert len(advice(tmp_path, "kernel void k(int n) {" + "n = ;\n" * 50 + "}", "parse-error")) == 5
