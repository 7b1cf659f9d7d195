"""The command, run by the user `agent` on a test machine that has a recipe set up."""

import contextlib
import json
import os
import subprocess
import threading
import time
from pathlib import Path
from subprocess import PIPE

from machine import wait_until
from manual import block

GET_ISSUE = """
def run(input):
    number = input["number"]
    return {"title": f"Issue {number}", "state": "closed" if number % 3 else "open"}
"""
TOOLS = ["--tools-dir=tools", "--allow=python_tools:get_issue"]
# What a host leaves in its own temporary folder isn't the far side's.
COMMAND = ["env", "TMPDIR=/home/agent/tmp", "protoagent-tools"]


class Host:
    def __init__(self, recipe):
        self.recipe = recipe
        self.machine = machine = recipe.machine
        machine.install(Path(os.environ["PROTOAGENT_TOOLS"]), "protoagent-tools")
        machine.run("mkdir", "tmp", user="agent")
        self.write("tools/get_issue/tool.json", readmes_tool())
        self.write("tools/get_issue/main.py", GET_ISSUE)
        self.config = recipe.set_up()
        self.write("config.toml", self.config)

        self.held_before = set(recipe.holdings())
        self.printed("pass")
        self.accept_helpers()

    def accept_helpers(self):
        """Some processes start with a first run and stay, such as SSH's shared connection."""
        wait_until_empty(self.held)
        self.helpers = set(self.machine.processes())

    def write(self, name, content):
        self.machine.write(name, content, user="agent")

    def run(self, script, *flags, config="config.toml"):
        """Gives the finished process, whose output is the outcome as JSON."""
        words = [*COMMAND, "run", "-", "--json", f"--config={config}", *flags]
        return self.machine.attempt(*words, user="agent", input=script.encode())

    def outcome(self, script, *flags):
        result = self.run(script, *flags)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def printed(self, script, *flags):
        result = self.run(script, *flags)
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout)["stdout"]

    @contextlib.contextmanager
    def serving(self):
        # A launcher that is still starting when its host ends may be killed before it can clean up.
        self.write("on-demand.toml", "prestart = 0\n" + self.config)
        with self.started("serve", *TOOLS, config="on-demand.toml") as process:
            yield Client(process)
            process.stdin.close()
            assert process.wait(60) == 0

    @contextlib.contextmanager
    def started(self, *words, config="config.toml"):
        words = [*COMMAND, *words, f"--config={config}"]
        process = self.machine.start(*words, user="agent", stdin=PIPE, stdout=PIPE, text=True)
        # A host that hangs must fail its test, not leave it reading for ever.
        watchdog = threading.Timer(180, kill, [process])
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            kill(process)

    def held(self):
        """The containers, pods and folders that runs have added."""
        return [name for name in self.recipe.holdings() if name not in self.held_before]

    def leftovers(self):
        processes = self.machine.processes().items()
        return [line for pid, line in processes if pid not in self.helpers] + self.held()

    def assert_nothing_is_left(self):
        wait_until_empty(self.leftovers)


def readmes_tool():
    """Its definition, as that of a user tool."""
    tool = json.loads(block("json file=tools.json", "README.md"))
    schemas = {"parameters": tool["inputSchema"], "returns": tool["outputSchema"]}
    schemas["parameters"]["type"] = "object"
    return json.dumps({"description": tool["description"], **schemas})


def wait_until_empty(leftovers):
    deadline = time.monotonic() + 60
    while found := leftovers():
        assert time.monotonic() < deadline, f"left behind: {found}"
        time.sleep(0.1)


def kill(process):
    """Sends SIGKILL to the host alone, which is the child of `nsenter`."""
    if process.poll() is None:
        subprocess.call(["pkill", "--signal=KILL", f"--parent={process.pid}"])
    process.wait(60)


class Client:
    """An agent's end of `serve`."""

    def __init__(self, process):
        self.process = process
        self.sent = 0
        about = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}
        self.ask("initialize", [hello])
        self.send(method="notifications/initialized")
        # The description names the far side's Python once the first launcher has started.
        wait_until(lambda: "Python is 3." in json.dumps(self.ask("tools/list", [{}])))

    def execute(self, code, **arguments):
        """What the model reads."""
        return self.execute_at_once([code], **arguments)[0]

    def execute_at_once(self, scripts, **arguments):
        calls = [{"name": "execute_code", "arguments": {"code": s, **arguments}} for s in scripts]
        return [result["content"][0]["text"] for result in self.ask("tools/call", calls)]

    def ask(self, method, each_params):
        ids = range(self.sent, self.sent + len(each_params))
        self.sent = ids.stop
        for number, params in enumerate(each_params, ids.start):
            self.send(id=number, method=method, params=params)
        replies = {}
        while len(replies) < len(ids):
            message = json.loads(self.process.stdout.readline())
            if "method" not in message:
                replies[message["id"]] = message["result"]
        return [replies[number] for number in ids]

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)
