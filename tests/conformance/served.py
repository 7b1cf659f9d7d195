"""The real `serve --http`, with the tools that scenarios name, behind a proxy adding the token."""

import contextlib
import json
import os
import re
import secrets
import socket
import socketserver
import subprocess
import sys
import threading

import suite

ANY_ARGUMENTS = {"type": "object"}
RICH_SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object"}},
    "properties": {"address": {"$ref": "#/$defs/address"}, "phone": {}, "email": {}},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"required": ["address"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}
IN_A_HEADER = {
    "type": "object",
    "properties": {"region": {"type": "string", "x-mcp-header": "Region"}},
}
# A call of one of these needs approval, which is how `serve` comes to ask a client's user.
ASKING = [
    "test_elicitation",
    "test_input_required_result_elicitation",
    "test_input_required_result_request_state",
    "test_input_required_result_tampered_state",
    "test_input_required_result_multi_round",
    "test_streaming_elicitation",
]
PARAMETERS = {
    **dict.fromkeys(ASKING, ANY_ARGUMENTS),
    "test_simple_text": ANY_ARGUMENTS,
    "test_error_handling": ANY_ARGUMENTS,
    "test_reconnection": ANY_ARGUMENTS,
    "test_logging_tool": ANY_ARGUMENTS,
    "test_tool_with_progress": ANY_ARGUMENTS,
    "test_trigger_tool_change": ANY_ARGUMENTS,
    "test_custom_header": IN_A_HEADER,
    "json_schema_2020_12_tool": RICH_SCHEMA,
}
BODIES = {
    "test_error_handling": "raise ValueError('as asked')",
    # `serve` notices the edit, and announces it.
    "test_trigger_tool_change": (
        "import json, os, pathlib; file = pathlib.Path(os.environ['EDITED']); "
        "tool = json.loads(file.read_text()); tool['description'] += ' Again.'; "
        "new = file.with_name('new'); new.write_text(json.dumps(tool)); new.replace(file)"
    ),
}


def write_project(folder):
    for name, parameters in PARAMETERS.items():
        tool = folder / "tools" / name
        tool.mkdir(parents=True)
        definition = {"description": "For a scenario.", "parameters": parameters}
        (tool / "tool.json").write_text(json.dumps(definition))
        body = BODIES.get(name, "return 'done'")
        (tool / "main.py").write_text(f"def run(input):\n    {body}\n")
    (folder / "tools.toml").write_text(f"""
        python = {json.dumps(sys.executable)}
        tools_dir = "tools"
        allow = {json.dumps([f"python_tools:{name}" for name in PARAMETERS])}
        ask = {json.dumps(ASKING)}
        # Scenarios leave questions open, and each of those holds a turn.
        max_runs = 64
        grants.test_trigger_tool_change = {{ write = ["tools/test_logging_tool"], env = ["EDITED"] }}
    """)


class AddToken(socketserver.StreamRequestHandler):
    """Passes one request on as it is, but for two headers, and then all that comes back."""

    def handle(self):
        head = b""
        while (line := self.rfile.readline()).strip():
            if not line.lower().startswith(b"connection:"):
                head += line
        added = f"Authorization: Bearer {self.server.token}\r\nConnection: close\r\n\r\n"
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target:
            target.sendall(head + added.encode())
            threading.Thread(target=copy, args=(self.rfile.read1, target), daemon=True).start()
            copy(target.recv, self.connection)


def copy(read, destination):
    with contextlib.suppress(OSError, ValueError):
        while piece := read(65536):
            destination.sendall(piece)
        destination.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def serving(folder):
    """Gives the URL for the suite."""
    write_project(folder)
    token = secrets.token_hex(32)
    words = [suite.BINARY, "serve", "--http", "127.0.0.1:0", "--config", folder / "tools.toml"]
    edited = str(folder / "tools/test_logging_tool/tool.json")
    variables = {**os.environ, "EDITED": edited, "PROTOAGENT_SERVE_TOKEN": token}
    server = subprocess.Popen(words, env=variables, stderr=subprocess.PIPE, text=True)
    try:
        log = ""
        while not (port := re.search(r"listening on http://127.0.0.1:(\d+)/mcp", log)):
            line = server.stderr.readline()
            assert line, log
            log += line
        with socketserver.ThreadingTCPServer(("127.0.0.1", 0), AddToken) as proxy:
            proxy.daemon_threads = True
            proxy.token, proxy.target_port = token, int(port[1])
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{proxy.server_address[1]}/mcp"
            proxy.shutdown()
    finally:
        server.kill()
        server.wait()
