"""Folds made-up logs into recordings, and checks those, before and after the project changes."""

import json
import re
import struct

import pytest
from linting import invoke, lint

from clwglint.recording.file import format_recording
from clwglint.recording.fold import fold
from clwglint.recording.log import Log

BARRIER = "    barrier(CLK_LOCAL_MEM_FENCE);\n"
KERNEL = f"""\
__kernel void shift(__global float *in, __global float *out, int n, float scale)
{{
    __local float tile[64];
    const int lid = get_local_id(0), gid = get_global_id(0);
    tile[lid] = gid < n ? in[gid] : 0;
{BARRIER}\
    if (gid < n)
        out[gid] = scale * tile[(lid + 1) % 64];
}}
"""
RACY = KERNEL.replace(BARRIER, "")
ARGUMENTS = f"buffer:0,0,1024,1 buffer:1,0,1024,1 value:{struct.pack('i', 200).hex()} value:0000403f"


def record(root, text=KERNEL, options="", sizes="64 256", arguments=ARGUMENTS, ending=""):
    """Write run.json, as if a host had built this text in `root` and launched it once."""

    def digits(*strings):
        return " ".join(string.encode().hex() for string in strings)

    log = root.parent / f"{root.name}.log"
    log.write_text(
        f"start 0;\nsource 1 {digits(text)};\n"
        f"build 3 1 {digits(options, str(root), 'cpu')} 4096 1048576 {digits('cl_khr_fp64')};\n"
        f"launch 0 3 {digits('shift')} {sizes}  {arguments};\n{ending}"
    )
    files = {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()} - {"run.json"}
    recording = format_recording(fold(Log(str(log)), str(root), files)._replace(root="."))
    (root / "run.json").write_text(recording)
    return recording


def alarms(root, *args):
    """Each as its level, rule, file and line of code."""
    found = [f for f in lint(*(args or ("--recording", "run.json", ".")), cwd=root) if f["level"] != "note"]
    return [(f["level"], f["rule"], *place(root, f["location"])) for f in found]


def place(root, at):
    return at["path"], (root / at["path"]).read_text().split("\n")[at["line"] - 1]


def failure(root):
    result = invoke("--no-cache", "--recording", "run.json", ".", cwd=root)
    assert result.exit_code == 2
    return result.stderr


def quoted(text, before="", after=""):
    return "".join(f'{before}"{line}\\n"{after}\n' for line in text.splitlines())


# The name of a file, and how it holds a kernel.
HOLDERS = {
    "whole.cl": lambda text: text,
    "crlf.cl": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "stripped.cl": lambda text: "/* A\n licence. */\n" + text.replace(";\n", ";  // \u22ee.\n\n"),
    "template.cl.mako": lambda text: text.replace("float", "${real}"),
    "triple.py": lambda text: f'import pyopencl\nNAME = "other"\nSOURCE = """\n{text}"""\nprint("done")\n',
    "format.py": lambda text: "S = f'''" + text.replace("{", "{{").replace("}", "}}") + "'''\n",
    "quoted.c": lambda text: f'const char *source =\n{quoted(text)};\nint main() {{ puts("done"); }}\n',
    "appended.cpp": lambda text: f"void make(std::string &s) {{\n{quoted(text, 's.append(', ');')}}}\n",
    "raw.cpp": lambda text: f'auto source = R"cl(\n{text})cl";\n',
    "macro.cpp": lambda text: f"#define TEXT(...) #__VA_ARGS__\nauto source = TEXT(\n{text});\n",
}


@pytest.mark.parametrize("name", HOLDERS)
def test_a_finding_points_to_where_the_code_was_written(tmp_path, name):
    (tmp_path / name).write_text(HOLDERS[name](RACY))
    record(tmp_path, " ".join(RACY.split()) if name == "macro.cpp" else RACY)
    ((level, rule, path, code),) = alarms(tmp_path)
    assert (level, rule, path) == ("error", "local-race", name) and "tile[" in code


