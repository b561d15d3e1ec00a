"""The language server, through its protocol. Most tests share one server, each with a folder of its own."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from linting import COMMAND, invoke
from projects import CLEAN, FAULTY, FAULTY_IF_GUARD, with_plugin, write
from recorded_builds import recording_of

from benchmarks.editor_client import Editor

RACY = """\
__kernel __attribute__((reqd_work_group_size(64, 1, 1))) void flip(__global int *out)
{
    __local int tile[64];
    const int lid = get_local_id(0);
    tile[lid] = lid;
    out[get_global_id(0)] = tile[63 - lid];
}
"""
TILED = """\
__kernel void tiled(__global int *out)
{
    __local int tile[64];
    tile[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[0];
}
"""
HOST = """\
import pyopencl as cl
context = cl.create_some_context()
queue = cl.CommandQueue(context)
program = cl.Program(context, open("tiled.cl").read()).build()
out = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4096)
program.tiled(queue, (1024,), (%d,), out)
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    root = tmp_path_factory.mktemp("an editor's rööt")
    editor = Editor(root)
    yield editor
    assert editor.quit() == 0


@pytest.fixture
def editor(shared, tmp_path):
    (tmp_path / ".git").mkdir()  # makes it a project, outside the workspace
    yield shared
    for path in list(shared._versions):
        shared.close(path)


def check(editor, path, text, language="opencl"):
    editor.type(path, text, language)
    return editor.diagnostics(path)


def alarms(diagnostics):
    return [(d["range"]["start"]["line"] + 1, d.get("code")) for d in diagnostics if d["severity"] <= 2]


def actions(editor, path, diagnostic):
    params = {"range": diagnostic["range"], "context": {"diagnostics": [diagnostic]}}
    return editor.request("textDocument/codeAction", {"textDocument": {"uri": path.as_uri()}, **params})


def applied(action, path, text):
    def offset(at):
        return sum(len(line) + 1 for line in text.split("\n")[: at["line"]]) + at["character"]

    for edit in sorted(action["edit"]["changes"][path.as_uri()], key=lambda e: -offset(e["range"]["start"])):
        text = text[: offset(edit["range"]["start"])] + edit["newText"] + text[offset(edit["range"]["end"]) :]
    return text


def test_checks_the_unsaved_text_and_clears_on_closing(editor, tmp_path):
    path = write(tmp_path, {"k.cl": CLEAN}) / "k.cl"
    (found,) = check(editor, path, FAULTY)
    assert (found["code"], found["severity"], found["source"]) == ("barrier-divergence", 1, "clwglint")
    assert found["range"] == {"start": {"line": 3, "character": 8}, "end": {"line": 3, "character": 36}}
    assert "\nhelp: " in found["message"]
    assert {
        (r["location"]["uri"], r["location"]["range"]["start"]["line"]) for r in found["relatedInformation"]
    } == {(path.as_uri(), 2)}
    assert check(editor, path, CLEAN) == []
    assert check(editor, path, FAULTY)
    editor.close(path)
    assert editor.diagnostics(path) == []
    assert path.read_text() == CLEAN


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_columns_count_utf16_units(editor, tmp_path, newline):
    text = FAULTY.replace("        barrier", "\t/* 😀é\f\u2028 */ barrier").replace("\n", newline)
    (found,) = check(editor, tmp_path / "new.cl", text)
    assert found["range"]["start"] == {"line": 3, "character": 13}


def test_a_byte_order_mark_is_a_column(editor, tmp_path):
    text = FAULTY.replace("\n", " ")
    (found,) = check(editor, tmp_path / "k.cl", "\ufeff" + text)
    assert found["range"]["start"]["character"] == text.index("barrier") + 1


