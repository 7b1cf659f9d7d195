"""pydantic-monty: a session a run, from a new pool ("cold") or a standing one ("pooled")."""

from __future__ import annotations

import json
from importlib import import_module
from typing import Any

from . import Clock, answer, tool_list


def main() -> None:
    monty, clock = import_module("pydantic_monty"), Clock()
    functions: dict[str, object] = {tool["name"]: dict for tool in json.loads(tool_list())}
    functions["current_time"] = clock.current_time

    def run_on(pool: Any, calls: int) -> object:
        script = f"for _ in range({calls}):\n    now = current_time()\nnow"
        with pool.checkout(limits={"max_suspensions": 10**6}) as session:
            return session.feed_run(script, external_lookup=functions)

    def run(case: str, calls: int) -> object:
        if case == "pooled":
            return run_on(standing, calls)
        with monty.Monty() as pool:
            return run_on(pool, calls)

    with monty.Monty() as standing:
        answer(run, clock.calls_behind)


if __name__ == "__main__":
    main()
