"""What the tests of a real agent of the OpenAI Agents SDK share."""

import asyncio
import uuid

from agents import (
    RunConfig,
    RunContextWrapper,
    Runner,
    function_tool,
    set_trace_processors,
)
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

# The default processor sends traces to OpenAI.
set_trace_processors([])


class Chat:
    """A model that makes the given calls, a turn each. A turn may be a list, or a function."""

    def __init__(self, *turns):
        self._turns = list(turns)
        self.offers = []
        self.replies = []
        self.model = ScriptedModel([ModelStep.respond(self._respond)] * (len(turns) + 1))

    def _respond(self, call):
        self.offers.append({tool.name: getattr(tool, "description", "") for tool in call.tools})
        assert len(self.offers[-1]) == len(call.tools)
        self.replies = [item["output"] for item in call.input if "output" in item]
        if not self._turns:
            return [assistant_message("done")]
        turn = self._turns.pop(0)
        turn = turn(self.replies) if callable(turn) else turn
        calls = turn if isinstance(turn, list) else [turn]
        return [function_call(*each, call_id=uuid.uuid4().hex) for each in calls]

    @property
    def description(self):
        return self.offers[0]["execute_code"]


def talk(agent, *turns, user="ann", **config):
    chat = Chat(*turns)
    config = RunConfig(model=chat.model, **config)
    chat.result = asyncio.run(Runner.run(agent, "go", context=user, run_config=config))
    return chat


@function_tool
def whose(ctx: RunContextWrapper[str], n: int) -> str:
    return f"{ctx.context}{n}"


def refund(amount: int) -> str:
    """Gives money back."""
    return f"refunded {amount}"


def is_admin(ctx, agent):
    return ctx.context == "admin"
