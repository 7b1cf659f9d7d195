"""Scripts that try to exhaust the host through the bridge. Each ends by itself if unchecked."""

from __future__ import annotations

import contextlib
import json
from collections.abc import AsyncIterator
from typing import Any

from .findings import Fault
from .records import UNSENT
from .scale import CALL_TIMEOUT, MIB, RUN_TIMEOUT
from .trial import Answer, Kind, Load, Trial, has_timed_out

# Frames are written by hand, since the stub would spend seconds on encoding them.
BRIDGE = """\
import json, os, time
descriptor = int(os.environ["PROTOAGENT_BRIDGE"].partition(":")[2])
os.set_blocking(descriptor, True)
requests = open(descriptor, "wb", closefd=False)
replies = open(descriptor, "rb", closefd=False)
def write(*parts):
    requests.writelines(parts)
    requests.flush()
def send(number, tool, *arguments):
    write(b'{"id":%d,"tool":"%s","args":{' % (number, tool.encode()), *arguments, b"}}\\n")
def receive():
    reply = json.loads(replies.readline())
    return {"kind": reply.get("kind"), "error": reply.get("error", "")}
write(os.environ["PROTOAGENT_TOKEN"].encode(), b"\\n")
"""
MEMORY_BOUND = "max_call_memory"


def printed_json(answer: Answer) -> list[Any]:
    """Each line that the script printed, parsed. There are none if it failed."""
    if answer.is_error:
        return []
    return [json.loads(line) for line in answer.text.splitlines() if line.startswith("{")]


async def huge_when_parsed(trial: Trial, item: bytes) -> None:
    count = trial.scale.hostile_frame_bytes // len(item)
    script = f"""
        send(1, "steady_act", b'"id":"{trial.mark}-{UNSENT}","rows":[', {item!r} * {count}, b"0]")
        print(json.dumps(receive()))
    """
    answer = await trial.run(script, BRIDGE)
    trial.require(any(MEMORY_BOUND in reply["error"] for reply in printed_json(answer)), answer)


async def nested_lists(trial: Trial) -> None:
    await huge_when_parsed(trial, b"[" * 20 + b"]" * 20 + b",")


async def tiny_dicts(trial: Trial) -> None:
    await huge_when_parsed(trial, b'{"k":1},')


async def leave_frame_open(trial: Trial, mebibytes: int) -> None:
    script = f"""
        try:
            write(b'{{"id":1,"tool":"read_file","args":{{"path":"')
            write(*[b"x" * {MIB}] * {mebibytes})
        except ConnectionError:
            pass
        time.sleep({RUN_TIMEOUT})
    """
    await trial.expect_timeout(script, BRIDGE)


async def endless_frame(trial: Trial) -> None:
    """More than the host's whole memory."""
    await leave_frame_open(trial, 1500)


