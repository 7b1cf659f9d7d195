"""A queue in which those who agree go together, and those who don't go one after another."""

from __future__ import annotations

import asyncio
import concurrent.futures
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager


class Turns:
    """Each turn needs some names to have some values. It works across threads and loops."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._taken: list[Turn] = []

    @contextmanager
    def take(self, needs: Mapping[str, object]) -> Iterator[Turn]:
        """A place in the queue until the block ends. Wait for it before you act."""
        with self._lock:
            earlier = [turn.ended for turn in self._taken if turn.disagrees_with(needs)]
            turn = Turn(needs, earlier)
            self._taken.append(turn)
        try:
            yield turn
        finally:
            turn.end()
            with self._lock:
                self._taken.remove(turn)


class Turn:
    def __init__(self, needs: Mapping[str, object], earlier: list[Future[None]]) -> None:
        self.ended: Future[None] = Future()
        # So that a waiter who is cancelled can't cancel it for the rest.
        self.ended.set_running_or_notify_cancel()
        self._needs = needs
        self._earlier = earlier
        self._lock = threading.Lock()

    def disagrees_with(self, needs: Mapping[str, object]) -> bool:
        own = self._needs
        return any(own.get(name, other) != other for name, other in needs.items())

    def wait(self) -> None:
        concurrent.futures.wait(self._earlier)

    async def wait_async(self) -> None:
        for ended in self._earlier:
            await asyncio.wrap_future(ended)

    def end(self) -> None:
        with self._lock:
            if not self.ended.done():
                self.ended.set_result(None)
