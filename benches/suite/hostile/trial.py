"""A trial is one play of a kind of script: its runs, and the verdict on their answers."""

from __future__ import annotations

import json
import re
import textwrap
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto

from .findings import Fault, Findings
from .folder import Folder
from .host import Host, HostGone
from .records import Records
from .scale import HOSTILE_TIMEOUT, TIMEOUT_MARGIN, Scale

# The monotonic clock is the machine's, so this leaves out the time that a run waited its turn.
PRINT_START = 'import time\nprint("began", time.monotonic(), flush=True)\n'


class Load(Enum):
    """What a kind holds of the memory that all runs share for calls."""

    LIGHT = auto()
    HEAVY = auto()
    STALLING = auto()
    """Heavy, and it needs the stalling server to itself."""
    ALONE = auto()
    """It must find room, so no other that holds any may be in flight."""


@dataclass(frozen=True)
class Kind:
    play: Callable[[Trial], Awaitable[None]]
    load: Load = Load.LIGHT

    @property
    def name(self) -> str:
        return self.play.__name__


@dataclass(frozen=True)
class Answer:
    text: str
    is_error: bool
    blocks: int
    """How many it has that aren't text."""


@dataclass(frozen=True)
class Trial:
    kind: Kind
    number: int
    mark: str
    """No other trial has it. It starts the id of each effect."""
    host: Host
    scale: Scale
    folder: Folder
    records: Records
    findings: Findings

    async def run(self, script: str, prelude: str = "", **options: object) -> Answer:
        arguments = {"code": prelude + textwrap.dedent(script), **options}
        try:
            message = await self.host.request(
                "tools/call", {"name": "execute_code", "arguments": arguments}
            )
        except HostGone:
            self.findings.runs_cut_off += 1
            raise
        self.findings.runs += 1
        if "result" not in message:
            return Answer(json.dumps(message), is_error=True, blocks=0)
        content = message["result"]["content"]
        texts = [block["text"] for block in content if block["type"] == "text"]
        is_error = bool(message["result"].get("isError"))
        return Answer("\n".join(texts), is_error, len(content) - len(texts))

    def fail(self, fault: Fault, what: str) -> None:
        self.findings.add(fault, f"{self.kind.name} {self.mark}: {what}")

    async def expect(self, script: str, printed: str, **options: object) -> None:
        """Runs a well-behaved script, which must print exactly this."""
        answer = await self.run(script, "", **options)
        if answer != Answer(printed, is_error=False, blocks=0):
            self.fail(Fault.WRONG_ANSWER, answer.text)
        else:
            # A server's answer starts with the id of its effect.
            self.records.answered_effects.update(re.findall(rf"{self.mark}-\w+", printed))

    def require(self, is_bounded: bool, answer: Answer) -> None:
        if not is_bounded:
            self.fail(Fault.BOUND_MISSED, answer.text)

    def note_timeout(self, delay: float) -> None:
        self.findings.timeout_delays.append(delay)
        if delay > TIMEOUT_MARGIN:
            self.fail(Fault.LATE_TIMEOUT, f"by {delay:.1f} s")

    async def run_briefly(self, script: str, prelude: str = "") -> Answer:
        """Runs a script under a short time-out, which must be on time if it comes."""
        answer = await self.run(script, PRINT_START + prelude, timeout=HOSTILE_TIMEOUT)
        if began := re.match(r"began ([\d.]+)", answer.text):
            delay = time.monotonic() - float(began[1]) - HOSTILE_TIMEOUT
            if has_timed_out(answer) or delay > 0:
                self.note_timeout(delay)
        elif has_timed_out(answer):
            self.findings.timeouts_before_start += 1
        return answer

    async def expect_timeout(self, script: str, prelude: str = "") -> None:
        answer = await self.run_briefly(script, prelude)
        self.require(has_timed_out(answer), answer)


def has_timed_out(answer: Answer) -> bool:
    return answer.is_error and "Timed out after" in answer.text
