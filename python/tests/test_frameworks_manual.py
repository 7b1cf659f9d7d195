"""The agents of docs/frameworks.md, each run on a scripted model."""

import test_openai_agents
import test_pydantic_ai
from agent_support import caught, code
from test_manual import follow


def test_the_manuals_agents(capsys):
    names = follow("docs/frameworks.md", capsys)
    chat = test_pydantic_ai.talk(names["agent"], code("sum(orders(2024))"), deps="ann")
    assert chat.replies == ["42"]
    chat = test_openai_agents.talk(names["assistant"], caught("refund(5)", "refund(500)"))
    assert chat.replies[0].startswith("5 to ann\nToolBlockedError")
