"""A folder to run the command in, a client for `serve`, and ways to watch processes."""

import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

COMMAND = os.path.abspath(os.environ["PROTOAGENT_TOOLS"])
PROGRAMS = Path(__file__).parent / "programs"
WINDOWS = sys.platform == "win32"
PATIENCE = 60
only_windows = pytest.mark.skipif(not WINDOWS, reason="it is about Windows alone")

# Starts a child and a grandchild, prints all three ids, and goes on for ten minutes.
PROCESS_TREE = """
import os, subprocess, sys, time
leaf = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
middle = f"import os, subprocess, sys; print(os.getpid(), flush=True); subprocess.run([sys.executable, '-c', {leaf!r}])"
child = subprocess.Popen([sys.executable, "-c", middle], stdout=subprocess.PIPE)
print(os.getpid(), int(child.stdout.readline()), int(child.stdout.readline()))
time.sleep(600)
"""


class Project:
    def __init__(self, folder, cache):
        self.folder = folder
        self.temporary = folder.with_name("tmp")
        self.started = []
        folder.mkdir()
        self.temporary.mkdir()
        self.env = {**os.environ, "XDG_CACHE_HOME": str(cache)}
        self.env["XDG_STATE_HOME"] = str(folder.with_name("state"))
        self.env.update(dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(self.temporary)))
        for name in "PYTHONPATH", "PYTHONIOENCODING":
            self.env.pop(name, None)
        self.put_on_path(Path(sys.executable).parent)

    def put_on_path(self, folder):
        self.env["PATH"] = f"{folder}{os.pathsep}{self.env['PATH']}"

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return path

    def start(self, *words):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen([COMMAND, *words], cwd=self.folder, env=self.env, **pipes)
        self.started.append(process)
        return process

    def command(self, *words, status=0):
        """Its stdout and stderr, with their line ends as they were written."""
        process = self.start(*words)
        stdout, stderr = (stream.decode() for stream in process.communicate(timeout=PATIENCE))
        assert process.returncode == status, stdout + stderr
        return stdout, stderr

    def run(self, script, *flags, status=0):
        """The script's outcome."""
        self.write("script.py", script)
        return json.loads(self.command("run", "script.py", "--json", *flags, status=status)[0])

    def serve(self, *flags):
        return Client(self.start("serve", *flags))

    def add_server(self, **entry):
        """The flags for programs/issues_server.py, or for another server of that name."""
        usual = {"command": sys.executable, "args": [str(PROGRAMS / "issues_server.py")]}
        self.write("mcp.json", {"mcpServers": {"issues": {**usual, **entry}}})
        return ["--mcp-config", "mcp.json", "--allow", "mcp:issues"]

    def left_over(self):
        return [path.name for path in self.temporary.glob("protoagent-*")]

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()


class Client:
    """An MCP client of `serve`."""

    def __init__(self, process):
        self.process = process
        self.last_id = 0
        client = {"name": "test", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, **params):
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        while (reply := json.loads(read_line(self.process))).get("id") != self.last_id:
            pass
        return reply["result"]

    def execute(self, code, **arguments):
        """The text that the model gets."""
        result = self.ask("tools/call", name="execute_code", arguments={"code": code, **arguments})
        return result["content"][0]["text"]

    def close(self):
        self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0


class Session:
    def __init__(self, client):
        self.client = client
        text = client.execute("kept = 42", session="new")
        self.id = re.search(r"Session: (\S+)", text)[1]

    def run(self, code, **arguments):
        return self.client.execute(code, session=self.id, **arguments)


def read_line(process):
    lines = queue.Queue()
    threading.Thread(target=lambda: lines.put(process.stdout.readline()), daemon=True).start()
    line = lines.get(timeout=PATIENCE)
    assert line, process.stderr.read().decode()
    return line.decode()


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)


def is_running(process_id):
    if not WINDOWS:
        listing = ["ps", "-o", "stat=", "-p", str(process_id)]
        state = subprocess.run(listing, capture_output=True, check=False).stdout.strip()
        return state[:1] not in (b"", b"Z")
    import _winapi

    try:
        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, process_id)
    except OSError:
        return False
    try:
        return _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT
    finally:
        _winapi.CloseHandle(handle)


def ids_in(line, count):
    ids = [int(word) for word in line.split()]
    assert len(ids) == count
    return ids


def wait_for_end_of(ids):
    wait_until(lambda: not any(map(is_running, ids)))
