"""Settings, policy, audit and what a host tells a model."""

import asyncio
import dataclasses
import json
import re
import sys
from datetime import timedelta

import protoagent_host
import pytest
from protoagent_host import Host, HostError, Settings, ToolError
from support import TOOLS, failure, finish, printed


def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


def erase(path: str) -> None:
    """Deletes a file for good."""


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"timout": 3}, "unknown setting `timout`.*did you mean `timeout`"),
        ({"denny": None}, "did you mean `deny`"),
        ({"polcy": lambda call: False}, "unknown setting `polcy`.*did you mean `policy`"),
        ({"sandbox": "requird"}, "`sandbox`: unknown value.*did you mean `required`"),
        ({"script_grants": {"raed": "."}}, "`script_grants`: unknown key.*did you mean `read`"),
        ({"timeout": -1}, "`timeout`: expected a positive number"),
        ({"max_calls": "many"}, "`max_calls`: invalid type"),
        ({"audit": print}, "`on_audit`"),
        ({"policy": "strict"}, "must be a function"),
        ({"config": "missing.toml"}, "missing.toml"),
    ],
)
def test_bad_settings_say_what_to_change(keywords, message):
    with pytest.raises(HostError, match=re.compile(message, re.DOTALL)):
        Host(**keywords)


def test_the_hints_name_every_setting():
    with pytest.raises(HostError) as raised:
        Host(zzzzzzzz=1)
    assert set(re.findall(r"`(\w+)`", str(raised.value))[1:]) == set(Settings.__annotations__)


def test_the_types_in_signatures_are_exported():
    assert {"ErrorKind", "Form", "Grants", "RateLimit", "Via"} <= set(protoagent_host.__all__)
    for name in protoagent_host.__all__:
        assert getattr(protoagent_host, name) is not None


def test_the_cache_is_where_the_environment_says(host_of, private_cache):
    assert printed(host_of(), "print(1)") == "1"
    assert list(private_cache.iterdir())


def test_keywords_override_a_config_file_but_keep_its_denials(tmp_path):
    (tmp_path / "note.txt").write_text("hello")
    config = tmp_path / "host.toml"
    config.write_text('workspace = "."\ndeny = ["list_dir"]\noutput_truncate = 2\nmax_calls = 1')
    keywords = {"deny": {"find_files"}, "timeout": timedelta(minutes=1), "max_calls": None}
    with Host(config=config, output_truncate=500, **keywords) as host:
        assert printed(host, "print(tools.read_file(path='note.txt'))") == "hello"
        assert "budget of 1 calls" in failure(host, "tools.current_time(); tools.current_time()")
        assert {tool.name for tool in host.tools() if not tool.bridged} == {
            "list_dir",
            "find_files",
        }
        with pytest.raises(ToolError):
            host.call("read_file", {"path": "host.toml"})


def test_an_outcome_has_the_fields_of_the_command(host_of, start):
    outcome = host_of(add).run("print(tools.add(a=1, b=2))\n1 / 0")
    _, stdout, _ = finish(start("-m", "protoagent_host", "run", "-", "--json"), "")
    assert set(dataclasses.asdict(outcome)) - {"_for_model"} == set(json.loads(stdout))
    assert (outcome.ok, outcome.exit_code, outcome.stdout) == (False, 1, "3\n")
    assert [(call.tool, call.success) for call in outcome.calls] == [("add", True)]
    assert outcome.sandbox.enforced and not outcome.sandbox.not_enforced
    assert "ZeroDivisionError" in outcome.for_model() and "1 x add" in outcome.for_model()


def test_scripts_run_on_this_python_by_default(host_of):
    assert printed(host_of(), "import sys; print(sys.prefix)") == sys.prefix


def test_a_name_that_means_nothing_is_a_host_error(host_of):
    host = host_of(add, allow=["ad"])
    for use in host.prepare, host.prompt, lambda: host.run(""), lambda: host.call("add"):
        with pytest.raises(HostError, match="did you mean `add`"):
            use()


