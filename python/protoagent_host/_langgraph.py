"""Keeps a tool from waiting for a person through LangGraph, without ever importing it."""

import dataclasses
import itertools
import sys
from typing import Any

SCRATCHPAD = "__pregel_scratchpad"


def loaded(module: str, name: str) -> Any:
    """A name from a module that the program has imported, or else None."""
    return getattr(sys.modules.get(module), name, None)


def is_instance(value: object, module: str, name: str) -> bool:
    kind = loaded(module, name)
    return kind is not None and isinstance(value, kind)


def is_interrupt(error: BaseException) -> bool:
    return is_instance(error, "langgraph.errors", "GraphInterrupt")


def withhold_answers() -> None:
    """Makes `interrupt()` raise in this context, even in a node that has been resumed.

    It would otherwise return what a person said to another tool's question, such as a "yes".
    """
    variable = loaded("langchain_core.runnables.config", "var_child_runnable_config")
    config = (variable.get() if variable is not None else None) or {}
    scratchpad = config.get("configurable", {}).get(SCRATCHPAD)
    if scratchpad is not None:
        blank = dataclasses.replace(
            scratchpad,
            resume=[],
            get_null_resume=lambda consume=False: None,
            interrupt_counter=itertools.count().__next__,
        )
        variable.set({**config, "configurable": {**config["configurable"], SCRATCHPAD: blank}})
