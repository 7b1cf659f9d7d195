"""The calls that one script makes of a pydantic-ai agent's tools."""

from __future__ import annotations

import asyncio
import base64
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from pydantic import ValidationError
from pydantic_ai import (
    AbstractToolset,
    ApprovalRequired,
    BinaryContent,
    CallDeferred,
    ModelResponse,
    ModelRetry,
    RunContext,
    ToolCallPart,
    ToolFailed,
    ToolRetriesExceeded,
    ToolReturn,
    ToolsetTool,
    UsageLimitExceeded,
    WrapperToolset,
)
from pydantic_ai.messages import FileUrl, TextContent, UploadedFile
from pydantic_ai.tool_manager import ToolManager

from . import _crossing, _functions, _media
from ._base64_models import refuse_undecoded
from ._callbacks import NeedsApproval, Rejection
from ._code_tools import end_agent_run
from ._media import Block
from ._tool import Schema, Tool, dump_any
from ._turns import Turns
from ._types import Call, Reply, ToolError, WithBlocks

MEDIA_CLASSES = (
    "AudioUrl",
    "BinaryContent",
    "BinaryImage",
    "DocumentUrl",
    "ImageUrl",
    "UploadedFile",
    "VideoUrl",
)
# The validators of a tool made from a schema and of an MCP server's, which expect JSON as it came.
UNCHECKED = ("any", "dict[str,any]")


class ScriptCalls:
    """Sends each call through a tool manager of its own, so that the agent's hooks all see it."""

    def __init__(
        self,
        toolset: AbstractToolset[Any],
        tools: Mapping[str, ToolsetTool[Any]],
        ctx: RunContext[Any],
        failed_calls: list[str],
    ) -> None:
        self._toolset = toolset
        self._tools = {name: _taking_bytes(tool) for name, tool in tools.items()}
        self._ctx = ctx
        self._failed_calls = failed_calls
        self._turns = Turns()
        # The place under `max_tool_concurrency` that `execute_code` holds.
        self._own_place = asyncio.Lock()
        self._metadata: dict[str, Any] = {}
        self._revealed: list[str] = []

    def tools(self) -> list[Tool]:
        return [self._to_tool(tool) for tool in self._tools.values()]

    def answer(self, reply: Reply) -> Any:
        """The result of `execute_code`, with what inner calls returned for the application."""
        if reply.is_error and not (reply.blocks or self._metadata or self._revealed):
            # Not `ModelRetry`: by default, a second faulty script would end the run.
            raise ToolFailed(reply.text)
        shown = [_to_content(block) for block in reply.blocks]
        return ToolReturn(
            [reply.text, *shown] if shown else reply.text,
            metadata=self._metadata or None,
            tools=self._revealed or None,
        )

    def _to_tool(self, tool: ToolsetTool[Any]) -> Tool:
        definition = tool.tool_def
        description = definition.description or ""
        returns = definition.return_schema or None
        if _media.mentions(returns, *MEDIA_CLASSES):
            description, returns = f"{description}\n\n{_media.HINT}".strip(), None
        elif returns is not None:
            returns = _crossing.offer_bytes(returns)
        parameters = definition.parameters_json_schema
        if isinstance(tool.args_validator, _BytesValidator):
            parameters = tool.args_validator.parameters
        return Tool(definition.name, description, parameters, self._call, returns)

    async def _call(self, call: Call) -> Any:
        # The same when the host calls again with a person's yes.
        call_id = f"{call.via}_{call.run_id}_{call.call_number}"
        part = ToolCallPart(call.tool, json.dumps(call.arguments), call_id)
        counted = _CountedCall(self._toolset, _calls_to_come(self._ctx), self._failed_calls)
        manager = ToolManager(counted, self._ctx.root_capability, self._ctx, self._tools)
        agents_manager = self._ctx.tool_manager or manager
        try:
            validated = await manager.validate_tool_call(
                part, approved=call.approved, wrap_validation_errors=False
            )
            refuse_undecoded(call, validated.validated_args)
            counted.check_limit(self._ctx)
            if self._tools[call.tool].tool_def.kind == "unapproved" and not call.approved:
                raise ApprovalRequired
            async with self._room_for(part, manager):
                result = await manager.execute_tool_call(validated, wrap_validation_errors=False)
        except Exception as error:  # noqa: BLE001
            if not isinstance(error, ApprovalRequired):
                self._failed_calls.append(call_id)
            if isinstance(error, (ModelRetry, ValidationError)):
                self._check_retries(call.tool, error)
                agents_manager.failed_tools.add(call.tool)
            _fail(call, error, counted)
        agents_manager.succeeded_tools.add(call.tool)
        return self._to_result(result, call_id)

    def _check_retries(self, name: str, error: Exception) -> None:
        """Ends the run if earlier steps have used up the tool's retries."""
        limit = self._tools[name].max_retries
        if self._ctx.retries.get(name, 0) >= limit:
            message = f"Tool {name!r} failed in a script, past its max retries count of {limit}"
            exceeded = ToolRetriesExceeded(
                message,
                name,
                limit,
                "model_retry" if isinstance(error, ModelRetry) else "validation_error",
            )
            exceeded.__cause__ = error
            end_agent_run(exceeded)

    @asynccontextmanager
    async def _room_for(self, part: ToolCallPart, manager: ToolManager[Any]) -> AsyncIterator[None]:
        """Waits as `sequential` and `max_tool_concurrency` would have a direct call wait."""
        mode = manager.get_parallel_execution_mode()
        is_alone = mode == "sequential" or manager.is_sequential(part)
        agents_manager = self._ctx.tool_manager or manager
        with self._turns.take({"alone": part.tool_call_id if is_alone else None}) as turn:
            await turn.wait_async()
            other_place = agents_manager.acquire_tool_call_capacity(part.tool_name)
            async with _first_free(self._own_place, other_place):
                yield

    def _to_result(self, result: Any, call_id: str) -> Any:
        content: Any = ()
        if isinstance(result, ToolReturn):
            if result.metadata is not None:
                self._metadata[call_id] = result.metadata
            self._revealed.extend(result.tools or ())
            content = [result.content] if isinstance(result.content, str) else result.content or ()
            result = result.return_value
        blocks: list[Block] = []
        result = _media.take_blocks(result, _to_block, blocks)
        for item in content:
            if block := _media.text_block(item) if isinstance(item, str) else _to_block(item):
                blocks.append(block)
        if not blocks:
            return result
        # None can't have `.blocks`.
        return WithBlocks("" if result is None else dump_any(result), blocks)


