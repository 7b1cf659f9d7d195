"""Which tools scripts get, and which are refused, in a real LangChain agent."""

from typing import Annotated, Callable, Optional

import pytest
from langchain_agent_support import User, ping, whose
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, StructuredTool, tool
from langchain_support import Chat, attempt, script
from langgraph.types import Command
from protoagent_host import Host, HostError
from protoagent_host.langchain import code_tools
from pydantic import BaseModel
from test_manual import follow


def test_a_user_tool_is_offered_with_all_its_arguments(mode, tmp_path):
    folder = tmp_path / "echo"
    folder.mkdir()
    (folder / "tool.json").write_text(
        '{"description": "Echoes.", "parameters": '
        '{"type": "object", "properties": {"config": {"type": "string"}}}}'
    )
    (folder / "main.py").write_text("def run(input):\n    return input['config']\n")
    with code_tools([], tools_dir=tmp_path, allow=["echo"]) as tools:
        (answer,) = Chat(mode, tools).turn(("echo", {"config": "mine"}))
    assert answer.text == "mine"


def test_tools_that_no_script_can_call_stay_with_the_model(mode):
    @tool
    def hand_off() -> Command:
        """Steers the graph."""

    final = tool("finish", description="Ends.", return_direct=True)(lambda: "the end")
    task = tool("task", description="Starts an agent.")(lambda: "")
    providers = {"type": "web_search"}
    given = [ping, hand_off, final, task, providers, whose]
    with code_tools(given, tools=["ping", "finish"], deny=["task"]) as tools:
        assert tools[1:] == [hand_off, final, providers, whose]
        answers = Chat(mode, tools).turn(script(attempt("tools.finish()")), ("finish", {}))
    assert answers[0].text.startswith("ToolBlockedError") and answers[1].text == "the end"
    with pytest.raises(HostError, match="can't ask about `finish`"):
        code_tools([final], ask=["finish"])


def test_two_tools_of_one_name_are_an_error():
    with pytest.raises(HostError, match="two tools are named `ping`"):
        code_tools([ping, ping])


class Connection:
    pass


@pytest.mark.parametrize("kind", [Callable[[int], int], Connection, list[Connection]])
def test_a_type_that_cannot_cross_is_refused_by_name(kind):
    @tool
    def query(text: str, via: kind) -> str:
        """Takes what no script can send."""

    with pytest.raises(HostError, match="`via`"):
        code_tools([query])
    with Host() as host, pytest.raises(HostError, match="`via`"):
        host.register(query)


def test_so_is_a_class_and_an_injected_value_inside_an_argument():
    class Query(BaseModel):
        user: Annotated[str, InjectedToolArg] = "nobody"

    def find(query: Query) -> None:
        """Would let a script choose the user."""

    def make(kind: type[Connection]) -> None:
        """Takes a class."""

    with pytest.raises(HostError, match="parameter `query`: its field `user`"):
        code_tools([find])
    with pytest.raises(HostError, match="parameter `kind`: its type can't cross"):
        code_tools([make])


def test_an_optional_config_is_hidden_too(chat_with):
    @tool
    def tenant(config: Optional[RunnableConfig] = None) -> str:
        """Takes a config that LangChain doesn't fill."""
        return str(config)

    assert chat_with(tenant).run(attempt("tools.tenant(config={})")).startswith("ToolArgumentError")


def orders(user: Annotated[str, InjectedToolArg]) -> str:
    """Needs a value that no graph has."""


@pytest.mark.parametrize("schema", [None, {"type": "object", "properties": {}}])
def test_an_injected_argument_that_nothing_fills_is_refused_by_name(host_of, caplog, schema):
    unfillable = StructuredTool.from_function(orders, args_schema=schema)
    with pytest.raises(HostError, match="`orders` needs `user` injected"):
        code_tools([unfillable])
    # `register` has always taken it, so there each call is refused.
    text = host_of(unfillable).run("orders()").for_model()
    assert "needs `user` injected" in text and text.endswith("No tool call ran.")
    assert "needs `user` injected" in caplog.text


def test_a_parameter_named_runtime_is_filled_as_a_tool_node_fills_it(mode):
    def bare(runtime) -> str:
        """Has no annotation."""
        return runtime.context.name

    def marked(runtime: Annotated[object, InjectedToolArg] = None, **others) -> str:
        """Is made as tools of MCP servers are."""
        return runtime.context.name

    loose = StructuredTool.from_function(marked, args_schema={"type": "object", "properties": {}})
    with code_tools([bare, loose]) as tools:
        chat = Chat(mode, tools, context_schema=User)
        assert chat.run("print(bare(), marked())", context=User("ada")) == "ada ada"
    assert "runtime" not in tools[0].description


def test_run_options_hold_for_each_run_of_the_single_tool(host_of):
    execute_code = host_of(ping).execute_code_tool(max_calls=1, files={"note.txt": "hi"})
    text = execute_code.invoke("print(open('note.txt').read())\n" + attempt("ping()") * 2)
    assert text.startswith("hi\npong\nToolBlockedError")


def test_the_manual(capsys):
    assert "agent" in follow("docs/langchain.md", capsys)
