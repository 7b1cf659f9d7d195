"""Keeps a person's answers in a LangGraph graph from the tools and hooks that a host runs.

In a node that has been resumed, `interrupt()` returns what the person said, whoever calls it. A
tool that asks "Pay?" would get the "yes" that was given to another question. LangGraph has no
public way to prevent that, so this module does the first of these that it can:

1. On a version that it knows, it gives callbacks a scratchpad with no answers in it.
2. Otherwise, it takes all of LangGraph's own entries out of the callbacks' config.
3. If `interrupt()` works even then, no callback runs.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import logging
from typing import Any

from ._loaded import is_instance, loaded

# Keep these equal to the `langgraph` extra in pyproject.toml.
KNOWN_VERSIONS = ("1.0.", "1.1.", "1.2.", "1.3.")
KNOWN_RANGE = "langgraph>=1,<1.4"

# LangGraph's private record of a task, as those versions have it.
SCRATCHPAD_KEY = "__pregel_scratchpad"
SCRATCHPAD_FIELDS = {
    "step",
    "stop",
    "call_counter",
    "interrupt_counter",
    "get_null_resume",
    "resume",
    "subgraph_counter",
}

_WARNED_OF: set[str] = set()


def is_interrupt(error: BaseException) -> bool:
    return is_instance(error, "langgraph.errors", "GraphInterrupt")


def withhold_answers() -> bool:
    """Hides the answers from the current context, and says whether that is sure to have worked.

    If it isn't, ask `can_interrupt` before running a callback.
    """
    if loaded("langgraph.types", "interrupt") is None:
        return True
    variable = loaded("langchain_core.runnables.config", "var_child_runnable_config")
    if variable is None:
        return False
    is_known_version = _installed_version().startswith(KNOWN_VERSIONS)
    config = variable.get()
    if not config:
        return is_known_version
    if not _is_in_graph(config):
        return False

    entries = config.get("configurable", {})
    scratchpad = entries.get(SCRATCHPAD_KEY)
    is_known = is_known_version and _has_known_fields(scratchpad)
    if is_known:
        entries = {**entries, SCRATCHPAD_KEY: _without_answers(scratchpad)}
    else:
        _warn_once(_installed_version())
        entries = {key: value for key, value in entries.items() if _is_callers(key, value)}
    variable.set({**config, "configurable": entries})
    return is_known


def can_interrupt() -> bool:
    """Whether `interrupt()` finds a graph's task in the current context, and so its answers."""
    interrupt = loaded("langgraph.types", "interrupt")
    try:
        interrupt(None)
    except Exception as error:  # noqa: BLE001
        return is_interrupt(error)
    return True


def refusal(tool: str) -> str:
    return (
        f"`{tool}` wasn't called: LangGraph {_installed_version()} could hand it a person's "
        f"answer to another question. Install `{KNOWN_RANGE}`"
    )


def _is_in_graph(config: dict[str, Any]) -> bool:
    has_scratchpad = SCRATCHPAD_KEY in config.get("configurable", {})
    return has_scratchpad or "langgraph_node" in config.get("metadata", {})


def _has_known_fields(scratchpad: object) -> bool:
    if not dataclasses.is_dataclass(scratchpad):
        return False
    return {field.name for field in dataclasses.fields(scratchpad)} == SCRATCHPAD_FIELDS


def _without_answers(scratchpad: Any) -> Any:
    return dataclasses.replace(
        scratchpad,
        resume=[],
        get_null_resume=lambda consume=False: None,
        interrupt_counter=itertools.count().__next__,
    )


def _is_callers(key: object, value: object) -> bool:
    """Whether an entry of `configurable` is the program's own, and not LangGraph's."""
    return not str(key).startswith("__") and not type(value).__module__.startswith("langgraph.")


@functools.cache
def _installed_version() -> str:
    from importlib import metadata

    try:
        return metadata.version("langgraph")
    except metadata.PackageNotFoundError:
        return "(of no known version)"


def _warn_once(version: str) -> None:
    # Noted first, since a host that is collected in mid-warning comes through here to close.
    if version in _WARNED_OF:
        return
    _WARNED_OF.add(version)
    logging.getLogger("protoagent_host").warning(
        "this package doesn't know where LangGraph %s keeps a person's answers, so tools run "
        "without LangGraph's part of the config, which `get_store()` and subgraphs use. "
        "Install `%s`",
        version,
        KNOWN_RANGE,
    )
