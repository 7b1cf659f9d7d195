import pytest
from langchain.tools import ToolRuntime
from langchain_agent_support import State, User
from langchain_core.tools import tool
from langchain_support import MODES, Chat
from protoagent_host.langchain import code_tools


@pytest.fixture(params=MODES)
def mode(request):
    return request.param


@pytest.fixture(params=["code_tools", "execute_code_tool"])
def chat_with(request, mode, host_of):
    """Makes an agent by either way in, for what both can do."""
    lists = []

    def make(*tools, fence=None, **keywords):
        if request.param == "code_tools":
            offered = code_tools(tools, fence=fence, **keywords)
            lists.append(offered)
        else:
            offered = [host_of(*tools, **keywords).execute_code_tool(fence=fence, sessions=True)]
        return Chat(mode, offered, context_schema=User, state_schema=State)

    yield make
    for each in lists:
        each.close()


@pytest.fixture
def pay(paid):
    @tool
    def pay(cents: int, runtime: ToolRuntime[User]) -> str:
        """Pays for the user."""
        paid.append((runtime.context.name, cents))
        return "paid"

    return pay
