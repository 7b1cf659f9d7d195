"""The calls that one script makes of the OpenAI Agents SDK's tools, in the runner's own order."""

from __future__ import annotations

import asyncio
import functools
import json
import mimetypes
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from typing import Any, Callable
from weakref import WeakValueDictionary

from agents import (
    FunctionTool,
    ModelBehaviorError,
    RunConfig,
    ToolInputGuardrailData,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputFileContent,
    ToolOutputGuardrailData,
    ToolOutputGuardrailTripwireTriggered,
    ToolOutputImage,
    ToolOutputText,
    ToolTimeoutError,
    default_tool_error_function,
    function_span,
)
from agents.tool import maybe_invoke_function_tool_failure_error_function
from agents.tool_context import ToolContext
from openai.types.responses import ResponseFunctionToolCall
from pydantic import BaseModel, ValidationError

from . import _media
from ._callbacks import NeedsApproval, Rejection
from ._code_tools import end_agent_run
from ._media import Block
from ._openai_agents_tools import BridgedTool, resolved
from ._tool import dump_any
from ._types import Call, Reply, ToolError, WithBlocks

# The places under `max_function_tool_concurrency`, by agent run and limit, while it has a script.
_ROOMS: WeakValueDictionary[tuple[str, int], asyncio.Semaphore] = WeakValueDictionary()


class ScriptCalls:
    """The runner has no public way to make one call, so this takes its steps with public parts."""

    def __init__(self, context: ToolContext[Any], run_id: str) -> None:
        self._context = context
        self._agent: Any = context.agent
        config = context.run_config or RunConfig()
        self._traces_data = config.trace_include_sensitive_data
        execution = config.tool_execution
        self._guards_first = bool(execution and execution.pre_approval_tool_input_guardrails)
        limit = execution and execution.max_function_tool_concurrency
        self._room: AbstractAsyncContextManager[None] = nullcontext()
        if limit:
            self._room = _ROOMS.setdefault((run_id, limit), asyncio.Semaphore(limit))

    def handler(self, bridged: BridgedTool) -> Callable[[Call], Any]:
        return functools.partial(self._call, bridged)

    async def _call(self, bridged: BridgedTool, call: Call) -> Any:
        validated = bridged.validate(call)
        # The same when the host calls again with a person's yes.
        call_id = f"{call.via}_{call.run_id}_{call.call_number}"
        request = ResponseFunctionToolCall(
            type="function_call",
            name=call.tool,
            call_id=call_id,
            arguments=json.dumps(call.arguments),
        )
        context = ToolContext.from_agent_context(self._context, call_id, request)
        async with _ending_the_run_on_error():
            if context.is_tool_approved(call.tool, call_id) is False:
                raise Rejection(f"{call.tool}: a person has refused it for this run", "blocked")
            if not call.approved and await bridged.needs_approval(call, validated, context):
                if self._guards_first:
                    await self._guard_input(bridged.tool, context)
                raise NeedsApproval
            async with self._room:
                with function_span(call.tool) as span:
                    if self._traces_data:
                        span.span_data.input = context.tool_arguments
                    result = await self._run(bridged, call, validated, context)
                    if self._traces_data:
                        span.span_data.output = result
        return _to_result(result)

    async def _run(
        self,
        bridged: BridgedTool,
        call: Call,
        validated: BaseModel | None,
        context: ToolContext[Any],
    ) -> Any:
        tool = bridged.tool
        hooks = getattr(self._agent, "hooks", None)
        await self._guard_input(tool, context)
        if hooks is not None:
            await hooks.on_tool_start(context, self._agent, tool)

        failure = None
        try:
            result = await bridged.invoke(call, validated, context)
        except Exception as error:  # noqa: BLE001
            failure = await _to_failure(tool, context, error)
            result = str(failure)
        # From a tool of the SDK's inside a wrapper of the user's.
        if isinstance(result, str) and result == default_tool_error_function(context, Exception()):
            failure = ToolError(f"{tool.name}: {result}")

        if (message := await self._guard_output(tool, context, result)) is not None:
            failure = ToolError(f"{tool.name}: it ran, but its result is withheld: {message}")
            result = message
        if hooks is not None:
            await hooks.on_tool_end(context, self._agent, tool, result)
        if failure is not None:
            raise failure
        return result

    async def _guard_input(self, tool: FunctionTool, context: ToolContext[Any]) -> None:
        for guardrail in tool.tool_input_guardrails or ():
            verdict = await guardrail.run(ToolInputGuardrailData(context, self._agent))
            if verdict.behavior["type"] == "raise_exception":
                raise ToolInputGuardrailTripwireTriggered(guardrail, verdict)
            if verdict.behavior["type"] == "reject_content":
                raise Rejection(f"{tool.name}: {verdict.behavior['message']}", "blocked")

    async def _guard_output(
        self, tool: FunctionTool, context: ToolContext[Any], result: Any
    ) -> str | None:
        """The message that a guardrail gives in place of the result, if one does."""
        for guardrail in tool.tool_output_guardrails or ():
            verdict = await guardrail.run(ToolOutputGuardrailData(context, self._agent, result))
            if verdict.behavior["type"] == "raise_exception":
                raise ToolOutputGuardrailTripwireTriggered(guardrail, verdict)
            if verdict.behavior["type"] == "reject_content":
                return verdict.behavior["message"]
        return None