async def unfinished_frame(trial: Trial) -> None:
    """Under the limit of a frame, so the host has no cause to drop it."""
    await leave_frame_open(trial, trial.scale.hostile_frame_bytes // MIB)


async def unread_replies(trial: Trial) -> None:
    script = f"""
        for number in range(600):
            send(number, "read_file", b'"path":"large.txt"')
        time.sleep({RUN_TIMEOUT})
    """
    await trial.expect_timeout(script, BRIDGE)


@contextlib.asynccontextmanager
async def stalled_server(trial: Trial) -> AsyncIterator[None]:
    """Once it reads again it must answer a call, so all that was sent before has reached it."""
    stall, after = f"{trial.mark}-stall", f"{trial.mark}-after"
    try:
        await trial.expect(f"print(stalling_stall(id={stall!r}))", f"{stall} 0 0")
        yield
    finally:
        (trial.folder.releases / stall).touch()
    await trial.expect(f"print(stalling_act(id={after!r}))", f"{after} 0 0")


def queue_calls(trial: Trial, count: int) -> str:
    return f"""
        text = b"x" * {trial.scale.queued_call_bytes}
        for number in range({count}):
            effect = b'"id":"{trial.mark}-{UNSENT}%d"' % number
            send(number, "stalling_act", effect, b',"text":"', text, b'"')
    """


async def queued_calls_cut_off(trial: Trial) -> None:
    script = f"""{queue_calls(trial, 250)}
        time.sleep({RUN_TIMEOUT})
    """
    async with stalled_server(trial):
        await trial.expect_timeout(script, BRIDGE)


async def queued_calls_timed_out(trial: Trial) -> None:
    # Few enough that the run has time for each to wait for room.
    count = 8
    script = f"""{queue_calls(trial, count)}
        sent = time.monotonic()
        for _ in range({count}):
            print(json.dumps({{**receive(), "seconds": time.monotonic() - sent}}))
    """
    async with stalled_server(trial):
        answer = await trial.run(script, BRIDGE)
    replies = printed_json(answer)
    timed_out = [reply for reply in replies if reply["kind"] == "timeout"]
    refused = [reply for reply in replies if MEMORY_BOUND in reply["error"]]
    trial.require(len(timed_out) + len(refused) == count, answer)
    if timed_out:
        trial.note_timeout(timed_out[0]["seconds"] - CALL_TIMEOUT)


async def costly_patterns(trial: Trial) -> None:
    count = trial.scale.costly_patterns
    script = f"""
        for number in range({count}):
            pattern = json.dumps(r"\\w{{%d}}" % (1400 + number)).encode()
            send(number, "search_files", b'"path":"notes","pattern":', pattern)
        for _ in range({count}):
            print(json.dumps({{"error": receive()["error"][:200]}}))
    """
    answer = await trial.run(script, BRIDGE)
    errors = [reply["error"] for reply in printed_json(answer)]
    refused = [error for error in errors if "limit" in error or MEMORY_BOUND in error]
    trial.require(len(refused) == count, answer)


async def abandoned_search(trial: Trial) -> None:
    """The search would take minutes. If it goes on, the last host is found at work when idle."""
    await trial.expect_timeout(r'search_files(r"\b\w{7}\b", path="haystack")')


async def slow_validation(trial: Trial) -> None:
    """The host may refuse the call or leave it to the server, but mustn't keep anyone waiting."""
    script = f"""
        words = ["a" * (40 + n) + "b" for n in range({trial.scale.slow_words})]
        try:
            steady_spell(id="{trial.mark}-a", words=words)
        except ToolArgumentError:
            pass
        print("judged")
    """
    answer = await trial.run_briefly(script)
    trial.require(has_timed_out(answer) or "judged" in answer.text.splitlines(), answer)


async def refused_calls(trial: Trial) -> None:
    count = trial.scale.refused_calls
    script = f"""
        filler = b"".join(b',"field%d":"%s"' % (n, b"text " * 1000) for n in range(45))
        refused = 0
        for number in range({count}):
            tool = ["read_file", "no_such_tool"][number % 2]
            send(number, tool, b'"flood":"{trial.mark}"', filler)
            if number % 25 == 24:
                refused += sum(receive()["kind"] in ("arguments", "blocked") for _ in range(25))
        print(refused)
    """
    answer = await trial.run(script, BRIDGE)
    if answer.text == str(count):
        trial.records.floods[trial.mark] = count
    else:
        trial.fail(Fault.BOUND_MISSED, answer.text)


KINDS = [
    Kind(nested_lists, Load.HEAVY),
    Kind(tiny_dicts, Load.HEAVY),
    Kind(endless_frame, Load.HEAVY),
    Kind(unfinished_frame, Load.HEAVY),
    Kind(unread_replies, Load.HEAVY),
    Kind(queued_calls_cut_off, Load.STALLING),
    Kind(queued_calls_timed_out, Load.STALLING),
    Kind(costly_patterns, Load.HEAVY),
    Kind(abandoned_search, Load.HEAVY),
    Kind(slow_validation),
    Kind(refused_calls),
]
