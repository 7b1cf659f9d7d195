"""An MCP server on stdio that lists the tools of a file and answers a few of them.

Usage: stand_in.py TOOLS.json [ISSUES.json]
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

WRITING = threading.Lock()


def send(request: dict[str, Any], **reply: object) -> None:
    with WRITING:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


def send_text(request: dict[str, Any], text: str) -> None:
    send(request, result={"content": [{"type": "text", "text": text}]})


def nap(request: dict[str, Any], seconds: float) -> None:
    time.sleep(seconds)
    send_text(request, "rested")


def call(request: dict[str, Any], issues: list[object]) -> None:
    name, arguments = request["params"]["name"], request["params"].get("arguments", {})
    if name == "echo":
        send_text(request, arguments["text"])
    elif name == "nap":
        threading.Thread(target=nap, args=(request, arguments["seconds"])).start()
    elif name == "get_issue":
        send_text(request, json.dumps(issues[arguments["number"] - 1], separators=(",", ":")))
    elif name == "crash":
        os._exit(1)
    elif name != "ignore":
        send(request, error={"code": -32602, "message": f"{name} is only listed"})


def main() -> None:
    tools = json.loads(Path(sys.argv[1]).read_bytes())
    issues = json.loads(Path(sys.argv[2]).read_bytes()) if len(sys.argv) > 2 else []
    greeting = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "stand-in", "version": "1"},
    }
    for request in map(json.loads, sys.stdin):
        if "id" not in request:
            continue
        if request["method"] == "initialize":
            send(request, result=greeting)
        elif request["method"] == "tools/list":
            send(request, result={"tools": tools})
        elif request["method"] == "tools/call":
            call(request, issues)
        else:
            send(request, error={"code": -32601, "message": "no such method"})


if __name__ == "__main__":
    main()