def test_follows_the_settings_and_survives_broken_ones(editor, tmp_path):
    path, settings = (
        write(tmp_path, {".clwglint.yaml": "explore: false\n"}) / "k.cl",
        tmp_path / ".clwglint.yaml",
    )
    assert alarms(check(editor, path, FAULTY_IF_GUARD)) == []
    settings.write_text("defines: [GUARD]\n")
    assert alarms(editor.diagnostics(path, alarms)) == [(6, "barrier-divergence")]
    settings.write_text("defines: [GUARD]\nselct: x\n")
    (failure,) = editor.diagnostics(path, lambda found: alarms(found) == [(1, None)])
    assert "not checked" in failure["message"] and "selct" in failure["message"]
    cause = failure["relatedInformation"][0]["location"]
    assert (cause["uri"], cause["range"]["start"]["line"]) == (settings.as_uri(), 1)
    settings.write_text("defines: [GUARD]\nexclude: [k.cl]\n")
    assert editor.diagnostics(path, lambda found: not found) == []


def test_follows_a_recording(editor, tmp_path):
    files = {"k.cl": CLEAN, "run.json": recording_of("k.cl"), ".clwglint.yaml": "recordings: [run.json]\n"}
    path = write(tmp_path, files) / "k.cl"
    assert alarms(check(editor, path, FAULTY_IF_GUARD)) == []
    write(tmp_path, {"run.json": recording_of("k.cl", "-DGUARD")})
    assert alarms(editor.diagnostics(path, alarms)) == [(6, "barrier-divergence")]
    write(tmp_path, {"run.json": "{"})
    assert "run.json" in editor.diagnostics(path, lambda found: (1, None) in alarms(found))[-1]["message"]


def test_leaves_out_what_the_baseline_records(editor, tmp_path):
    write(tmp_path, {"k.cl": FAULTY})
    invoke("--write-baseline", "old.json", cwd=tmp_path)
    write(tmp_path, {".clwglint.yaml": "baseline: old.json\n"})
    assert [rule for _, rule in alarms(check(editor, tmp_path / "k.cl", FAULTY + RACY))] == ["local-race"]


def test_follows_a_header_on_disk_and_in_the_editor(editor, tmp_path):
    text = '#include "sync.h"\n' + RACY.replace("    out[", "    SYNC;\n    out[")
    path, header = tmp_path / "k.cl", tmp_path / "sync.h"
    write(tmp_path, {"k.cl": text, "sync.h": "#define SYNC barrier(CLK_LOCAL_MEM_FENCE)\n"})
    assert check(editor, path, text) == []
    editor.type(header, "#define SYNC\n", "c")
    assert alarms(editor.diagnostics(path, alarms)) == [(6, "local-race")]
    editor.close(header)
    editor.diagnostics(path, lambda found: not found)
    header.write_text("#define SYNC ;\n")
    assert alarms(editor.diagnostics(path, alarms)) == [(6, "local-race")]


def test_a_fault_in_a_header_shows_there_and_in_its_includer(editor, tmp_path):
    header = "void meet(void)\n{\n    if (get_local_id(0) == 0)\n        barrier(CLK_LOCAL_MEM_FENCE);\n}\n"
    text = '#include "meet.h"\n' + CLEAN.replace("{", "{ meet();")
    write(tmp_path, {"k.cl": text, "meet.h": header})
    (found,) = check(editor, tmp_path / "k.cl", text)
    assert found["message"].startswith("meet.h:4: ")
    assert found["relatedInformation"][0]["location"]["uri"] == (tmp_path / "meet.h").as_uri()
    assert alarms(check(editor, tmp_path / "meet.h", header, "c")) == [(4, "barrier-divergence")]


def test_a_kernel_is_checked_under_its_hosts(editor, tmp_path):
    path, host = write(tmp_path, {"tiled.cl": TILED}) / "tiled.cl", tmp_path / "run.py"
    assert alarms(check(editor, path, TILED)) == []
    host.write_text(HOST % 128)
    assert "local size 128" in editor.diagnostics(path, alarms)[0]["message"]
    assert alarms(check(editor, host, HOST % 128, "python"))[0][0] == 6
    editor.type(host, HOST % 64)
    editor.diagnostics(path, lambda found: not alarms(found))
    editor.type(path, TILED.replace("[64]", "[32]"))
    assert alarms(editor.diagnostics(path, alarms))


