"""The agents of docs/frameworks.md, each run on a scripted model."""

import openai_agents_support
import pydantic_ai_support
from agent_support import caught, code
from test_manual import follow


def test_the_manuals_agents(capsys):
    names = follow("docs/frameworks.md", capsys)
    chat = pydantic_ai_support.talk(names["agent"], code("sum(orders(2024))"), deps="ann")
    assert chat.replies == ["42"]
    chat = openai_agents_support.talk(names["assistant"], caught("refund(5)", "refund(500)"))
    assert chat.replies[0].startswith("5 to ann\nToolBlockedError")
