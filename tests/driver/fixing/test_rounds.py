"""--fix and --diff: what they print and return, and what they keep of a file."""

import json
import os
import subprocess

import pytest
from linting import invoke, run
from patches import BARRIER, MENDED, RACY, fix
from projects import CLEAN, with_plugin, write

from clwglint.driver.fixing import offers, rounds

SIZE = "--local-size=64"
UNFIXABLE = RACY.replace("t[l] = l", "t[0] = l").replace("63 - l", "0").replace(" k(", " other(")


def check(folder, *args, **options):
    return invoke("check", SIZE, *args, cwd=folder, **options)


def test_exit_code_is_that_of_what_is_left(tmp_path):
    write(tmp_path, {"a.cl": RACY, "b.cl": RACY + UNFIXABLE})
    result = fix(tmp_path, SIZE, "a.cl")
    assert (result.exit_code, result.stdout.splitlines()[0]) == (0, "Fixes: 1 fixed.")
    result = fix(tmp_path, SIZE, "b.cl")
    assert result.exit_code == 1 and "b.cl:11:" in result.stdout  # the line as it is now
    assert (tmp_path / "b.cl").read_text() == MENDED + UNFIXABLE


def test_diff_writes_nothing_and_applies(tmp_path):
    data = RACY.replace("\n", " // \xe9\r\n").rstrip().encode("latin-1")
    write(tmp_path, {"my k.cl": data, "b.cl": UNFIXABLE})
    result = check(tmp_path, "--diff")
    assert result.exit_code == 1 and "Would fix 1 finding" in result.stderr
    assert (tmp_path / "my k.cl").read_bytes() == data
    subprocess.run(["git", "apply", "-p0"], input=result.stdout_bytes, cwd=tmp_path, check=True)
    assert (tmp_path / "my k.cl").read_bytes() == data.replace(b"  out", f"  {BARRIER}\r\n  out".encode())
    result = check(tmp_path, "--diff")
    assert (result.exit_code, result.stdout) == (0, "")


def test_standard_input_is_fixed_onto_standard_output(tmp_path):
    write(tmp_path, {"k.cl": RACY, ".clwglint.yaml": "exclude: [skipped.cl]"})
    result = fix(tmp_path, SIZE, "-", "--stdin-filename=k.cl", stdin=RACY + UNFIXABLE)
    assert (result.exit_code, result.stdout) == (1, MENDED + UNFIXABLE) and "local-race" in result.stderr
    assert (tmp_path / "k.cl").read_text() == RACY
    assert fix(tmp_path, SIZE, "-", stdin=RACY).stdout == MENDED
    assert fix(tmp_path, SIZE, "-", "--stdin-filename=skipped.cl", stdin=RACY).stdout == RACY


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("  ", "\t").encode(),
        lambda text: (
            text.replace("\n", " ").replace("   ", " ").encode().replace(b"t[l]", b"/*\xe2\x82 \xff*/t[l]")
        ),
        lambda text: (
            text.replace("\n", " ").replace("   ", " ").replace("t[l]", "/*é😀*/t[l]").encode("utf-8-sig")
        ),
    ],
)
def test_every_other_byte_is_kept(tmp_path, saved):
    write(tmp_path, {"k.cl": saved(RACY)})
    assert fix(tmp_path, SIZE).exit_code == 0
    assert (tmp_path / "k.cl").read_bytes() == saved(MENDED)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_and_mode_are_kept(tmp_path, link):
    write(tmp_path, {"real.txt": RACY})
    (tmp_path / "real.txt").chmod(0o751)
    link(tmp_path / "real.txt", tmp_path / "k.cl")
    assert fix(tmp_path, SIZE, "k.cl").exit_code == 0
    assert (tmp_path / "k.cl").samefile(tmp_path / "real.txt") and (tmp_path / "k.cl").read_text() == MENDED
    assert (tmp_path / "k.cl").stat().st_mode & 0o777 == 0o751
    assert sorted(os.listdir(tmp_path)) == ["k.cl", "real.txt"]


def test_a_read_only_file_is_named_and_the_others_are_fixed(tmp_path):
    write(tmp_path, {"a.cl": RACY, "b.cl": RACY})
    (tmp_path / "a.cl").chmod(0o444)
    result = fix(tmp_path, SIZE)
    assert result.exit_code == 2 and "did not fix a.cl: it is read-only" in result.stderr
    assert [(tmp_path / name).read_text() for name in ("a.cl", "b.cl")] == [RACY, MENDED]


def test_a_file_that_changes_during_the_run_is_left(tmp_path, monkeypatch):
    write(tmp_path, {"k.cl": RACY})
    save = rounds.save

    def save_late(*arguments):
        write(tmp_path, {"k.cl": RACY + CLEAN})
        save(*arguments)

    monkeypatch.setattr(rounds, "save", save_late)
    result = fix(tmp_path, SIZE)
    assert result.exit_code == 2 and "it changed during the run" in result.stderr
    assert "local-race" in result.stdout and "1 fixed" not in result.stdout
    assert (tmp_path / "k.cl").read_text() == RACY + CLEAN