@dataclass
class _CountedCall(WrapperToolset[Any]):
    """Stands between the hooks and the tool for one call, and notes how far that call got."""

    calls_to_come: int
    failed_calls: list[str]
    was_reached: bool = False
    tools_error: Exception | None = None

    def check_limit(self, ctx: RunContext[Any]) -> None:
        if ctx.usage_limits is None:
            return
        # All the calls of a step must fit under the limit, though only successes are kept in usage.
        uncounted = self.calls_to_come + len(self.failed_calls) + 1
        projected = replace(ctx.usage, tool_calls=ctx.usage.tool_calls + uncounted)
        try:
            ctx.usage_limits.check_before_tool_call(projected)
        except UsageLimitExceeded as error:
            end_agent_run(error)

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        self.check_limit(ctx)
        self.was_reached = True
        # The framework counts a call once it has succeeded, which is too late for those beside it.
        ctx.usage.tool_calls += 1
        try:
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        except Exception as error:
            self.tools_error = error
            raise
        finally:
            ctx.usage.tool_calls -= 1


@dataclass(frozen=True)
class _BytesValidator:
    """A tool's own validator, given real bytes where a script passed some."""

    validator: Any
    parameters: Schema

    def validate_json(self, input: str | bytes | bytearray, **options: Any) -> Any:
        arguments = json.loads(input)
        if (decoded := _crossing.decode(arguments, self.parameters)) is arguments:
            return self.validator.validate_json(input, **options)
        # Not strictly, since dates and the like are still text.
        return self.validator.validate_python(decoded, **options, strict=False)

    def validate_python(self, input: Any, **options: Any) -> Any:
        return self.validator.validate_python(_crossing.decode(input, self.parameters), **options)


