"""Ctrl-C, exit, forks, other Pythons and the command, each in a process of its own."""

import gc
import json
import os
import signal

import pytest
from protoagent_host import Host, __version__
from support import BUILT, ROOT, TIMEOUT, TOOLS, eventually, finish, is_running, printed

COMMAND = BUILT / "site/bin/protoagent-tools"
# A host whose script starts a child, reports both ids and then waits in a tool.
BUSY_HOST = """
import asyncio, signal, threading, time
from protoagent_host import Host

# A test run in the background inherits a SIGINT that is ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
host = Host(tools=["report"], on_audit=lambda row: print(row.result_summary))
began = threading.Event()

@host.register
def report(pids: list[int]) -> None:
    print(*pids, flush=True)
    began.set()
    time.sleep(1000)

script = '''
import os, subprocess
tools.report(pids=[os.getpid(), subprocess.Popen(["sleep", "1000"]).pid])
'''
"""


def start_python(start, name, *arguments):
    """Starts one of the test tools' Pythons, with the wheel and its dependencies on its path."""
    path = os.pathsep.join([str(BUILT / "site"), str(BUILT / name)])
    return start(*arguments, program=TOOLS / name / "bin/python", PYTHONPATH=path)


@pytest.fixture(params=["venv", "python-oldest", "python-newest"])
def python(request, start):
    """Runs source on each supported Python."""
    return lambda source: start_python(start, request.param, "-c", source)


def assert_nothing_is_left(pids, tmp_path):
    assert pids and eventually(lambda: not any(map(is_running, pids)))
    assert not [path for path in (tmp_path / "tmp").iterdir() if "cache" not in path.name]


def test_the_main_job_without_langchain(python):
    source = """
        from __future__ import annotations
        import asyncio, dataclasses, datetime, sys, typing
        from protoagent_host import *

        @dataclasses.dataclass
        class Stay:
            start: datetime.date

        class Bill(typing.TypedDict):
            year: int

        with Host(tools=["bill"]) as host:
            @host.register
            async def bill(stay: Stay, note: typing.Optional[str] = None) -> Bill:
                return {"year": stay.start.year}

            script = "print(tools.bill(stay={'start': '2030-01-02'})['year'])"
            print(host.run(script).stdout, asyncio.run(host.arun(script)).stdout, sep="", end="")
            assert "-> Bill" in host.stub()
        assert not [name for name in sys.modules if name.startswith(("langchain", "langgraph"))]
    """
    assert finish(python(source)) == (0, "2030\n2030\n", "")


@pytest.mark.parametrize("name", ["python-oldest", "python-newest"])
@pytest.mark.parametrize("file", ["test_functions.py", "test_typed_dicts.py"])
def test_annotations_are_read_on_other_pythons(start, name, file):
    arguments = ["-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", ROOT / "python/tests" / file]
    status, report, errors = finish(start_python(start, name, *arguments))
    assert status == 0, report + errors


@pytest.mark.parametrize("run", ["host.run(script)", "asyncio.run(host.arun(script))"])
def test_ctrl_c_ends_the_script_and_raises(python, tmp_path, run):
    handler = "except KeyboardInterrupt:\n    print('interrupted', flush=True)\n    input()"
    process = python(f"{BUSY_HOST}\ntry:\n    {run}\n{handler}")
    pids = process.stdout.readline().split()
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "cut off before it finished\n"
    assert process.stdout.readline() == "interrupted\n"
    assert eventually(lambda: not any(map(is_running, pids)))
    assert finish(process, "\n") == (0, "", "")
    assert_nothing_is_left(pids, tmp_path)