@pytest.mark.parametrize("name", HOLDERS)
def test_a_barrier_deleted_after_recording_is_missed(tmp_path, name):
    (tmp_path / name).write_text(HOLDERS[name](KERNEL))
    record(tmp_path)
    assert alarms(tmp_path) == []
    (tmp_path / name).write_text("\n\n" + HOLDERS[name](RACY).lstrip("\ufeff"))
    ((level, rule, path, code),) = alarms(tmp_path)
    assert (level, rule, path) == ("error", "local-race", name) and "tile[" in code


@pytest.mark.parametrize("name", HOLDERS)
def test_a_barrier_added_after_recording_cures_the_race(tmp_path, name):
    (tmp_path / name).write_text(HOLDERS[name](RACY))
    record(tmp_path, RACY)
    (tmp_path / name).write_text(HOLDERS[name](KERNEL))
    assert alarms(tmp_path) == []


def test_a_template_whose_names_the_host_gives_a_prefix(tmp_path):
    (host := tmp_path / "main.py").write_text(HOLDERS["triple.py"](RACY))
    record(tmp_path, re.sub(r"\b(tile|lid|gid)\b", r"own_\1", RACY))
    assert [each[:3] for each in alarms(tmp_path)] == [("error", "local-race", "main.py")]
    host.write_text(HOLDERS["triple.py"](KERNEL))
    assert alarms(tmp_path) == []
    host.write_text(HOLDERS["triple.py"](KERNEL.replace(BARRIER, "    tile[lid] += 1;\n")))
    assert "only the host program can tell" in failure(tmp_path)


def test_a_recording_answers_the_advice_to_record(tmp_path):
    body = KERNEL.partition("{\n")[2]
    (tmp_path / "main.py").write_text(
        'import pyopencl\nemit("__kernel void shift(__global")\n'
        f'emit(parameters())\nfinish("""\n{{\n{body}""")\n'
    )
    assert any("clwglint record" in finding["help"] for finding in lint(".", cwd=tmp_path))
    record(tmp_path)
    assert alarms(tmp_path) == []


def test_a_buffer_that_is_too_small_or_given_twice(tmp_path):
    record(tmp_path, arguments=ARGUMENTS.replace("buffer:0,0,1024", "buffer:0,0,400"))
    assert [(level, "in[gid]" in code) for level, *_, code in alarms(tmp_path)] == [("error", True)]
    text = KERNEL.replace("in[gid]", "in[(gid + 64) % n]")
    record(tmp_path, text)
    assert alarms(tmp_path) == []
    record(tmp_path, text, arguments=ARGUMENTS.replace("buffer:1,", "buffer:0,"))
    assert [each[:2] for each in alarms(tmp_path)] == [("error", "cross-group-race")]


def test_edits_of_comments_and_of_the_host_leave_a_recording_good(tmp_path):
    host = tmp_path / "main.py"
    host.write_text(HOLDERS["triple.py"](KERNEL))
    record(tmp_path)
    host.write_text(host.read_text().replace("done", "over").replace("0;\n", "0; // Pad.\n") + "x = 'new'\n")
    assert alarms(tmp_path) == []


def test_a_suppression_added_to_a_template_counts(tmp_path):
    host = tmp_path / "main.py"
    host.write_text(HOLDERS["triple.py"](RACY.replace("float", "${real}")))
    record(tmp_path, RACY)
    host.write_text(host.read_text().replace("{\n", "{ // clwglint: ignore-kernel[local-race] known\n"))
    assert alarms(tmp_path) == []


@pytest.mark.parametrize(
    ("name", "old", "new", "reason"),
    [
        ("whole.cl", "int n,", "long n,", "parameters of kernel shift have changed"),
        ("whole.cl", "*in, __global float *out", "*out, __global float *in", "parameters of kernel shift"),
        ("whole.cl", "shift", "rotate", "kernel shift is no longer in its source"),
        ("template.cl.mako", "[64]", "[${size}]", "the edit near template.cl.mako:3"),
        ("template.cl.mako", "${real} tile", "${wide} tile", "the edit near template.cl.mako:3"),
        ("template.cl.mako", BARRIER, f"% if safe:\n{BARRIER}% endif\n", "only the host program can tell"),
        ("triple.py", KERNEL, "", "no longer has the kernel code"),
    ],
)
def test_an_edit_that_cannot_be_followed_asks_for_a_new_recording(tmp_path, name, old, new, reason):
    file = tmp_path / name
    file.write_text(HOLDERS[name](KERNEL))
    record(tmp_path)
    file.write_text(file.read_text().replace(old, new))
    assert reason in (said := failure(tmp_path)) and "record it again" in said


