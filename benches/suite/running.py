"""How long runs and calls take, and what an idle host holds."""

from __future__ import annotations

import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial

from .figures import OURS, Row, Series
from .page import megabytes
from .prepare import Failure
from .rig import PYTHON_START, Measure, Rig, timed
from .tool_lists import Tool, copies

WARM_RUN = "a run on a long-lived host"
ROUND_TRIP = "one call's round trip"
ECHO = "a JSON line over a socket"
POOLED, COLD, CODE_MODE = "pydantic-monty, pooled", "pydantic-monty, cold", "fastmcp code mode"

# An agent's turns are at least this far apart, and it is ample for starting the next interpreter.
TURN = 0.2

NAPS = """import time
from concurrent.futures import ThreadPoolExecutor
from protoagent_tools import bench_nap

began = time.perf_counter()
with ThreadPoolExecutor({count}) as pool:
    assert list(pool.map(bench_nap, [0.1] * {count})) == ["rested"] * {count}
print(time.perf_counter() - began)
"""


def tool(name: str, parameter: str, kind: str) -> Tool:
    schema = {"type": "object", "properties": {parameter: {"type": kind}}, "required": [parameter]}
    return {"name": name, "description": "For measuring.", "inputSchema": schema}


def script(calls: int, function: str = "current_time", arguments: str = "") -> str:
    """Prints how many of its calls gave a result."""
    loop = f"sum(1 for _ in range({calls}) if {function}({arguments}))"
    return f"from protoagent_tools import {function}\nprint({loop})\n"


def cold_run(rig: Rig) -> Iterator[Row]:
    file = rig.folder() / "one.py"
    file.write_text(script(1))
    anywhere = [rig.binary, "run", file, f"--python={rig.python}", f"--workspace={file.parent}"]
    run = [*anywhere, "--sandbox=required"]
    ours, floor, first, launched = rig.in_turn(
        {
            OURS: lambda: timed(*run, prints="1"),
            PYTHON_START: rig.python_start,
            "first": lambda: timed("env", f"XDG_CACHE_HOME={rig.folder()}", *run, prints="1"),
            "launched": lambda: timed(*anywhere, "--launcher=env", prints="1"),
        },
        31,
    )
    yield Row("`run` with one call, whole process", ours, floor, 2.3)
    yield Row("`run` with one call, on an empty cache", first, floor)
    yield Row("`run` with one call, launched by `env`", launched, floor)


def echoed_line(lines: int) -> float:
    near, far = socket.socketpair()
    with subprocess.Popen(["cat"], stdin=far.fileno(), stdout=far.fileno()), near, far:

        def exchange(number: int) -> None:
            request = {"id": number, "tool": "current_time", "args": {}}
            near.sendall(json.dumps(request).encode() + b"\n")
            json.loads(near.recv(4096))

        # The first waits for `cat` to start.
        exchange(0)
        began = time.perf_counter()
        for number in range(lines):
            exchange(number)
        return (time.perf_counter() - began) / lines


def per_call(run: Callable[[int], float], calls: int) -> Measure:
    """What one more call adds to a run."""

    def measure() -> float:
        shortest = run(1)
        time.sleep(TURN)
        return (run(1 + calls) - shortest) / calls

    return measure


def back_to_back(run: Callable[[int], float]) -> Measure:
    return lambda: sum(run(1) for _ in range(20)) / 20


def long_lived(rig: Rig) -> Iterator[Row]:
    working = [tool("echo", "text", "string"), tool("nap", "seconds", "number")]
    host = rig.serve(real=[rig.file(rig.tools)], bench=[rig.file(working)])
    monty, fastmcp = rig.peer("pydantic-monty"), rig.peer("fastmcp")
    runs: dict[str, Callable[[int], float]] = {
        OURS: lambda calls: host.time(script(calls), str(calls)),
        POOLED: lambda calls: monty().run("pooled", calls),
        COLD: lambda calls: monty().run("cold", calls),
        CODE_MODE: lambda calls: fastmcp().run("", calls),
    }

    measures: dict[str, Measure] = {name: partial(run, 1) for name, run in runs.items()}
    ours, *peers, floor = rig.in_turn({**measures, PYTHON_START: rig.python_start}, 21, TURN)
    yield Row(WARM_RUN, ours, floor, 0.25)
    yield from (Row(WARM_RUN, ours, peer) for peer in peers)

    ours, *peers = rig.in_turn({name: back_to_back(run) for name, run in runs.items()}, 5, TURN)
    yield from (Row("a run, back to back", ours, peer) for peer in peers)

    def through_mcp(calls: int) -> float:
        return host.time(script(calls, "bench_echo", "'hello'"), str(calls))

    measures = {
        OURS: per_call(runs[OURS], 3000),
        ECHO: partial(echoed_line, 3000),
        POOLED: per_call(runs[POOLED], 1000),
        CODE_MODE: per_call(runs[CODE_MODE], 100),
        "to an MCP server": per_call(through_mcp, 500),
    }
    ours, floor, *peers, onward = rig.in_turn(measures, 11, TURN)
    yield Row(ROUND_TRIP, ours, floor, 2)
    yield from (Row(ROUND_TRIP, ours, peer) for peer in peers)
    yield Row("one call, on to an MCP server and back", onward, floor)

    def naps(count: int) -> float:
        return float(host.call("execute_code", {"code": NAPS.format(count=count)}))

    many, one = rig.in_turn({OURS: partial(naps, 16), "one call": partial(naps, 1)}, 7, TURN)
    yield Row("16 calls of 100 ms from threads", many, one, 1.2)


def idle_host(rig: Rig) -> Iterator[Row]:
    """After a search and a run, so that whatever is built on first use counts."""
    host = rig.serve(real=[rig.file(copies(rig.tools, 1000))])
    host.call("search_tools", {"query": "list"})
    count = "import protoagent_tools as t\nprint(sum(name.startswith('real_') for name in dir(t)))"
    if host.call("execute_code", {"code": count}) != "1000":
        raise Failure("the host of 1,000 tools didn't bridge them all")
    time.sleep(1)
    resident, budget = Series(OURS, [host.resident_bytes()]), Series("its budget", [60e6])
    yield Row("an idle host with 1,000 tools", resident, budget, 1, megabytes)
