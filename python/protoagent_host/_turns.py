"""Keeps agent runs that define one tool differently from reading each other's definition."""

from __future__ import annotations

import asyncio
import concurrent.futures
import threading
from collections.abc import Mapping
from concurrent.futures import Future


class Turns:
    """A host has one definition for each name, and an operation reads them all as it starts.

    So an operation holds a turn until then. Turns that agree on their definitions overlap, and the
    others follow in the order in which they were taken, on any thread or loop.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._taken: list[Turn] = []

    def take(self, definitions: Mapping[str, object]) -> Turn:
        with self._lock:
            self._taken = [turn for turn in self._taken if not turn.ended.done()]
            earlier = [turn.ended for turn in self._taken if turn.disagrees_with(definitions)]
            self._taken.append(Turn(definitions, earlier))
            return self._taken[-1]


class Turn:
    def __init__(self, definitions: Mapping[str, object], earlier: list[Future[None]]) -> None:
        self.ended: Future[None] = Future()
        # So that a waiter who is cancelled can't cancel it for the rest.
        self.ended.set_running_or_notify_cancel()
        self._definitions = definitions
        self._earlier = earlier
        self._lock = threading.Lock()

    def disagrees_with(self, definitions: Mapping[str, object]) -> bool:
        own = self._definitions
        return any(own.get(name, other) != other for name, other in definitions.items())

    def wait(self) -> None:
        concurrent.futures.wait(self._earlier)

    async def wait_async(self) -> None:
        for ended in self._earlier:
            await asyncio.wrap_future(ended)

    def end(self) -> None:
        with self._lock:
            if not self.ended.done():
                self.ended.set_result(None)
