"""An MCP server on stdio. On Windows its lines end in CRLF, as those of many real ones do."""

import json
import os
import subprocess
import sys
import time


def get_issue(number):
    return {"title": f"Issue № {number}", "state": "open" if number % 4 == 0 else "closed"}


def describe_process():
    sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
    child = subprocess.Popen(sleeper, stdin=subprocess.DEVNULL)
    return {"arguments": sys.argv[1:], "env": dict(os.environ), "ids": [os.getpid(), child.pid]}


def hang(marker):
    with open(marker, "w"):
        time.sleep(600)


TOOLS = {
    get_issue: {"number": {"type": "integer"}},
    describe_process: {},
    hang: {"marker": {"type": "string"}},
}


def answer(method, params):
    if method == "initialize":
        server = {"name": "issues", "version": "1"}
        version = params["protocolVersion"]
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}
    if method == "tools/list":
        return {"tools": [definition(tool) for tool in TOOLS]}
    if method == "tools/call":
        result = globals()[params["name"]](**params.get("arguments", {}))
        return {"content": [], "structuredContent": result}
    return None


def definition(tool):
    schema = {"type": "object", "properties": TOOLS[tool], "required": list(TOOLS[tool])}
    return {"name": tool.__name__, "inputSchema": schema, "outputSchema": {"type": "object"}}


for line in sys.stdin.buffer:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        unknown = {"error": {"code": -32601, "message": "no such method"}}
        body = unknown if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
