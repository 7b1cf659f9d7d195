"""An MCP server on stdio that lists the tools in a file and runs none: stand_in.py FILE."""

import json
import sys
from pathlib import Path
from typing import Any


def answer(request: dict[str, Any], tools: list[Any]) -> dict[str, Any]:
    if request["method"] == "initialize":
        result = {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "stand-in", "version": "1"},
        }
        return {"result": result}
    if request["method"] == "tools/list":
        return {"result": {"tools": tools}}
    return {"error": {"code": -32601, "message": "this server only lists tools"}}


def main() -> None:
    tools = json.loads(Path(sys.argv[1]).read_bytes())["tools"]
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            reply = {"jsonrpc": "2.0", "id": request["id"], **answer(request, tools)}
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
