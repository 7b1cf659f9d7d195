"""`serve --http`."""

import http.client
import json
import re

from portable_support import PATIENCE

TOKEN = "dummy-serve-token-0123456789abcdef"
PROTOCOL = "2026-07-28"


def execute(address, token, code):
    """The status and the body of the answer to a stateless call."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": PROTOCOL,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": "execute_code", "arguments": {"code": code}, "_meta": meta}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {
        "Authorization": f"Bearer {token}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": PROTOCOL,
        "Mcp-Method": "tools/call",
        "Mcp-Name": "execute_code",
    }
    connection = http.client.HTTPConnection(address, timeout=PATIENCE)
    connection.request("POST", "/mcp", json.dumps(call), headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_a_script_runs_for_a_caller_with_the_token_and_never_sees_it(project):
    project.env["PROTOAGENT_SERVE_TOKEN"] = TOKEN
    server = project.start("serve", "--http", "127.0.0.1:0", "--sandbox", "auto")
    announced = (re.match(r"listening on http://(.*)/mcp", line.decode()) for line in server.stderr)
    address = next(filter(None, announced))[1]

    code = "import os; print(6 * 7, os.environ.get('PROTOAGENT_SERVE_TOKEN'))"
    assert execute(address, "wrong", code)[0] == 401
    assert "42 None" in execute(address, TOKEN, code)[1]