@pytest.mark.parametrize("fence", [["add"], "add", []])
def test_a_fence_narrows_everything(host_of, fence):
    host = host_of(add, erase)
    for text in [
        host.stub(fence=fence),
        host.prompt(fence=fence),
        host.search("delete a file", fence=fence),
        host.describe(["erase"], fence=fence).replace("no function `erase`", ""),
        host.execute_code_definition("mcp", fence=fence)["description"],
        host.execute_code_tool(fence=fence).description,
    ]:
        assert "erase" not in text
    assert not host.run("tools.erase(path='x')", fence=fence).ok
    assert host.run("tools.add(a=1, b=1)", fence=fence).ok == bool(fence)
    with pytest.raises(ToolError, match="Blocked by policy"):
        host.call("erase", {"path": "x"}, fence=fence)


def test_text_and_definitions_for_a_model(host_of):
    host = host_of(add, erase)
    assert "add(a" in host.prompt() and "add(a" in host.search("sum of numbers", 1)
    assert "Deletes a file for good." in host.describe("erase")
    assert host.definition("add", "openai")["function"]["parameters"]["required"] == ["a", "b"]
    assert host.definition("add", "anthropic")["input_schema"]["required"] == ["a", "b"]
    execute_code = host.execute_code_definition("mcp")
    assert execute_code["inputSchema"]["required"] == ["code"]
    assert "erase(path" in execute_code["description"]
    with pytest.raises(HostError, match="expected one of `openai`, `anthropic`, `mcp`"):
        host.definition("add", "gemini")


def test_a_call_under_a_providers_names_arrives_under_the_real_ones():
    rows = []
    parameters = {"type": "object", "properties": {"ids[]": {"type": "array"}}}
    with Host(tools=["files.read"], on_audit=rows.append) as host:
        host.register(lambda call: call.arguments, name="files.read", parameters=parameters)
        openai = host.definition("files.read", "openai")["function"]
        anthropic = host.definition("files.read", "anthropic")
        assert openai["parameters"]["properties"] == {"ids[]": {"type": "array", "items": {}}}
        [key] = anthropic["input_schema"]["properties"]
        for name in openai["name"], anthropic["name"], key:
            assert re.fullmatch("[A-Za-z0-9_-]{1,64}", name)
        assert host.call(openai["name"], {"ids[]": [1]}) == {"ids[]": [1]}
        assert host.call(anthropic["name"], {key: [1]}) == {"ids[]": [1]}
    assert [(row.tool, row.args) for row in rows] == [("files.read", {"ids[]": [1]})] * 2


def test_a_tool_that_needs_a_person_is_only_called_directly(caplog):
    with Host(tools=["confirm"]) as host:
        host.register(lambda: "yes", name="confirm", needs_person=True)
        assert host.call("confirm") == "yes"
        assert "`confirm` is" in caplog.text and "confirm" not in host.stub()
        assert failure(host, "tools('confirm')").startswith("ToolBlockedError")


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("verdict", "reason"),
    [
        (None, None),
        (True, None),
        ("not today", "not today"),
        (False, "the policy hook refused `note`"),
        ("", "the policy hook refused `note`"),
        (1, "the policy hook's answer is of type int, not None, a bool or a reason"),
        (PermissionError("no"), "PermissionError: no"),
    ],
)
def test_the_policy_hook_decides_on_both_routes(host_of, is_async, verdict, reason):
    asked, ran = [], []

    def note(text: str) -> None:
        ran.append(text)

    def policy(call):
        asked.append((call.tool, call.arguments, call.via))
        if isinstance(verdict, Exception):
            raise verdict
        return verdict

    async def async_policy(call):
        return policy(call)

    host = host_of(note, policy=async_policy if is_async else policy)
    refusal = failure(host, "tools.note(text='a')")
    if reason is None:
        asyncio.run(host.acall("note", {"text": "b"}))
        assert (refusal, ran) == ("", ["a", "b"])
    else:
        with pytest.raises(ToolError) as raised:
            asyncio.run(host.acall("note", {"text": "b"}))
        assert (raised.value.kind, str(raised.value)) == ("blocked", f"Blocked by policy: {reason}")
        assert (refusal, ran) == (f"ToolBlockedError {raised.value}", [])
    assert asked == [("note", {"text": "a"}, "ptc"), ("note", {"text": "b"}, "direct")]