def to_output(reply: Reply) -> Any:
    """The result of `execute_code`: its text, and what the script displayed."""
    if not reply.blocks:
        return reply.text
    output: list[BaseModel] = [ToolOutputText(text=reply.text)]
    for number, block in enumerate(reply.blocks, 1):
        data, media_type = _media.read_block(block)
        url = f"data:{media_type};base64,{data}"
        if block["type"] == "image":
            output.append(ToolOutputImage(image_url=url))
        else:
            name = f"displayed_{number}{mimetypes.guess_extension(media_type) or ''}"
            output.append(ToolOutputFileContent(file_data=url, filename=name))
    return output


@asynccontextmanager
async def _ending_the_run_on_error() -> AsyncIterator[None]:
    """A guardrail or a hook that raises means to stop the run, as it would on a direct call."""
    try:
        yield
    except (NeedsApproval, ToolError):
        raise
    except Exception as error:  # noqa: BLE001
        end_agent_run(error)


async def _to_failure(tool: FunctionTool, context: ToolContext[Any], error: Exception) -> ToolError:
    """The script's error. It says what the tool would tell a model, which may be less than all."""
    if isinstance(error, ToolError):
        return error
    if isinstance(error, ToolTimeoutError) and error.tool_name == tool.name:
        if tool.timeout_behavior == "raise_exception":
            raise error
        describe = tool.timeout_error_function
        message = await resolved(describe(context, error)) if describe else error
        return ToolError(f"{tool.name}: {message}", "timeout")

    message = await maybe_invoke_function_tool_failure_error_function(
        function_tool=tool, context=context, error=error
    )
    text = f"{tool.name}: {message or f'{type(error).__name__}: {error}'}"
    is_refusal = str(error).startswith(f"Invalid JSON input for tool {tool.name}")
    if isinstance(error, ModelBehaviorError) and is_refusal:
        return Rejection(text, "arguments")
    failure = ToolError(text)
    failure.__cause__ = error  # For the host's debug log.
    return failure


def _to_result(result: Any) -> Any:
    blocks: list[Block] = []
    result = _media.take_blocks(result, _to_block, blocks)
    return WithBlocks(dump_any(result), blocks) if blocks else result


def _to_block(value: object) -> Block | None:
    if isinstance(value, ToolOutputText):
        return _media.text_block(value.text)
    value = _from_dict(value) if isinstance(value, dict) else value
    if isinstance(value, ToolOutputImage):
        source, name = value.image_url, "image"
    elif isinstance(value, ToolOutputFileContent):
        source, name = value.file_data or value.file_url, value.filename or "file"
    else:
        return None
    if source is None:
        return _media.link_block(f"openai:{value.file_id}")
    if found := _media.DATA_URL.fullmatch(source):
        return _media.data_block(found[2], found[1], name)
    if isinstance(value, ToolOutputFileContent) and value.file_data:
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
        return _media.data_block(source, media_type, name)
    return _media.link_block(source)


def _from_dict(value: dict[Any, Any]) -> object:
    """The SDK also takes its output types as dicts. One with other keys is left as data."""
    for kind in ToolOutputImage, ToolOutputFileContent:
        fields = kind.model_fields
        is_tagged = isinstance(value.get("type"), str) and value["type"] == fields["type"].default
        if is_tagged and value.keys() <= fields.keys():
            with suppress(ValidationError):
                return kind.model_validate(value)
    return value
