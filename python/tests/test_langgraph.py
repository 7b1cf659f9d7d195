"""A person's answer in a graph never reaches a tool that a script calls."""

import contextvars
import dataclasses
import sys

import langgraph.types
import pytest
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import tool
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command
from protoagent_host import _langgraph
from support import ROOT
from test_langchain import CONFIG, agent

ASKED = "asked for a person in mid-call"


@pytest.fixture
def pay(paid):
    @tool
    def pay() -> None:
        """Pays, if a person agrees."""
        paid.append(langgraph.types.interrupt("Pay?"))

    return pay


@tool
def region(config: RunnableConfig) -> str:
    """Reads the program's own part of the config."""
    return config["configurable"]["region"]


def after_a_yes(host, code, prepare=lambda: None):
    """What a script prints in a node that was resumed with a "yes" to another question."""
    execute_code = host.execute_code_tool()
    asked = []

    @tool
    def ask_then_run(runtime: ToolRuntime) -> str:
        """Asks a harmless question, and runs a script."""
        if not asked:
            asked.append(True)
            return langgraph.types.interrupt("Carry on?")
        prepare()
        return execute_code.invoke({"code": code, "runtime": runtime})

    graph = agent([ask_then_run], ("ask_then_run", {}))
    assert graph.invoke({"messages": [("user", "go")]}, CONFIG)["__interrupt__"]
    return graph.invoke(Command(resume="yes"), CONFIG)["messages"][2].text


def test_a_tool_that_asks_gets_no_answer(host_of, pay, paid, caplog):
    assert ASKED in after_a_yes(host_of(pay), "pay()")
    assert not paid and not caplog.text


def test_nor_through_the_config_of_its_runtime(host_of, pay, paid):
    @tool
    def delegate(runtime: ToolRuntime) -> None:
        """Has another tool pay."""
        pay.invoke({}, runtime.config)

    assert ASKED in after_a_yes(host_of(delegate), "delegate()")
    assert not paid


def test_nor_does_the_policy_hook(host_of):
    host = host_of(region, policy=lambda call: langgraph.types.interrupt("Allow?") == "yes")
    assert "Blocked by policy" in after_a_yes(host, "region()")


def another_version(monkeypatch):
    monkeypatch.setattr(_langgraph, "_installed_version", lambda: "1.30.0")


def rename_key(monkeypatch, key):
    for name, module in list(sys.modules.items()):
        if name.startswith("langgraph.") and "CONFIG_KEY_SCRATCHPAD" in vars(module):
            monkeypatch.setattr(module, "CONFIG_KEY_SCRATCHPAD", key)


def add_field(monkeypatch):
    tasks = sys.modules["langgraph.pregel._algo"]

    @dataclasses.dataclass(frozen=True)
    class Wider(tasks.PregelScratchpad):
        answers: tuple = ()

    monkeypatch.setattr(tasks, "PregelScratchpad", Wider)


CHANGES = {
    "another version": another_version,
    "another private key": lambda monkeypatch: rename_key(monkeypatch, "__pregel_notes"),
    "a key that looks public": lambda monkeypatch: rename_key(monkeypatch, "notes"),
    "another field": add_field,
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_unknown_langgraph_fails_only_the_tool_that_asks(
    host_of, pay, paid, monkeypatch, caplog, change
):
    CHANGES[change](monkeypatch)
    _langgraph._WARNED_OF.clear()
    text = after_a_yes(host_of(pay, region), "print(region())\npay()")
    assert text.startswith("north\n") and "ToolError: pay:" in text
    assert not paid
    assert caplog.text.count("Install `langgraph>=1,<1.4`") == 1


def test_if_answers_are_kept_elsewhere_no_python_tool_runs(host_of, pay, paid, monkeypatch):
    """As if `interrupt` had a context variable of its own."""
    elsewhere = contextvars.ContextVar("elsewhere")
    real_interrupt = langgraph.types.interrupt

    def interrupt(question):
        var_child_runnable_config.set(elsewhere.get(var_child_runnable_config.get()))
        return real_interrupt(question)

    another_version(monkeypatch)
    monkeypatch.setattr(langgraph.types, "interrupt", interrupt)
    host = host_of(pay, tools=["pay", "current_time"], workspace=".")
    text = after_a_yes(
        host,
        "print(bool(current_time()))\npay()",
        prepare=lambda: elsewhere.set(var_child_runnable_config.get()),
    )
    assert text.startswith("True\n")
    assert "ToolBlockedError" in text and "`pay` wasn't called: LangGraph 1.30.0" in text
    assert not paid


def test_outside_a_graph_an_unknown_version_changes_nothing(host_of, monkeypatch, caplog):
    @tool
    def hidden(config: RunnableConfig) -> int:
        """Reads a key that looks like one of LangGraph's."""
        return config["configurable"]["__mine"]

    another_version(monkeypatch)
    host = host_of(hidden)
    chain = RunnableLambda(lambda _: host.call("hidden"))
    assert chain.invoke(None, {"configurable": {"__mine": 1}}) == 1
    assert not caplog.text


def test_the_extra_installs_the_versions_that_are_known():
    assert f'"{_langgraph.KNOWN_RANGE}"' in (ROOT / "pyproject.toml").read_text()
    assert _langgraph._installed_version().startswith(_langgraph.KNOWN_VERSIONS)