HELPER = f"""\
int turn(__local int *t, int l) {{
  {BARRIER}
  t[l] = l;
  return t[63 - l];
}}
"""
USER = '#include "lib/turn.h"\n' + RACY.replace("  t[l] = l;\n", "").replace("t[63 - l]", "turn(t, l)")


def test_a_header_is_fixed_once_for_all_its_users(tmp_path):
    write(tmp_path, {"lib/turn.h": HELPER, "a.cl": USER, "b.cl": USER})
    assert fix(tmp_path, SIZE).exit_code == 0
    assert (tmp_path / "lib/turn.h").read_text() == HELPER.replace("  return", f"  {BARRIER}\n  return")


def test_a_header_that_another_file_calls_from_a_branch_is_left(tmp_path):
    helper = HELPER.replace(f"  {BARRIER}\n", "").replace("63 - l", "l ? l - 1 : 0")
    other = USER.replace("  out[g]", "  if (l == 0) out[g]")
    write(tmp_path, {"lib/turn.h": helper, "a.cl": USER, "b.cl": other})
    assert "1 fixable with --fix --unsafe-fixes" in fix(tmp_path, SIZE, "a.cl").stdout
    result = fix(tmp_path, SIZE, "--unsafe-fixes")
    assert result.exit_code == 1 and "fixable" not in result.stdout
    assert (tmp_path / "lib/turn.h").read_text() == helper


def test_an_excluded_header_is_left(tmp_path):
    write(tmp_path, {"lib/turn.h": HELPER, "a.cl": USER, ".clwglint.yaml": "exclude: [lib/]"})
    fix(tmp_path, SIZE, "--unsafe-fixes")
    assert (tmp_path / "lib/turn.h").read_text() == HELPER


def test_what_the_user_has_accepted_is_left(tmp_path):
    suppressed = RACY.replace("t[l] = l;", "t[l] = l; // clwglint: ignore[local-race]")
    write(tmp_path, {"a.cl": RACY, "b.cl": suppressed})
    check(tmp_path, "--write-baseline=old.json")
    assert fix(tmp_path, SIZE, "--baseline=old.json").exit_code == 0
    assert [(tmp_path / name).read_text() for name in ("a.cl", "b.cl")] == [RACY, suppressed]


def test_each_format_shows_the_fix_from_the_cache_too(tmp_path):
    write(tmp_path, {"k.cl": RACY.replace("\n", "\r\n")})
    text = check(tmp_path).stdout
    assert "= fix: add barrier(CLK_LOCAL_MEM_FENCE), at line 5" in text and "1 fixable with --fix." in text
    shown = json.loads(check(tmp_path, "--format=json").stdout)["findings"][0]["fix"]
    (edit,) = shown["edits"]
    assert (shown["applicability"], edit["text"], edit["location"]["line"]) == ("safe", f"  {BARRIER}\r\n", 5)
    (shown,) = json.loads(check(tmp_path, "--format=sarif").stdout)["runs"][0]["results"][0]["fixes"]
    region = {"startLine": 5, "startColumn": 1, "endLine": 5, "endColumn": 1}
    assert shown["artifactChanges"][0]["replacements"] == [
        {"deletedRegion": region, "insertedContent": {"text": edit["text"]}}
    ]
    assert check(tmp_path, "--fix").exit_code == check(tmp_path).exit_code == 0


def test_many_kernels_share_one_trial_and_a_clean_file_needs_none(tmp_path, monkeypatch):
    checked, check_file = [], offers.check_file
    monkeypatch.setattr(
        offers, "check_file", lambda *given: checked.append(given[2].path) or check_file(*given)
    )
    kernels = [RACY.replace(" k(", f" k{number}(") for number in range(20)]
    write(tmp_path, {"many.cl": "".join(kernels), "clean.cl": MENDED})
    assert "Fixes: 20 fixed." in fix(tmp_path, SIZE, "many.cl", "clean.cl").stdout
    assert checked == ["many.cl"]


def test_a_rule_of_another_package_offers_a_fix(tmp_path):
    environment = with_plugin(
        tmp_path / "site",
        """
        from clwglint.plugin import replace_code

        class NoNative(Rule):
            name = "no-native"

            def check_kernel(self, kernel):
                for call in kernel.builtin_calls:
                    if call.builtin.name == "native_sqrt":
                        tries = ("sqrt((", "native_sqrt(2.0f)", call.span.text.removeprefix("native_"))
                        changes = (replace_code(call.span, code) for code in tries)
                        fixes = [self.fix("use sqrt", change, is_safe=True) for change in changes]
                        yield self.finding("this is imprecise", call.span.at(), fixes=fixes)
        """,
    )
    text = CLEAN.replace("= 1", "= native_sqrt(4.0f)")
    write(tmp_path, {"k.cl": text})
    assert run("check", "--fix", "k.cl", cwd=tmp_path, env=environment).returncode == 0
    assert (tmp_path / "k.cl").read_text() == text.replace("native_", "")
