"""Fills a LangChain tool's injected arguments, as LangGraph's `ToolNode` would."""

from __future__ import annotations

import dataclasses
import types
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any, Union, get_args, get_origin

from langchain_core.runnables import ensure_config
from langchain_core.tools import InjectedToolArg, InjectedToolCallId

from ._loaded import is_instance, loaded

TOOL_NODE = "langgraph.prebuilt.tool_node"
MISSING = object()
# The `ToolRuntime` that LangGraph gave `execute_code`.
RUNTIME: ContextVar[Any] = ContextVar("runtime", default=None)


@contextmanager
def offering(runtime: object) -> Iterator[None]:
    """Makes a `ToolRuntime` the source of injected values for the runs that start inside."""
    token = RUNTIME.set(runtime if is_instance(runtime, TOOL_NODE, "ToolRuntime") else None)
    try:
        yield
    finally:
        RUNTIME.reset(token)


def is_injected(annotation: object) -> bool:
    kinds = InjectedToolArg, loaded(TOOL_NODE, "ToolRuntime")
    return any(markers_of_kind(annotation, kind) for kind in kinds)


def can_fill(name: str, annotation: object) -> bool:
    """Whether a graph may have a value for an injected argument."""
    kinds = [loaded(TOOL_NODE, kind) for kind in ("ToolRuntime", "InjectedState", "InjectedStore")]
    is_known = any(markers_of_kind(annotation, kind) for kind in [InjectedToolCallId, *kinds])
    return is_known or name == "runtime"


def for_call(runtime: Any, call_id: str | None) -> Any:
    """The runtime of one of a script's calls, made from that of `execute_code`."""
    if runtime is None:
        return None
    # The runtime's own config still holds a person's answers. This context's doesn't.
    return dataclasses.replace(runtime, tool_call_id=call_id, config=ensure_config())


def values(annotations: Mapping[str, Any], call_id: str | None, runtime: Any) -> dict[str, Any]:
    """The injected arguments for which this run has a value."""
    found = {name: _value(name, kind, call_id, runtime) for name, kind in annotations.items()}
    return {name: value for name, value in found.items() if value is not MISSING}


def markers_of_kind(annotation: object, kind: type | None) -> list[Any]:
    """The parts of an annotation that are `kind`, a subclass of it or an instance."""
    return [
        marker
        for marker in _markers(annotation)
        if kind in getattr(marker, "__mro__", type(marker).__mro__)
    ]


def _markers(annotation: object) -> Iterator[Any]:
    """The annotation, its origin, and those of its unions and `Annotated` parts."""
    origin = get_origin(annotation)
    yield annotation
    yield origin
    if origin in (Annotated, Union, getattr(types, "UnionType", Union)):
        for part in get_args(annotation):
            yield from _markers(part)


def _value(name: str, annotation: object, call_id: str | None, runtime: Any) -> Any:
    if markers_of_kind(annotation, InjectedToolCallId):
        return call_id
    if runtime is None:
        return MISSING
    if markers_of_kind(annotation, type(runtime)):
        return runtime
    if markers_of_kind(annotation, loaded(TOOL_NODE, "InjectedStore")):
        return MISSING if runtime.store is None else runtime.store
    if markers := markers_of_kind(annotation, loaded(TOOL_NODE, "InjectedState")):
        return _from_state(runtime.state, getattr(markers[0], "field", None))
    return runtime if name == "runtime" else MISSING


def _from_state(state: object, field: str | None) -> Any:
    if isinstance(state, list):
        state = {"messages": state}
    if not field:
        return state
    if isinstance(state, Mapping):
        return state.get(field, MISSING)
    return getattr(state, field, MISSING)
