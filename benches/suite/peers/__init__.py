"""Drivers of the peers. Each runs in its peer's venv, and is given a file of tools.

A driver reads lines of {"case": NAME, "calls": N} and answers each with {"seconds": S, "done": N}.
`done` counts the tools in the generated source or the calls that reached the tool, so that a
quick wrong answer is caught.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def tool_list() -> str:
    return Path(sys.argv[1]).read_text(encoding="utf-8")


def answer(work: Callable[[str, int], Result], count: Callable[[Result], int]) -> None:
    """Times `work` for each request, and leaves `count` out of the time."""
    for request in map(json.loads, sys.stdin):
        began = time.perf_counter()
        result = work(request["case"], request["calls"])
        seconds = time.perf_counter() - began
        print(json.dumps({"seconds": seconds, "done": count(result)}), flush=True)


class Clock:
    """The tool that scripts call, like our built-in `current_time`."""

    def __init__(self) -> None:
        self.told: list[str] = []

    def current_time(self) -> str:
        self.told.append(datetime.now(timezone.utc).isoformat())
        return self.told[-1]

    def calls_behind(self, result: object) -> int:
        """How many calls a script made, if it gave back the result of its last."""
        told, self.told = self.told, []
        return len(told) if [result] == told[-1:] else 0
