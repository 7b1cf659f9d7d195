"""Runs one call of a user tool: run_tool FOLDER SHOWN_FOLDER FUNCTION, with arguments on stdin.

Its stdout carries one line, {"result": ...} or {"error": ..., "needs": ...}, and nothing else.
"""

from __future__ import annotations

import contextlib
import errno
import json
import math
import os
import sys
from typing import Any

MAX_DEPTH = 120


class NotJson(Exception):
    pass


def check(value: object, path: str, depth: int = 0) -> None:
    """Refuses what `json.dumps` would accept and change, as well as what it would refuse."""
    if depth > MAX_DEPTH:
        raise NotJson(f"{path[:60]} refers to itself, or is nested near the limit of 128 levels")
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                raise NotJson(f"{path} has the key {key!r}, which is not a string")
            check(item, f"{path}[{key!r}]", depth + 1)
    elif isinstance(value, (list, tuple)):
        for index, item in enumerate(value):
            check(item, f"{path}[{index}]", depth + 1)
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise NotJson(f"{path} is {json.dumps(value)}")
    elif isinstance(value, int):
        if not -(2**63) <= value < 2**64:
            raise NotJson(f"{path} is an integer that doesn't fit 64 bits; return it as a string")
    elif value is not None and not isinstance(value, str):
        raise NotJson(f"{path} is of type {type(value).__name__}")


def missing_grant(error: BaseException | None) -> str | None:
    """The kind of grant whose lack would explain this exception."""
    import traceback

    for _ in range(8):
        if error is None:
            break
        code = getattr(error, "errno", None)
        files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
        innermost = os.path.basename(files[-1]) if files else ""
        if type(error).__name__ == "gaierror" or (code == errno.EPERM and innermost == "socket.py"):
            return "network"
        in_sqlite = ("unable to open database file", "attempt to write a readonly database")
        if code == errno.EACCES or str(error) in in_sqlite:
            return "file"
        if isinstance(error, KeyError) and innermost in ("os.py", "<frozen os>"):
            return "file" if str(error.args[0]).startswith("PROTOAGENT_") else "variable"
        error = error.__cause__ or error.__context__
    return None


def describe(error: BaseException, folder: str, shown: str) -> str:
    import traceback

    frames = error.__traceback__
    while frames and not frames.tb_frame.f_code.co_filename.startswith(folder):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames)).replace(folder, shown)
    return text if len(text) < 8000 else f"{text[:2000]}\n...\n{text[-6000:]}"


def call(folder: str, shown: str, function: str) -> dict[str, Any]:
    arguments = json.load(sys.stdin.buffer)
    sys.path.insert(0, folder)
    try:
        result = getattr(__import__("main"), function)(arguments)
    except BaseException as error:  # noqa: BLE001
        text = describe(error, folder, shown).rstrip().encode(errors="replace").decode()
        return {"error": f"raised an exception:\n{text}", "needs": missing_grant(error)}
    check(result, "result")
    return {"result": result}


def main() -> None:
    # From here on, whatever the tool or its subprocesses print is a log.
    with open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        try:
            line = json.dumps(call(*sys.argv[1:4]), ensure_ascii=False, separators=(",", ":"))
            replies.write(line.encode() + b"\n")
        except (NotJson, UnicodeEncodeError) as cause:
            reply = {"error": f"returned a value that is not JSON: {cause}"}
            replies.write(json.dumps(reply).encode() + b"\n")


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError):  # The host stops reading at its limit, and says so.
        main()
