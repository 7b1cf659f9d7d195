"""`Session`, which keeps an interpreter from run to run."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING, Callable

from . import _native
from ._closable import Closable
from ._operation import Operation, outcome_of
from ._run_options import RunOptions
from ._types import Outcome

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Session(Closable):
    """One confined interpreter and scratch folder for many runs, which take turns.

    Get one from `Host.session`. Each run has its own token, fence and budget. The session ends when
    it is closed, or is idle past `session_idle` or `max_sessions`. A run then raises `HostError`.
    """

    def __init__(self, core: _native.Core, operation: Callable[..., Operation]) -> None:
        self._core = core
        self._operation = operation
        self._number = core.open_session()
        weakref.finalize(self, core.forget_session, self._number)

    def run(
        self,
        script: str,
        *,
        session_id: str | None = None,
        fence: Iterable[str] | None = None,
        **options: Unpack[RunOptions],
    ) -> Outcome:
        """As `Host.run`. A time-out or Ctrl-C interrupts the script, and keeps the variables."""
        operation = self._run_operation(script, session_id, fence, options)
        return outcome_of(operation.wait(), operation)

    async def arun(
        self,
        script: str,
        *,
        session_id: str | None = None,
        fence: Iterable[str] | None = None,
        **options: Unpack[RunOptions],
    ) -> Outcome:
        """`run`, with async tools on this loop. Cancelling it interrupts the script."""
        operation = self._run_operation(script, session_id, fence, options)
        return outcome_of(await operation.wait_async(), operation)

    def close(self) -> None:
        """Cancels a run under way, and waits until the interpreter and the folder have gone."""
        if self._core.is_open():
            self._operation("close_session", session=self._number).wait()

    async def aclose(self) -> None:
        """`close`, without blocking the loop."""
        if self._core.is_open():
            await self._operation("close_session", session=self._number).wait_async()

    def _run_operation(
        self, script: str, session_id: str | None, fence: Iterable[str] | None, options: RunOptions
    ) -> Operation:
        return self._operation(
            "run", fence, options, script=script, session=self._number, session_id=session_id
        )
