"""Approval, in a real LangChain agent."""

import pytest
from langchain_agent_support import User
from langchain_support import attempt
from langgraph.types import interrupt


@pytest.mark.parametrize("is_async", [False, True])
def test_one_call_is_approved_and_one_declined(chat_with, pay, paid, is_async):
    asked = []

    def approve(question):
        asked.append((question.tool, question.arguments, question.session_id))
        return question.arguments["cents"] < 100

    async def approve_later(question):
        return approve(question)

    chat = chat_with(pay, ask=["pay"], approve=approve_later if is_async else approve)
    text = chat.run(attempt("pay(5)") + attempt("pay(500)"), context=User("ada"))
    assert text.startswith("paid\nToolBlockedError")
    assert asked == [("pay", {"cents": 5}, "chat-1"), ("pay", {"cents": 500}, "chat-1")]
    assert paid == [("ada", 5)]


def test_with_nobody_to_ask_the_call_is_refused(chat_with, pay, paid):
    text = chat_with(pay, ask=["pay"]).run(attempt("pay(5)"), context=User("ada"))
    assert text.startswith("ToolBlockedError") and not paid


def test_approve_cannot_interrupt_the_graph(chat_with, pay, paid):
    """Resuming would run the script again from its first line."""
    chat = chat_with(pay, ask=["pay"], approve=lambda question: interrupt(question.text))
    text = chat.run(attempt("pay(5)"), context=User("ada"))
    assert text.startswith("ToolBlockedError") and not paid
