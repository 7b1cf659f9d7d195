"""The Python package, in a process of its own."""

import subprocess
import sys

from portable_support import PATIENCE, PROCESS_TREE, ids_in, is_running, read_line, wait_for_end_of

HOST = """
import asyncio, os, sys
from protoagent_host import Host

host = Host(sandbox="auto", allow=["double", "report"], timeout=600)

@host.register
async def double(number: int) -> int:
    "Doubles a number."
    return 2 * number

@host.register
def report(text: str) -> None:
    "Passes text on."
    print(text, flush=True)
"""


def start(project, program):
    import protoagent_host

    project.env["PYTHONPATH"] = protoagent_host.__path__[0].removesuffix("protoagent_host")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    words = [sys.executable, project.write("agent.py", HOST + program)]
    project.started.append(subprocess.Popen(words, env=project.env, **pipes))
    return project.started[-1]


def test_functions_are_tools_in_runs_and_sessions(project):
    program = """
with host, host.session() as session:
    session.run("kept = double(2)")
    print(session.run("double(kept)").value, asyncio.run(host.arun("double(5)")).value)
"""
    stdout, stderr = start(project, program).communicate(timeout=PATIENCE)
    assert stdout.split() == [b"8", b"10"], stderr.decode()
    assert project.left_over() == []


def test_a_host_that_dies_leaves_no_process(project):
    script = "print = lambda *ids: report(' '.join(map(str, ids)))\n" + PROCESS_TREE
    program = f"""
import threading
threading.Thread(target=lambda: (sys.stdin.read(), os._exit(1))).start()
host.run({script!r})
"""
    host = start(project, program)
    ids = ids_in(read_line(host), 3)
    assert all(map(is_running, ids))
    host.stdin.close()
    wait_for_end_of(ids)