def _taking_bytes(tool: ToolsetTool[Any]) -> ToolsetTool[Any]:
    schema = tool.tool_def.parameters_json_schema
    is_unchecked = getattr(tool.args_validator, "title", None) in UNCHECKED
    if is_unchecked or '"binary"' not in json.dumps(schema):
        return tool
    validator = _BytesValidator(tool.args_validator, _crossing.offer_bytes(schema))
    return replace(tool, args_validator=validator)


def _calls_to_come(ctx: RunContext[Any]) -> int:
    """The calls that passed the limit's check and aren't counted yet: this one, and later ones."""
    responses = (each for each in reversed(ctx.messages) if isinstance(each, ModelResponse))
    response = next(responses, None)
    later = 0
    for part in reversed(response.tool_calls if response else []):
        if part.tool_call_id == ctx.tool_call_id:
            return later + 1
        definition = ctx.tools.get(part.tool_name)
        if definition is not None and definition.kind == "function":
            later += 1
    return 1


def _fail(call: Call, error: Exception, counted: _CountedCall) -> NoReturn:
    """Raises what the host should make of an error in validation, in a hook or in the tool."""
    failure = ToolError if counted.was_reached else Rejection
    if isinstance(error, ApprovalRequired):
        if not call.approved:
            raise NeedsApproval from None
        raise failure(f"{call.tool}: it was approved, and still asks for approval", "blocked")
    if isinstance(error, CallDeferred):
        problem = "its result is deferred, and a script can't wait for that"
        raise failure(f"{call.tool}: {problem}. It belongs outside the `CodeToolset`", "blocked")
    if isinstance(error, (ValidationError, _crossing.Undecodable)) and not counted.was_reached:
        raise _functions.argument_error(call.tool, error.errors()) from None
    if isinstance(error, (ModelRetry, ToolFailed)):
        message = f"{call.tool}: {error.message}"
        if not counted.was_reached:
            raise Rejection(message, "arguments" if isinstance(error, ModelRetry) else "blocked")
        raise ToolError(
            message, "timeout" if isinstance(error.__context__, TimeoutError) else "tool"
        )
    is_the_tools = error is counted.tools_error or isinstance(error, (ToolError, ValidationError))
    if is_the_tools and not isinstance(error, UsageLimitExceeded):
        raise error
    # A hook that raises means to stop the run, as it would on a direct call.
    end_agent_run(error)


@asynccontextmanager
async def _first_free(*places: AbstractAsyncContextManager[Any]) -> AsyncIterator[None]:
    """Holds whichever of these can be entered first."""
    taken: asyncio.Future[int] = asyncio.Future()

    async def hold(number: int) -> None:
        async with places[number]:
            if not taken.done():
                taken.set_result(number)
                await asyncio.Future()

    holders = [asyncio.create_task(hold(number)) for number in range(len(places))]
    try:
        winner = holders[await taken]
        for holder in holders:
            if holder is not winner:
                holder.cancel()
        yield
    finally:
        for holder in holders:
            holder.cancel()
        await asyncio.gather(*holders, return_exceptions=True)


def _to_block(value: object) -> Block | None:
    if isinstance(value, BinaryContent):
        return _media.data_block(value.base64, value.media_type, value.identifier)
    if isinstance(value, FileUrl):
        return _media.link_block(value.url)
    if isinstance(value, UploadedFile):
        return _media.link_block(f"{value.provider_name}:{value.file_id}")
    if isinstance(value, TextContent):
        return _media.text_block(value.content)
    return None


def _to_content(block: Block) -> BinaryContent:
    data, media_type = _media.read_block(block)
    return BinaryContent.narrow_type(BinaryContent(base64.b64decode(data), media_type=media_type))