def test_a_renamed_parameter_keeps_its_value_and_a_deleted_file_is_named(tmp_path):
    (tmp_path / "k.cl").write_text(KERNEL)
    record(tmp_path)
    (tmp_path / "k.cl").write_text(KERNEL.replace(" n", " count"))
    assert alarms(tmp_path) == []
    (tmp_path / "k.cl").unlink()
    assert "cannot read k.cl" in failure(tmp_path)


def test_code_that_no_file_has_is_shown_in_the_recording(tmp_path):
    (tmp_path / "like.cl").write_text(
        "__kernel void fill(__global float *in, __global float *out, int n) { out[get_global_id(0)] = n; }"
        + "".join(f"\nint add{each}(int a) {{ return a + {each}; }}" for each in range(5))
    )
    assert "like.cl" not in record(tmp_path, RACY)
    ((level, _, path, code),) = alarms(tmp_path)
    assert (level, path) == ("error", "run.json") and "tile[" in code


def test_headers_outside_the_project_travel_and_those_inside_are_read_again(tmp_path):
    root, library = tmp_path / "my project", tmp_path / "a library"
    for folder in root / "include", library / "sub":
        folder.mkdir(parents=True)
    (library / "types.h").write_text('#include "sub/real.h"\n')
    (library / "sub/real.h").write_text("typedef float real;\n")
    (root / "include/sync.h").write_text("#define SYNC barrier(CLK_LOCAL_MEM_FENCE)\n")
    text = f'#include <types.h>\n#include "{root}/include/sync.h"\n' + KERNEL.replace(BARRIER, "SYNC;\n")
    assert str(tmp_path) not in record(root, text.replace("float", "real"), f'-I "{library}" -DAT="{root}/x"')
    library.rename(tmp_path / "gone")
    root = root.rename(tmp_path / "moved")
    assert lint("--recording", "run.json", "--select=missing-definition,local-race", ".", cwd=root) == []
    (root / "include/sync.h").write_text("#define SYNC\n")
    assert [each[:2] for each in alarms(root)] == [("error", "local-race")]


def test_only_numbers_that_steer_are_kept(tmp_path):
    text = "typedef struct { int n; int key; } S;\n" + KERNEL.replace("int n", "S s").replace("< n", "< s.n")
    arguments = ARGUMENTS.replace("c8000000", struct.pack("ii", 200, 31337).hex())
    (launch,) = json.loads(record(tmp_path, text, arguments=arguments))["programs"][0]["kernels"]["shift"][
        "launches"
    ]
    assert [each.get("value") for each in launch["arguments"]] == [None, None, {".n": 200}, None]


def test_a_race_that_the_tiny_input_hides_is_still_found(tmp_path):
    text = RACY.replace("    tile[lid] = gid < n ? in[gid] : 0;", "    if (gid < n) tile[lid] = in[gid];")
    text = text.replace("(lid + 1) % 64", "0")
    record(tmp_path, text, sizes="64 64", arguments=ARGUMENTS.replace("c8", "01"))
    assert [each[:2] for each in alarms(tmp_path)] == [("warning", "local-race")]


def test_sizes_are_held_against_the_recorded_device_unless_another_is_named(tmp_path):
    record(tmp_path, KERNEL.replace("64", "4096"), sizes="4096 4096")
    assert alarms(tmp_path) == []
    found = alarms(tmp_path, "--recording", "run.json", "--device", "nvidia-h100", ".")
    assert [each[:2] for each in found] == [("error", "illegal-group-size")]


