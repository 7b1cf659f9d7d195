import pytest
from agents import (
    Agent,
)
from protoagent_host.openai_agents import code_tools


@pytest.fixture
def agent_of():
    made = []

    def make(tools, agent=None, /, **keywords):
        made.append(code_tools(tools, **keywords))
        return Agent("assistant", tools=made[-1], **agent or {})

    yield make
    for tools in made:
        tools.close()