@pytest.mark.parametrize("is_async", [False, True])
def test_every_row_is_delivered_before_the_caller_goes_on(host_of, tmp_path, is_async):
    rows = []

    async def append(row):
        await asyncio.sleep(0)
        rows.append(row)

    host = host_of(add, on_audit=append if is_async else rows.append, audit=tmp_path / "audit")
    outcome = host.run("tools.add(a=1, b=2)\ntools.add(a=1, b='2')", session_id="chat")
    asyncio.run(host.acall("add", {"a": 2, "b": 2}, session_id="chat"))
    summaries = [(row.tool, row.kind, row.session_id) for row in rows]
    assert summaries == [
        ("ptc:add", None, "chat"),
        ("ptc:add", "arguments", "chat"),
        ("add", None, "chat"),
    ]
    written = json.loads((tmp_path / "audit").read_text().splitlines()[0])
    assert dataclasses.asdict(rows[0]) == {**written, "kind": None, "hash": None, "approval": None}
    assert rows[0].run_id == outcome.run_id
    assert (host.stats()["add"]["calls"], host.stats()["add"]["failures"]) == (3, 1)


def test_an_audit_callback_that_raises_is_a_warning(host_of):
    outcome = host_of(add, on_audit=lambda row: 1 / 0).run("tools.add(a=1, b=2)")
    assert outcome.ok and "ZeroDivisionError" in outcome.warnings[0]


def test_mcp_servers_and_user_tools(tmp_path):
    server = {"command": str(TOOLS / "node/node_modules/.bin/mcp-server-everything")}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"demo": server}}))
    folder = tmp_path / "tools/version"
    folder.mkdir(parents=True)
    definition = {"description": "Says its version.", "parameters": {"type": "object"}}
    (folder / "tool.json").write_text(json.dumps(definition))
    (folder / "main.py").write_text("def run(input):\n    return 1")
    sources = {"mcp_config": tmp_path / "mcp.json", "tools_dir": [tmp_path / "tools"]}
    with Host(tools=["demo_echo", "python_tools:version"], **sources) as host:
        asyncio.run(host.aprepare())
        assert (
            printed(host, "print(tools.demo_echo(message='hi'), tools.version())") == "Echo: hi 1"
        )
        (folder / "main.py").write_text("def run(input):\n    return 2")
        host.reload()
        assert host.call("version") == 2


def test_a_direct_call_keeps_every_part_of_an_mcp_result(tmp_path):
    caption = {"type": "text", "text": "Found 1."}
    image = {"type": "image", "mimeType": "image/png", "data": "QUJD"}
    reply = {"content": [caption, image], "structuredContent": {"ids": [7]}}
    tools = [
        {"name": "untyped", "reply": reply},
        {"name": "typed", "outputSchema": {"type": "object"}, "reply": reply},
    ]
    server = TOOLS.parents[1] / "tests/host/mcp/fixtures/quirky.py"
    entry = {"command": sys.executable, "args": [str(server), "--tools", json.dumps(tools)]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"q": entry}}))
    with Host(mcp_config=tmp_path / "mcp.json", allow=["mcp:q"]) as host:
        untyped, typed = host.call("q_untyped"), host.call("q_typed")
    assert (untyped, untyped.json(), untyped.blocks) == ("Found 1.", {"ids": [7]}, [caption, image])
    assert (typed, typed.blocks) == ({"ids": [7]}, [caption, image])
