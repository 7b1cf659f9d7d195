"""`Host`, through which everything in the package is used."""

from __future__ import annotations

import dataclasses
import json
import weakref
from collections.abc import Awaitable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any, Callable, TypedDict, TypeVar, Union, overload

from . import _native, _registration, _run_options, _settings, _tracing
from ._callbacks import Callbacks
from ._closable import Closable
from ._operation import DEPTH, Operation, outcome_of
from ._results import read_result
from ._run_options import RunOptions
from ._session import Session
from ._settings import Path, Settings
from ._tool import Tool, dump_any
from ._types import (
    Approve,
    AuditRow,
    Call,
    Event,
    Form,
    HostError,
    Outcome,
    Reply,
    ToolError,
    ToolInfo,
    read_record,
)

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool
    from opentelemetry.trace import TracerProvider
    from typing_extensions import Unpack

Verdict = Union[str, bool, None]
Registered = TypeVar("Registered")


class ToolOptions(TypedDict, total=False):
    name: str
    description: str
    parameters: Mapping[str, Any]
    returns: Mapping[str, Any]
    needs_person: bool


class Host(Closable):
    """Holds tools and policy, and runs scripts against them. Any number of runs can overlap.

    Args:
        config: A TOML file of settings, which keywords override.
        policy: Sees each valid call. It returns None or True to allow it, "ask" to leave it to a
            person, or else a reason.
        approve: Asks a person about a call. With none, calls that need approval are refused.
        on_audit: Gets a row for every call, as it ends.
        on_event: Gets what happens in runs and calls, as it happens.
        tracer_provider: Where OpenTelemetry spans go, in place of the global provider.
        settings: The keys of a config file.
    """

    def __init__(
        self,
        *,
        config: Path | None = None,
        policy: Callable[[Call], Verdict | Awaitable[Verdict]] | None = None,
        approve: Approve | None = None,
        on_audit: Callable[[AuditRow], object] | None = None,
        on_event: Callable[[Event], object] | None = None,
        tracer_provider: TracerProvider | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        _check_callable(policy=policy, on_audit=on_audit)
        callbacks = Callbacks(policy=policy, on_audit=on_audit)
        self._callbacks = _with_hooks(callbacks, approve, on_event)
        self._tracer_provider = tracer_provider
        self._core = _native.Core(
            config,
            _settings.encode(settings),
            _settings.own_python(),
            policy is not None,
            on_audit is not None,
        )
        # Also runs at exit, when Rust's destructors wouldn't.
        weakref.finalize(self, _close, self._core)

    @overload
    def register(self, tool: Registered, /, **options: Unpack[ToolOptions]) -> Registered: ...
    @overload
    def register(self, /, **options: Unpack[ToolOptions]) -> Callable[[Registered], Registered]: ...
    def register(
        self,
        tool: Any = None,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        returns: Mapping[str, Any] | None = None,
        needs_person: bool = False,
    ) -> Any:
        """Adds a tool and returns it unchanged. Runs get it if the settings select it.

        Args:
            tool: A typed function, sync or async, or a LangChain tool. Left out, this returns a
                decorator.
            name: In place of the tool's own.
            description: In place of its docstring.
            parameters: A JSON Schema. With it, `tool` is a handler that takes one `Call`.
            returns: The JSON Schema of the result, in place of its annotation.
            needs_person: Whether it waits for a person, so that no script may call it.
        """

        def add(tool: Registered) -> Registered:
            converted = _registration.to_tool(tool, parameters)
            named = dataclasses.replace(
                converted,
                name=name or converted.name,
                description=converted.description if description is None else description,
                returns=converted.returns if returns is None else dict(returns),
            )
            if named.name is None or named.name == "<lambda>":
                raise HostError(f"{tool!r} has no name: pass `name=`", "tools")
            self._add(named, needs_person=bool(needs_person))
            return tool

        return add if tool is None else add(tool)

    def fake(self, tool: str, function: Callable[..., Any]) -> AbstractContextManager[object]:
        """Has `function` answer in place of a tool from now on, for a test. `with` ends that.

        The tool may be of any source, even a saved definition. Its schemas and every check stay.
        `function` gets a call's JSON arguments as keywords.
        """
        _check_callable(function=function)
        fakes = self._callbacks.fakes
        undo = ExitStack()
        if tool in fakes:
            undo.callback(fakes.__setitem__, tool, fakes[tool])
        else:
            undo.callback(fakes.pop, tool)
            undo.callback(self._core.remove_fake, tool)
        fakes[tool] = lambda call: function(**call.arguments)
        self._core.add_fake(tool)
        return undo

    def run(
        self,
        script: str,
        *,
        session_id: str | None = None,
        fence: Iterable[str] | None = None,
        **options: Unpack[RunOptions],
    ) -> Outcome:
        """Runs a Python script. One that fails doesn't raise: see `Outcome.ok`.

        Args:
            script: The source.
            session_id: Who the run is for. Audit rows name it, and only runs with the same id can
                read its kept output. It keeps no variables: see `session`.
            fence: Narrows the run to these tools. It never adds one.
            options: `files` for its scratch folder, and its own `timeout`, `max_calls`,
                `output_truncate`, `approve` and `on_event`.
        """
        operation = self._operation("run", fence, options, script=script, session_id=session_id)
        return outcome_of(operation.wait(), operation)

    async def arun(
        self,
        script: str,
        *,
        session_id: str | None = None,
        fence: Iterable[str] | None = None,
        **options: Unpack[RunOptions],
    ) -> Outcome:
        """`run`, with async tools on this loop. Cancelling it ends the script and its calls."""
        operation = self._operation("run", fence, options, script=script, session_id=session_id)
        return outcome_of(await operation.wait_async(), operation)

    def session(self) -> Session:
        """A new session, which keeps variables and files from run to run. Use it in `with`."""
        return Session(self._core, self._operation)

    def model_tools(
        self,
        form: Form,
        *,
        session_id: str | None = None,
        fence: Iterable[str] | None = None,
        **options: Unpack[RunOptions],
    ) -> list[dict[str, Any]]:
        """All that `serve` offers a model. Answer them with `handle`, under the same options."""
        operation = self._operation("model_tools", fence, options, form=form, session_id=session_id)
        return list(operation.wait())

    def handle(
        self,
        name: str,
        arguments: Mapping[str, Any] | str,
        *,
        session_id: str | None = None,
        fence: Iterable[str] | None = None,
        **options: Unpack[RunOptions],
    ) -> Reply:
        """Answers a model's call of one of `model_tools`. Any failure is a reply for it to read.

        `arguments` may be JSON text. A session that the model starts belongs to `session_id`.
        """
        operation = self._handle_operation(name, arguments, session_id, fence, options)
        return _reply(operation.wait(), operation)

    async def ahandle(
        self,
        name: str,
        arguments: Mapping[str, Any] | str,
        *,
        session_id: str | None = None,
        fence: Iterable[str] | None = None,
        **options: Unpack[RunOptions],
    ) -> Reply:
        """`handle`, with async tools on this loop."""
        operation = self._handle_operation(name, arguments, session_id, fence, options)
        return _reply(await operation.wait_async(), operation)

    def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        session_id: str | None = None,
        fence: Iterable[str] | None = None,
        approve: Approve | None = None,
        on_event: Callable[[Event], object] | None = None,
    ) -> Any:
        """Calls a selected tool, under a script's policy and audit. Raises `ToolError`."""
        hooks = RunOptions(approve=approve, on_event=on_event)
        return read_result(self._call_operation(tool, arguments, session_id, fence, hooks).wait())

    async def acall(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        session_id: str | None = None,
        fence: Iterable[str] | None = None,
        approve: Approve | None = None,
        on_event: Callable[[Event], object] | None = None,
    ) -> Any:
        """`call`, with an async tool on this loop."""
        hooks = RunOptions(approve=approve, on_event=on_event)
        operation = self._call_operation(tool, arguments, session_id, fence, hooks)
        return read_result(await operation.wait_async())

    def execute_code_definition(
        self, form: Form, *, fence: Iterable[str] | None = None
    ) -> dict[str, Any]:
        """The `execute_code(code)` tool for a model. Answer it with `run(code).for_model()`."""
        return dict(self._operation("execute_code_definition", fence, form=form).wait())

    def execute_code_tool(
        self,
        *,
        session_id: str | None = None,
        fence: Iterable[str] | Callable[[Any], Iterable[str] | None] | None = None,
        sessions: bool = False,
        **options: Unpack[RunOptions],
    ) -> BaseTool:
        """`execute_code` as a LangChain tool.

        Args:
            session_id: By default, the graph's `thread_id`.
            fence: Tool names, or a function that takes the graph's state and returns them.
            sessions: Whether the model can keep variables, and ask for more time.
            options: For each of its runs.
        """
        from ._langchain_offer import execute_code_tool

        return execute_code_tool(self, session_id, fence, bool(sessions), options)

    def definition(self, tool: str, form: Form) -> dict[str, Any]:
        """A selected tool's definition, for a model to call it directly."""
        return dict(self._operation("definition", name=tool, form=form).wait())

    def prompt(self, *, fence: Iterable[str] | None = None) -> str:
        """Text that tells a model the functions it can call, at `detail` and within `budget`."""
        return str(self._operation("prompt", fence).wait())

    def search(self, query: str, limit: int = 5, *, fence: Iterable[str] | None = None) -> str:
        """The signature and summary of the callable functions that best match `query`."""
        return str(self._operation("search", fence, query=query, limit=limit).wait())

    def describe(self, names: Iterable[str], *, fence: Iterable[str] | None = None) -> str:
        """The full description of each callable function named."""
        return str(self._operation("describe", fence, names=_as_list(names)).wait())

    def stub(self, *, fence: Iterable[str] | None = None) -> str:
        """The `protoagent_tools.py` that a run would get."""
        return str(self._operation("stub", fence).wait())

    def tools(self) -> list[ToolInfo]:
        """The tools of every source that the selection needs, sorted by name."""
        return [read_record(ToolInfo, tool) for tool in self._operation("tools").wait()]

    def stats(self) -> dict[str, dict[str, float]]:
        """For each tool that has been called: `calls`, `failures`, `total_ms` and `max_ms`."""
        return dict(self._operation("stats").wait())

    def prepare(self) -> None:
        """Starts servers and an interpreter now, so that bad settings show at once."""
        self._operation("prepare").wait()

    async def aprepare(self) -> None:
        """`prepare`, without blocking the loop."""
        await self._operation("prepare").wait_async()

    def reload(self) -> None:
        """Reads user tools and files of definitions again."""
        self._operation("reload").wait()

    def close(self) -> None:
        """Cancels runs under way, and shuts servers, sessions and waiting interpreters down."""
        _close(self._core)

    async def aclose(self) -> None:
        """`close`, without blocking the loop."""
        await Operation(self._core.close, Callbacks()).wait_async()

    def _adopt(self, tool: Tool) -> None:
        """Registers and allows a framework's tool, in place of its earlier self."""
        self._add(tool, is_adopted=True)

    def _offer(
        self, fence: Iterable[str] | None, session_id: str | None, options: RunOptions
    ) -> Operation:
        """`model_tools` in MCP's form, with the look-up tools only if the catalog needs them."""
        return self._operation("framework_tools", fence, options, session_id=session_id)

    def _add(self, tool: Tool, *, needs_person: bool = False, is_adopted: bool = False) -> None:
        assert tool.name is not None
        definition = {
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
            "returns": tool.returns,
            "needs_person": needs_person,
            "is_adopted": is_adopted,
        }
        text = json.dumps(definition)
        # The handler goes in first, since a run on another thread may call it at once.
        tools = self._callbacks.tools
        is_new = tools.setdefault(tool.name, tool) is tool
        try:
            self._core.register(text)
        except HostError:
            if is_new:
                del tools[tool.name]
            raise
        tools[tool.name] = tool

    def _call_operation(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None,
        session_id: str | None,
        fence: Iterable[str] | None,
        options: RunOptions,
    ) -> Operation:
        try:
            text = json.dumps({} if arguments is None else dict(arguments), default=dump_any)
        except (TypeError, ValueError, RecursionError) as error:
            message = f"{tool}: the arguments aren't a JSON object: {error}"
            raise ToolError(message, "arguments") from None
        return self._operation(
            "call", fence, options, tool=tool, arguments=text, session_id=session_id
        )

    def _handle_operation(
        self,
        name: str,
        arguments: Mapping[str, Any] | str,
        session_id: str | None,
        fence: Iterable[str] | None,
        options: RunOptions,
    ) -> Operation:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, default=dict)
        return self._operation(
            "handle", fence, options, name=name, arguments=text, session_id=session_id
        )

    def _operation(
        self,
        method: str,
        fence: Iterable[str] | None = None,
        options: RunOptions | None = None,
        **parameters: object,
    ) -> Operation:
        options = options or {}
        callbacks = _with_hooks(self._callbacks, options.get("approve"), options.get("on_event"))
        spans = _tracing.spans_for(self._tracer_provider)
        parameters.update(_run_options.encode(options))
        parameters["depth"] = DEPTH.get()
        parameters["has_approver"] = callbacks.approve is not None
        parameters["wants_events"] = bool(callbacks.on_event) or spans is not None
        request = json.dumps({"method": method, "fence": _as_list(fence), **parameters})
        # Through `self`, so that the host isn't collected, and so closed, in mid-operation.
        return Operation(lambda socket: self._core.start(request, socket), callbacks, spans)


def _with_hooks(
    callbacks: Callbacks, approve: Approve | None, on_event: Callable[[Event], object] | None
) -> Callbacks:
    """The same tools and fakes, with `approve` in place of any other, and one more listener."""
    _check_callable(approve=approve, on_event=on_event)
    if approve is not None:
        callbacks = dataclasses.replace(callbacks, approve=approve)
    if on_event is not None:
        callbacks = dataclasses.replace(callbacks, on_event=(*callbacks.on_event, on_event))
    return callbacks


def _check_callable(**functions: object) -> None:
    for keyword, function in functions.items():
        if function is not None and not callable(function):
            raise HostError(f"`{keyword}` must be a function, not {function!r}", "settings")


def _close(core: _native.Core) -> None:
    Operation(core.close, Callbacks()).wait()


def _as_list(names: Iterable[str] | None) -> list[str] | None:
    """The names as a list. A single string counts as one name."""
    if names is None:
        return None
    return [names] if isinstance(names, str) else list(names)


def _reply(answer: Mapping[str, Any], operation: Operation) -> Reply:
    outcome = answer["run"] and outcome_of(answer["run"], operation)
    return Reply(answer["text"], answer["is_error"], outcome, answer["forms"])
