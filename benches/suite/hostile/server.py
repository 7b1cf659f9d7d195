"""An MCP server on stdio that appends each effect to a ledger before it answers.

It is run as a file, with the ledger and the folder of releases as its arguments.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

LONGEST_STALL_SECONDS = 600
"""So that the server ends even if the soak was killed before it released a stall."""
METHOD_NOT_FOUND = -32601

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
ROWS = {"type": "array", "items": {"type": "object"}}
# The look-ahead forces an engine that backtracks, and each `a` doubles its work.
SLOW_WORDS = {"type": "array", "items": {"type": "string", "pattern": "^(?:(?=a)a|a)*$"}}
PARAMETERS = {
    "act": {"id": STRING, "text": STRING, "rows": ROWS, "pause_ms": INTEGER},
    "stall": {"id": STRING},
    "spell": {"id": STRING, "words": SLOW_WORDS},
}
TOOLS = [
    {"name": name, "inputSchema": {"type": "object", "properties": fields, "required": ["id"]}}
    for name, fields in PARAMETERS.items()
]


class Server:
    def __init__(self, ledger: Path, releases: Path) -> None:
        self.ledger = os.open(ledger, os.O_WRONLY | os.O_APPEND)
        self.releases = releases
        self.writing = threading.Lock()

    def send(self, request: Any, **fields: object) -> None:
        line = json.dumps({"jsonrpc": "2.0", "id": request["id"], **fields})
        # What a killed host had sent still takes effect.
        with self.writing, contextlib.suppress(BrokenPipeError):
            print(line, flush=True)

    def answer(self, request: Any) -> None:
        method = request["method"]
        if method == "initialize":
            greeting = {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "ledger", "version": "1"},
            }
            self.send(request, result=greeting)
        elif method == "ping":
            self.send(request, result={})
        elif method == "tools/list":
            self.send(request, result={"tools": TOOLS})
        elif method == "tools/call":
            self.call(request)
        else:
            self.send(request, error={"code": METHOD_NOT_FOUND, "message": "no such method"})

    def call(self, request: Any) -> None:
        arguments = request["params"]["arguments"]
        effect = arguments["id"]
        os.write(self.ledger, f"{effect}\n".encode())
        text = f"{effect} {len(arguments.get('text', ''))} {len(arguments.get('rows', []))}"
        result = {"content": [{"type": "text", "text": text}]}
        if pause := arguments.get("pause_ms"):
            later = threading.Timer(pause / 1000, self.send, [request], {"result": result})
            later.daemon = True
            later.start()
        else:
            self.send(request, result=result)
        if request["params"]["name"] == "stall":
            self.stall(effect)

    def stall(self, effect: str) -> None:
        """Reads nothing until the soak has made the file that releases it."""
        deadline = time.monotonic() + LONGEST_STALL_SECONDS
        while not (self.releases / effect).exists() and time.monotonic() < deadline:
            time.sleep(0.02)


def main() -> None:
    server = Server(Path(sys.argv[1]), Path(sys.argv[2]))
    for line in sys.stdin.buffer:
        # A killed host may leave half a line.
        if line.endswith(b"\n") and line.strip():
            message = json.loads(line)
            if "id" in message and "method" in message:
                server.answer(message)


if __name__ == "__main__":
    main()
