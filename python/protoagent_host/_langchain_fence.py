"""The fence of each call that a LangChain model makes, and the sessions that belong to it."""

from __future__ import annotations

import logging
import re
import threading
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any, Callable, Optional, Union

from ._types import Reply

log = logging.getLogger("protoagent_host")

Fence = Union[Iterable[str], Callable[[Any], Optional[Iterable[str]]], None]
"""Tool names, or a function of the graph's state that returns them. None narrows nothing."""

SESSION_LINE = re.compile(r"^Session: (ses_\w+)$", re.MULTILINE)
# Far more than hosts keep alive. A session that is forgotten is refused.
MAX_SESSIONS_REMEMBERED = 10_000


class CallFence:
    """A `fence` keyword, which gives the names for each call."""

    def __init__(self, fence: Fence) -> None:
        self._function = fence if callable(fence) else None
        self.fixed = None if callable(fence) else _names(fence)
        """What is known before any call, and so what the model's description goes by."""

    def names(self, runtime: Any) -> list[str] | None:
        """The fence under a `ToolRuntime`. One that can't be worked out allows nothing."""
        if self._function is None:
            return self.fixed
        if runtime is None:
            log.warning("no tool is allowed, since there is no graph's state to give `fence`")
            return []
        try:
            return _names(self._function(runtime.state))
        except Exception:
            log.warning("no tool is allowed, since `fence` failed", exc_info=True)
            return []


def _names(fence: Iterable[str] | None) -> list[str] | None:
    if fence is None:
        return None
    names = [fence] if isinstance(fence, str) else list(fence)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"a fence holds names of tools, not {name!r}")
    return sorted(set(names))


class SessionFences:
    """Keeps each of a model's sessions to the fence that it was started under.

    One conversation can have several fences. In a shared interpreter, a narrow run could read what
    a wide one fetched, or leave code for it to run.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._fences: OrderedDict[str, list[str] | None] = OrderedDict()

    def note_start(self, reply: Reply, fence: list[str] | None) -> None:
        """Takes the reply to a call that asked for a new session."""
        ids = SESSION_LINE.findall(reply.text)
        if reply.outcome is None or not ids:
            return
        with self._lock:
            # The host's line comes after all that the script printed.
            self._fences.setdefault(ids[-1], fence)
            if len(self._fences) > MAX_SESSIONS_REMEMBERED:
                self._fences.popitem(last=False)

    def admits(self, session: str, fence: list[str] | None) -> bool:
        with self._lock:
            if session not in self._fences:
                return False
            self._fences.move_to_end(session)
            return self._fences[session] == fence


# One for the process, since a program may make its tools anew for each turn.
SESSION_FENCES = SessionFences()
