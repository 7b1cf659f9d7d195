"""What the tests of a real pydantic-ai agent share."""

import asyncio

from pydantic_ai import (
    ModelResponse,
    RunContext,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import FunctionModel


class Chat:
    """A model that makes the given calls, a turn each. A list is several calls in one turn."""

    def __init__(self, *turns):
        self._turns = list(turns)
        self.offers = []
        self.returns = []
        self.model = FunctionModel(self._respond)

    async def _respond(self, messages, info):
        self.offers.append({tool.name: tool.description for tool in info.function_tools})
        self.returns += [part for part in messages[-1].parts if isinstance(part, ToolReturnPart)]
        if not self._turns:
            return ModelResponse([TextPart("done")])
        turn = self._turns.pop(0)
        calls = turn if isinstance(turn, list) else [turn]
        return ModelResponse([ToolCallPart(*call) for call in calls])

    @property
    def replies(self):
        return [part.content for part in self.returns]

    @property
    def description(self):
        return self.offers[0]["execute_code"]


def talk(agent, *turns, **options):
    chat = Chat(*turns)
    chat.result = asyncio.run(agent.run("go", model=chat.model, **options))
    return chat


def whose(ctx: RunContext[str], n: int) -> str:
    return f"{ctx.deps}{n}"


def refund(amount: int) -> str:
    return f"refunded {amount}"


async def only_for_admin(ctx, definition):
    return definition if ctx.deps == "admin" else None