@pytest.mark.parametrize(
    ("name", "text"), [("main.c", "int main(void) { }\n"), ("notes.md", "# kernel void {")]
)
def test_other_files_are_left_alone(editor, tmp_path, name, text):
    assert check(editor, tmp_path / name, text, "plaintext") == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_quick_fix_cures_the_finding(editor, tmp_path, newline):
    path, text = tmp_path / "k.cl", RACY.replace("\n", newline)
    fix, _ = actions(editor, path, check(editor, path, text)[0])
    assert (fix["kind"], fix["isPreferred"]) == ("quickfix", True)
    fixed = applied(fix, path, text)
    assert fixed == text.replace("    out[", f"    barrier(CLK_LOCAL_MEM_FENCE);{newline}    out[")
    assert check(editor, path, fixed) == []


_STRINGS = "".join(f'    "{line}\\n"\n' for line in FAULTY.splitlines())
_EMBEDDING = {
    "k.cl": FAULTY,
    "triple.py": f'import pyopencl as cl\ncl.Program(context, """\n{FAULTY}""").build()\n',
    "pieces.py": f"import pyopencl as cl\ncl.Program(context,\n{_STRINGS}).build()\n",
    "pieces.c": f"#include <CL/cl.h>\nconst char *source =\n{_STRINGS};\n",
    "continued.cl": FAULTY.replace("== 0)", "== 0) \\"),
}


@pytest.mark.parametrize("name", _EMBEDDING)
def test_the_suppression_hides_the_finding(editor, tmp_path, name):
    path, text = tmp_path / name, _EMBEDDING[name]
    action = actions(editor, path, check(editor, path, text, "any")[0])[-1]
    assert action["title"] == "Suppress barrier-divergence on this line"
    assert check(editor, path, applied(action, path, text)) == []


def test_hover_gives_the_page_of_the_rule(editor, tmp_path):
    path = tmp_path / "k.cl"
    check(editor, path, FAULTY + "// clwglint: ignore[local-race]\n")

    def hover(line, character):
        at = {"textDocument": {"uri": path.as_uri()}, "position": {"line": line, "character": character}}
        return editor.request("textDocument/hover", at)

    assert hover(3, 10)["contents"]["value"].startswith("# barrier-divergence")
    assert "# local-race" in hover(6, 22)["contents"]["value"]
    assert hover(4, 5) is None
    assert hover(99, 0) is None


def test_half_typed_code_is_answered(editor, tmp_path):
    path = tmp_path / "k.cl"
    for end in range(0, len(RACY), 23):
        assert not any("internal error" in found["message"] for found in check(editor, path, RACY[:end]))
    assert "NUL" in check(editor, path, "\0")[0]["message"]
    assert alarms(check(editor, path, "// \ud800\n" + RACY)) == [(6, "local-race")]


def test_a_huge_file_is_refused(editor, tmp_path):
    (found,) = check(editor, tmp_path / "k.cl", CLEAN + " " * (9 << 20))
    assert found["severity"] == 1 and "8 MiB" in found["message"]


def test_text_without_a_file_is_checked(editor):
    item = {"uri": "untitled:Untitled-1", "languageId": "opencl", "version": 1, "text": FAULTY}
    editor.notify("textDocument/didOpen", {"textDocument": item})
    found = editor._await(lambda message: message.get("params", {}).get("uri") == item["uri"])
    editor.notify("textDocument/didClose", {"textDocument": {"uri": item["uri"]}})
    assert alarms(found["params"]["diagnostics"]) == [(4, "barrier-divergence")]


_UNRULY = """
import os, pathlib, time
print("loaded")
class Unruly(Rule):
    name = "unruly"
    def check_kernel(self, kernel):
        print("checking")
        if kernel.function.name == "dies":
            os._exit(3)
        if kernel.function.name == "hangs":
            with open("begun", "w"):  # a pipe, by which the test knows
                pass
            time.sleep(600)
        return ()
"""


