"""The command as a process: workers, plug-ins that misbehave, terminals, pipes and signals."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from linting import COMMAND, run
from projects import CLEAN, FAULTY, ONE_RULE, places, with_plugin, write


def on_terminal(*args, cwd, env=os.environ):
    """All that the command writes to a terminal."""
    ours, theirs = pty.openpty()
    environment = {**env, "TERM": "xterm", "NO_COLOR": ""}
    with subprocess.Popen([COMMAND, *args], cwd=cwd, env=environment, stdout=theirs, stderr=theirs):
        os.close(theirs)
        output = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return output.decode()


def kernel_rule(folder, statement):
    code = f"""
        import os, time
        class Extra(Rule):
            name = "extra"
            def check_kernel(self, kernel):
                if kernel.function.name == "fill":
                    {statement}
                return ()
    """
    return with_plugin(folder / "site-packages", code)


def test_the_number_of_jobs_changes_no_output(tmp_path):
    write(tmp_path, {f"k{number}.cl": "\n" * (number * 7 % 5) + FAULTY for number in range(7)})
    one, three = (run(".", "--no-cache", "--format=json", "--jobs", jobs, cwd=tmp_path) for jobs in (1, 3))
    assert one.stdout == three.stdout
    assert one.stdout.count('"rule": "barrier-divergence"') == 7


def test_a_worker_that_dies_costs_only_its_file(tmp_path):
    write(tmp_path, {"a.cl": FAULTY, "b.cl": CLEAN * 9, "c.cl": CLEAN * 8, "d.cl": FAULTY})
    environment = kernel_rule(tmp_path, "os.kill(os.getpid(), 9)")
    result = run(".", "--jobs=2", *ONE_RULE, "--select=extra", cwd=tmp_path, env=environment)
    assert (result.returncode, places(result)) == (2, ["a.cl:4", "d.cl:4"])
    assert "b.cl was not checked: its worker process died (signal 9" in result.stderr
    assert "c.cl was not checked" in result.stderr


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("yield self.finding('x', kernel.function.span)", "TypeError: a location must come from"),
        ("yield self.finding(kernel, kernel.function.span.at())", "TypeError: the message"),
    ],
)
def test_a_faulty_rule_is_named_and_the_others_run(tmp_path, statement, complaint):
    write(tmp_path, {"a.cl": CLEAN + FAULTY})
    result = run(".", *ONE_RULE, "--select=extra", cwd=tmp_path, env=kernel_rule(tmp_path, statement))
    assert (result.returncode, places(result)) == (2, ["a.cl:8"])
    assert f"rule extra failed on a.cl, kernel fill: {complaint}" in result.stderr


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("import absent", "No module named 'absent'"),
        ("class R(Rule):\n    name = 'local-race'", "is taken by"),
    ],
)
def test_a_plugin_that_does_not_load_is_named_and_the_others_run(tmp_path, code, complaint):
    write(tmp_path, {"a.cl": FAULTY})
    result = run("a.cl", *ONE_RULE, cwd=tmp_path, env=with_plugin(tmp_path / "site", code))
    assert (result.returncode, places(result)) == (2, ["a.cl:4"])
    assert "the rules in extra_rules could not be loaded" in result.stderr
    assert complaint in result.stderr


def test_colour_and_progress_appear_on_a_terminal_alone(tmp_path):
    write(tmp_path, {"a.cl": CLEAN, "b.cl": FAULTY})
    environment = kernel_rule(tmp_path, "time.sleep(0.8)")
    shown = on_terminal(".", "--no-cache", cwd=tmp_path, env=environment)
    assert "] 1/2 files\r\x1b[K" in shown
    assert "\x1b[31m" in shown
    piped = run(".", "--no-cache", cwd=tmp_path, env=environment)
    assert (piped.stderr, "\x1b" in piped.stdout) == ("", False)


def test_explain_renders_its_page_on_a_terminal(tmp_path):
    shown = on_terminal("explain", "unused-suppression", cwd=tmp_path)
    assert "Why it matters" in shown
    assert "```" not in shown


@pytest.mark.parametrize("args", [["a.cl"], ["rules"]])
def test_a_closed_pipe_is_quiet(tmp_path, args):
    write(tmp_path, {"a.cl": FAULTY})
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([COMMAND, *args], cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_is_quiet_and_leaves_no_worker(tmp_path, jobs):
    write(tmp_path, {"a.cl": CLEAN, "b.cl": CLEAN})
    environment = kernel_rule(tmp_path, "os.write(1, b'x'); time.sleep(600)")
    process = subprocess.Popen(
        [COMMAND, ".", "--jobs", jobs],
        cwd=tmp_path,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stdout.read(int(jobs))
    os.killpg(process.pid, signal.SIGINT)
    # The pipes close only once every worker has gone.
    assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)


@pytest.mark.parametrize(
    ("line", "offer"),
    [
        ("clwglint ex", "plain,explain"),
        ("clwglint src/", "file,src/"),
        ("clwglint --form", "plain,--format"),
        ("clwglint a.cl --format sa", "plain,sarif"),
        ("clwglint check --select local-race,unu", "plain,local-race,unused-suppression"),
        ("clwglint check --device amd-ta", "plain,amd-tahiti"),
        ("clwglint explain unu", "plain,unused-suppression"),
    ],
)
def test_completion(line, offer):
    words = {"_CLWGLINT_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert run(env={**os.environ, **words}).stdout.split() == [offer]


def test_workers_that_are_spawned_as_on_macos_and_windows(tmp_path):
    settings = "devices: [amd-tahiti]\noverrides: [{paths: b.cl, ignore: all}]"
    write(tmp_path, {"a.cl": FAULTY, "b.cl": FAULTY, ".clwglint.yaml": settings})
    script = "from clwglint.driver import workers; workers._CAN_FORK = False\n"
    script += "from clwglint.cli import main; main()"
    command = [sys.executable, "-c", script, ".", "--jobs=2", "--format=concise"]
    assert places(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)) == ["a.cl:4"]


def test_a_plain_kernel_costs_no_collection_and_imports_only_what_it_needs(tmp_path):
    write(tmp_path, {"a.cl": "kernel void k(global int *a) { a[get_global_id(0)] = 1; }"})
    script = "import atexit, gc, sys; from clwglint.cli import main\n"
    script += "gc.collect(0); gc.disable()\n"
    script += "gc.callbacks.append(lambda *_: print('collection', file=sys.stderr))\n"
    script += "atexit.register(lambda: print(*sys.modules, file=sys.stderr) or gc.callbacks.clear()); main()"
    command = [sys.executable, "-P", "-c", script, "--no-cache", "a.cl"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    names = {name.removeprefix("clwglint.") for name in done.stderr.split()}
    assert done.returncode == 0 and "frontend.reader" in names
    assert not names & {
        "collection",
        "numpy",
        "ply",
        "rich",
        "yaml",
        "coarsen",
        "host.records",
        "report.json",
    }
    assert not names & {"frontend.preprocess.exploring", "frontend.preprocess.template_control"}
