"""A login to a server on loopback, whose tokens each last for one call."""

import json
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from portable_support import PATIENCE

RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
    "tools/list": {"tools": [{"name": "hello", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "hello"}]},
}


class Handler(BaseHTTPRequestHandler):
    """It publishes no metadata, so its addresses are those of MCP 2025-03-26."""

    def do_GET(self):
        self.reply(404, {})

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/register":
            self.reply(201, {"client_id": "c", "redirect_uris": []})
        elif self.path == "/token":
            self.server.grants.append(dict(parse_qsl(text)))
            self.server.token = token = f"token-{len(self.server.grants)}"
            self.reply(200, {"token_type": "bearer", "access_token": token, "refresh_token": token})
        elif self.headers["Authorization"] != f"Bearer {self.server.token}":
            self.reply(401, {})
        else:
            request = json.loads(text)
            if request["method"] == "tools/call":
                self.server.token = None
            result = RESULTS.get(request["method"])
            self.reply(200 if result else 400, {"id": request.get("id"), "result": result})

    def reply(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.token, server.grants = None, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_login_is_kept_renewed_and_ended(project, server):
    url = f"http://127.0.0.1:{server.server_port}/mcp"
    project.write("mcp.json", {"mcpServers": {"s": {"url": url}}})
    flags = ["--mcp-config", "mcp.json"]
    login = project.start("login", "s", "--no-browser", *flags)
    address = next(line for line in map(bytes.decode, login.stderr) if line.startswith("http"))
    asked = dict(parse_qsl(urlsplit(address.strip()).query))
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    browser.open(f"{asked['redirect_uri']}?code=c&state={asked['state']}").close()
    assert login.wait(PATIENCE) == 0

    for _ in range(3):
        assert json.loads(project.command("call", "s_hello", *flags)[0]) == "hello"
    assert [grant.get("refresh_token") for grant in server.grants] == [None, "token-1", "token-2"]

    project.command("logout", "s", *flags)
    assert "login s" in project.command("call", "s_hello", *flags, status=2)[1]
