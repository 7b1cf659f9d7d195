import pytest
from protoagent_host.pydantic_ai import CodeToolset
from pydantic_ai import (
    Agent,
    FunctionToolset,
)


@pytest.fixture
def code_toolset():
    made = []

    def make(tools, /, **keywords):
        toolset = FunctionToolset(tools) if isinstance(tools, list) else tools
        made.append(CodeToolset(toolset, **keywords))
        return made[-1]

    yield make
    for toolset in made:
        toolset.close()


@pytest.fixture
def agent_of(code_toolset):
    def make(tools, agent=None, /, **keywords):
        return Agent(toolsets=[code_toolset(tools, **keywords)], **agent or {})

    return make
