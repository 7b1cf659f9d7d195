"""The one event loop of a session, to which its locks, queues and clients stay bound."""

from __future__ import annotations

import asyncio
import functools
from typing import Any

from .execution import write_error


@functools.cache
def session_loop() -> asyncio.AbstractEventLoop:
    return asyncio.new_event_loop()


def run_on_session_loop(coroutine: Any) -> Any:
    """As `asyncio.run`, but the loop stays open. Its tasks end, or they would act in later runs."""
    if session_loop().is_closed():
        session_loop.cache_clear()
    loop = session_loop()
    asyncio.set_event_loop(loop)
    main = loop.create_task(coroutine)
    try:
        return loop.run_until_complete(main)
    finally:
        unfinished = asyncio.all_tasks(loop)
        for task in unfinished:
            task.cancel()
        if unfinished:
            loop.run_until_complete(asyncio.wait(unfinished))
        if others := len(unfinished - {main}):
            write_error(f"Note: tasks end with their script, so {others} had to be cancelled.\n")