def test_ctrl_c_inside_the_hosts_own_task_is_raised_once(python):
    """Before Python 3.11 it can strike there. A plain `on_audit` runs there on every version."""
    source = """
        import asyncio
        from protoagent_host import Host

        def interrupt(row):
            raise KeyboardInterrupt

        host = Host(tools=["one"], on_audit=interrupt)
        host.register(lambda: 1, name="one")
        try:
            asyncio.run(host.arun("import time; tools.one(); time.sleep(1000)"))
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert finish(python(source)) == (0, "interrupted\n", "")


def test_exit_in_mid_run_is_clean(python, tmp_path):
    ending = "threading.Thread(target=host.run, args=[script], daemon=True).start()\nbegan.wait()"
    status, stdout, stderr = finish(python(BUSY_HOST + ending))
    assert (status, stderr) == (0, "")
    assert_nothing_is_left(stdout.splitlines()[0].split(), tmp_path)


def test_a_fork_gets_a_clear_error_and_harms_nothing(python):
    source = """
        import os, sys, warnings
        from protoagent_host import Host, HostError
        warnings.simplefilter("ignore", DeprecationWarning)

        async def one() -> int:
            return 1

        used, unused = Host(tools=["one"]), Host(tools=["one"])
        used.register(one), unused.register(one)
        script = "print(tools.one())"
        used.run(script)
        if (child := os.fork()) == 0:
            try:
                used.run(script)
            except HostError as error:
                print(error)
            print(unused.run(script).stdout, end="")
            sys.exit()
        print(os.waitpid(child, 0)[1], used.run(script).stdout, end="")
    """
    error = "this host was in use before the process forked: create a new Host in the child"
    assert finish(python(source)) == (0, f"{error}\n1\n0 1\n", "")


def test_a_forgotten_host_leaves_nothing_open():
    def use():
        assert printed(Host(), "print(1)") == "1"
        gc.collect()

    def descriptors():
        return len(os.listdir("/proc/self/fd"))

    use()
    before = descriptors()
    for _ in range(5):
        use()
    assert eventually(lambda: descriptors() <= before)


def test_the_command_and_the_module_are_the_binary(start, tmp_path):
    (tmp_path / "note.txt").write_text("hello")
    script = "print(tools.read_file(path='note.txt'))"
    assert finish(start("run", "-", program=COMMAND), script) == (0, "hello\n", "")
    assert finish(start("run", "-", program=COMMAND), "1 / 0")[0] == 1
    status, _, usage = finish(start("-m", "protoagent_host", "nonsense"))
    assert status == 2 and "Usage: protoagent-tools" in usage
    assert __version__ in finish(start("--version", program=COMMAND))[1]


@pytest.mark.parametrize("ending", ["end of input", signal.SIGINT, signal.SIGTERM])
def test_serve_speaks_on_stdio_and_ends_in_order(start, tmp_path, ending):
    server = start("serve", "--workspace", ".", program=COMMAND)

    def send(method, params, **id):
        print(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id}),
            file=server.stdin,
        )
        server.stdin.flush()

    client = {"name": "test", "version": "1"}
    send(
        "initialize",
        {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        id=1,
    )
    assert json.loads(server.stdout.readline())["id"] == 1
    send("notifications/initialized", {})
    send("tools/call", {"name": "execute_code", "arguments": {"code": "print(6 * 7)"}}, id=2)
    assert json.loads(server.stdout.readline())["result"]["content"][0]["text"] == "42"
    if ending != "end of input":
        server.send_signal(ending)
        server.wait(TIMEOUT)
    status, stdout, stderr = finish(server)
    assert (status, stdout) == (0, "") and "Traceback" not in stderr


def test_ctrl_c_cancels_the_commands_run(start, tmp_path):
    began = tmp_path / "began"
    (tmp_path / "script.py").write_text(f"import time\nopen({str(began)!r}, 'w')\ntime.sleep(1000)")
    process = start("run", "script.py", "--json", "--sandbox", "off", program=COMMAND)
    assert eventually(began.exists)
    process.send_signal(signal.SIGINT)
    status, stdout, stderr = finish(process)
    assert (status, json.loads(stdout)["cancelled"], stderr) == (1, True, "")


def test_the_hints_pass_mypy_and_catch_a_users_mistakes(start, tmp_path):
    (tmp_path / "user.py").write_text(
        "from protoagent_host import Host, Outcome\n"
        "host = Host(allow=['add'], timeout=3, policy=lambda call: call.tool == 'add')\n"
        "@host.register(needs_person=True)\n"
        "def add(a: int) -> int: return a\n"
        "outcome: Outcome = host.run('')\n"
        "host.register(add)('one')\n"
        "Host(timout=3)\n"
    )
    mypy = ["-m", "mypy", "--strict", "--cache-dir", ROOT / "target/python-tests/mypy"]
    _, report, _ = finish(start(*mypy, "user.py"))
    assert [line.split(":")[1] for line in report.splitlines() if ": error:" in line] == ["6", "7"]
    assert finish(start(*mypy, ROOT / "python/protoagent_host", PYTHONPATH=""))[0] == 0