def test_stale_work_is_dropped_and_a_dying_check_is_reported(tmp_path):
    env = with_plugin(tmp_path / "site", _UNRULY)
    root = write(tmp_path / "project", {"numpy.py": "raise SystemExit('the project was imported')"})
    os.mkfifo(root / "begun")
    editor, path = Editor(root, {"general": {"positionEncodings": ["utf-8"]}}, env), root / "k.cl"
    editor.type(path, CLEAN.replace("fill", "hangs"))
    (root / "begun").read_text()
    (found,) = check(editor, path, FAULTY.replace("        barrier", "/*😀*/barrier"))
    assert len(editor.published) == 1
    assert (editor.capabilities["positionEncoding"], found["range"]["start"]["character"]) == ("utf-8", 8)
    assert "not checked" in check(editor, path, CLEAN.replace("fill", "dies"))[0]["message"]
    assert check(editor, path, CLEAN) == []
    assert editor.quit() == 0


_SLOW_HOSTS = """
import time
class SlowHosts(Rule):
    name = "slow-hosts"
    def check_host(self, host):
        end = time.process_time() + 0.3
        while time.process_time() < end:
            pass
        return ()
"""


def test_a_kernel_with_slow_hosts_is_answered_alone_first(tmp_path):
    root = write(tmp_path / "project", {"tiled.cl": TILED, "run.py": HOST % 128})
    editor, path = Editor(root, env=with_plugin(tmp_path / "site", _SLOW_HOSTS)), root / "tiled.cl"
    under_the_host = alarms(check(editor, path, TILED))
    alone = alarms(check(editor, path, TILED + FAULTY))
    assert under_the_host and alone == [(11, "barrier-divergence")]
    assert alarms(editor.diagnostics(path)) == under_the_host + alone
    assert editor.quit() == 0


def test_no_other_command_imports_pygls(tmp_path):
    write(tmp_path, {"k.cl": CLEAN})
    code = "import sys\nfrom clwglint.cli.root import clwglint as c\n"
    code += "c(['--help'], standalone_mode=False)\nsys.exit('pygls' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


_NEOVIM_SCRIPT = """
local command = { %s, "language-server", "--stdio" }
local client = vim.lsp.start_client({ cmd = command, root_dir = vim.fn.getcwd() })
vim.lsp.buf_attach_client(0, client)
local function await(count)
  assert(vim.wait(100000, function() return #vim.diagnostic.get(0) == count end))
end
await(1)
local found = vim.diagnostic.get(0)[1]
local at = { line = found.lnum, character = 0 }
local params = { textDocument = { uri = vim.uri_from_bufnr(0) }, range = { start = at, ["end"] = at } }
params.context = { diagnostics = {} }
local fix = vim.lsp.buf_request_sync(0, "textDocument/codeAction", params, 100000)[client].result[1]
vim.lsp.util.apply_workspace_edit(fix.edit, "utf-16")
await(0)
vim.cmd("write")
io.stdout:write(found.code, " ", found.lnum, " ", found.col)
"""


@pytest.mark.skipif(not shutil.which("nvim"), reason="Neovim is not installed")
def test_neovim_shows_a_finding_and_applies_its_fix(tmp_path):
    text = RACY.replace("    tile[lid] =", "    /*😀*/ tile[lid] =")
    write(tmp_path, {"k.cl": text, "session.lua": _NEOVIM_SCRIPT % json.dumps(COMMAND)})
    homes = {f"XDG_{kind}_HOME": str(tmp_path / "home") for kind in ("CACHE", "DATA", "STATE")}
    command = ["nvim", "--clean", "--headless", "-n", "k.cl", "-c", "luafile session.lua", "-c", "qall!"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | homes, capture_output=True, text=True, timeout=240
    )
    assert done.stdout == "local-race 4 13", done.stderr  # Neovim counts bytes
    assert "barrier(CLK_LOCAL_MEM_FENCE);" in (tmp_path / "k.cl").read_text()
