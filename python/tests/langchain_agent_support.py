"""What the tests of a real LangChain agent share."""

from dataclasses import dataclass
from typing import Any

from langchain.agents import AgentState
from langchain.tools import ToolRuntime
from langchain_core.tools import tool


@dataclass
class User:
    name: str


class State(AgentState):
    allowed: Any


@tool
async def whose(runtime: ToolRuntime[User]) -> str:
    """Names the user."""
    return runtime.context.name


@tool
def ping() -> str:
    """Answers."""
    return "pong"
