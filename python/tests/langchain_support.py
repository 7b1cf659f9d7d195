"""A real LangChain agent on a scripted model."""

import asyncio
import uuid

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver

MODES = ["invoke", "ainvoke"]
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


class ScriptedModel(BaseChatModel):
    """Makes the next of its rounds of calls, or says that it is done."""

    rounds: list = []  # noqa: RUF012
    offered: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        self.offered = list(tools)
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        calls = self.rounds.pop(0) if self.rounds else []
        calls = calls(messages) if callable(calls) else calls
        calls = [{"name": name, "args": args, "id": uuid.uuid4().hex} for name, args in calls]
        reply = AIMessage("" if calls else "done", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def script(code, **arguments):
    return "execute_code", {"code": code, **arguments}


def attempt(call):
    """Code that prints a call's result, or else the class and the message of its error."""
    return f"try:\n    print({call})\nexcept RuntimeError as e:\n    print(type(e).__name__, e)\n"


class Chat:
    def __init__(self, mode, tools, **options):
        self.mode = mode
        self.model = ScriptedModel()
        options.setdefault("checkpointer", InMemorySaver())
        self.agent = create_agent(self.model, tools, **options)

    def send(self, request, thread="chat-1", context=None):
        config = {"configurable": {"thread_id": thread}} if thread else {}
        ended = getattr(self.agent, self.mode)(request, config, context=context)
        return asyncio.run(ended) if self.mode == "ainvoke" else ended

    def turn(self, *rounds, thread="chat-1", context=None, **state):
        """The answers to the model's calls. A round is one call, a list, or a function for one."""
        self.model.rounds = [[each] if isinstance(each, tuple) else each for each in rounds]
        messages = self.send({"messages": [("user", "go")], **state}, thread, context)["messages"]
        start = max(index for index, message in enumerate(messages) if message.type == "human")
        return [message for message in messages[start:] if isinstance(message, ToolMessage)]

    def run(self, code, **options):
        """What the model reads after one script."""
        (answer,) = self.turn(script(code), **options)
        return answer.text