def test_the_extensions_are_those_of_the_recorded_device(tmp_path):
    record(
        tmp_path,
        KERNEL.replace(BARRIER, f"#if defined cl_khr_fp64 && !defined cl_khr_fp16\n{BARRIER}#endif\n"),
    )
    assert alarms(tmp_path) == []


def test_the_settings_name_a_recording_and_a_run_on_one_file_checks_its_builds(tmp_path):
    (tmp_path / "k.cl").write_text(RACY)
    (tmp_path / "other.cl").write_text("__kernel void other(void) {}\n")
    record(tmp_path, RACY)
    (tmp_path / ".clwglint.yaml").write_text("recordings: [run.json]\n")
    assert (
        [each[0] for each in alarms(tmp_path, ".")]
        == [each[0] for each in alarms(tmp_path, "k.cl")]
        == ["error"]
    )
    assert alarms(tmp_path, "other.cl") == []


def test_the_cache_sees_an_edit_of_a_recorded_file(tmp_path):
    (tmp_path / "k.cl").write_text(KERNEL)
    record(tmp_path)
    assert [invoke("--recording", "run.json", ".", cwd=tmp_path).exit_code for _ in range(2)] == [0, 0]
    (tmp_path / "k.cl").write_text(RACY)
    assert "error[local-race]" in invoke("--recording", "run.json", ".", cwd=tmp_path).stdout


def test_a_recording_that_was_moved_finds_the_files_from_the_working_folder(tmp_path):
    (root := tmp_path / "project").mkdir()
    (root / "k.cl").write_text(RACY)
    record(root, RACY)
    (root / "run.json").rename(tmp_path / "run.json")
    assert [each[:3] for each in alarms(root, "--recording", "../run.json")] == [
        ("error", "local-race", "k.cl")
    ]


def test_fixes_go_into_the_project_and_never_into_the_recording(tmp_path):
    recording = record(tmp_path, RACY)
    invoke("--fix", "--unsafe-fixes", "--recording", "run.json", ".", cwd=tmp_path)
    assert (tmp_path / "run.json").read_text() == recording
    (tmp_path / "k.cl").write_text(RACY.replace("float", "real"))
    record(tmp_path, "typedef float real;\n" + RACY.replace("float", "real"))
    invoke("--fix", "--recording", "run.json", ".", cwd=tmp_path)
    assert "barrier" in (tmp_path / "k.cl").read_text()


def test_a_torn_line_of_the_log_is_dropped(tmp_path):
    assert record(tmp_path, ending="launch 0 3 7368696674 32 2") == record(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"version": 1', '"version": 2', "reads version 1 of recordings, not 2"),
        ("clwglint-recording", "other", "it is not a recording"),
        ('"sources"', '<<<<<<< "sources"', "damaged"),
        ('"sources": {', '"sources": {}, "x": {', "damaged (it lacks"),
        ("[64]", "[-64]", "`local-size` is out of range"),
        ("[64]", "[64, 1]", "dimensions"),
        ("[256]", '"256"', "`global-size` is not a list"),
        ('"value": 200', '"value": NaN', "not a number"),
        ('"kind": "buffer"', '"kind": "bufer"', "bufer"),
        ("tile[64]", "tile\\u0000", "NUL"),
        ('"root": "."', '"root": "\\ud800"', "half of a surrogate pair"),
        ('"kernels": {', '"kernels": {"\\u0000": 1, ', "NUL"),
        ('"options": []', '"options": ' + "[" * 5000, "damaged"),
        ('"options": []', '"options": ["-cl-std=CLC++"]', "not a version of OpenCL C"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_recording_gets_a_clear_error(tmp_path, old, new, reason):
    (tmp_path / "run.json").write_text(record(tmp_path).replace(old, new))
    assert reason in (said := failure(tmp_path)) and "internal error" not in said


def test_a_path_named_record_is_still_checked(tmp_path):
    (tmp_path / "record").mkdir()
    (tmp_path / "record/k.cl").write_text(RACY)
    assert "local-race" in invoke("record", "--format", "concise", cwd=tmp_path).stdout
