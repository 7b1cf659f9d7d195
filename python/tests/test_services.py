"""What a service with many users, and its tests, need."""

import pickle
import sys

import pytest
from protoagent_host import Host, HostError, ToolError
from support import ROOT, failure


def pay(n: int) -> str:
    return "real"


def test_a_rate_limit_for_each_session(host_of):
    host = host_of(pay, session_rate_limits={"pay": {"max": 1, "window_seconds": 3600}})
    made = [host.run("pay(1)", session_id=user).ok for user in ("ann", "ann", "bob")]
    assert made == [True, False, True]


def test_fakes_nest_keep_the_schema_and_end_with_their_block(host_of):
    async def inner(n):
        return f"inner {n}"

    host = host_of(pay)
    with host.fake("pay", lambda n: f"outer {n}"):
        with host.fake("pay", inner):
            assert host.run("pay(2)").value == "inner 2"
        assert host.call("pay", {"n": 2}) == "outer 2"
        assert failure(host, "pay('x')").startswith("ToolArgumentError")
    assert host.run("pay(2)").value == "real"
    host.fake("pay", lambda n: "with no block")
    assert host.run("pay(2)").value == "with no block"


def test_a_server_in_code_gets_its_secret_and_its_tool_can_be_faked():
    server = ROOT / "tests/host/mcp/fixtures/quirky.py"
    entry = {"command": sys.executable, "args": [server], "env": {"COLOUR": "${TINT}"}}
    settings = {"mcp_servers": {"q": entry}, "secrets": {"TINT": "dummy-tint-value"}}
    with Host(allow=["mcp:q"], deny=["q_crash"], **settings) as host:
        assert host.run("q_launch().json()['env']['COLOUR']").value == "[masked]"
        with host.fake("q_add", lambda a, b: "faked"), host.fake("q_crash", dict):
            assert host.run("q_add(1, 2)").value == "faked"
            with pytest.raises(ToolError, match="deny list"):
                host.call("q_crash")
        assert host.run("q_add(1, 2)").value == "3"


def test_an_error_says_what_it_is_about(host_of):
    host = host_of(pay)
    with host.session() as closed:
        pass
    failing = {
        "settings": lambda: Host(timeout="soon"),
        "tools": lambda: host.register(pay),
        "input": lambda: host.run("", files=["/none"]),
        "session_ended": lambda: closed.run(""),
    }
    for kind, action in failing.items():
        with pytest.raises(HostError) as raised:
            action()
        assert pickle.loads(pickle.dumps(raised.value)).kind == kind


def test_an_api_in_code_is_typed_and_can_be_faked():
    document = ROOT / "tests/host/openapi/fixtures/recorder.yaml"
    api = {"document": document, "base_url": "http://127.0.0.1:1"}
    with Host(openapi={"r": api}, allow=["r_get"]) as host:
        assert "127.0.0.1:1 can't be reached" in failure(host, "r_get('a')")
        host.fake("r_get", lambda name: {"id": len(name)})
        script = "got = with_response(r_get, 'abc')\n[got.status, got.headers, got.body]"
        assert host.run(script).value == [200, {}, {"id": 3}]
        assert "pass the function" in host.run("with_response(r_get('a'))").stderr
