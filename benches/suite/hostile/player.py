"""Plays trials on one host, many at once, for as long as it serves."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
from collections.abc import Callable

from .folder import Folder
from .host import Host, HostGone
from .records import Records
from .scale import CALL_TIMEOUT, Scale
from .schedule import Schedule
from .trial import Kind, Load, Trial
from .well_behaved import plain_print

POLL_SECONDS = 0.01


async def slow_call(trial: Trial) -> None:
    effect = f"{trial.mark}-a"
    script = f"print(steady_act(id={effect!r}, pause_ms={CALL_TIMEOUT * 1000 // 2}))"
    await trial.expect(script, f"{effect} 0 0")


class Player:
    def __init__(
        self, host: Host, name: str, scale: Scale, folder: Folder, records: Records
    ) -> None:
        self.host = host
        self.prefix = f"{name}-"
        self.scale = scale
        self.folder = folder
        self.records = records
        self.findings = host.findings
        self.numbers = itertools.count(self.findings.runs)
        self.runs_before = self.findings.runs
        self.has_checked_recovery = False
        self.finished_trials = 0

    def new_trial(self, kind: Kind) -> Trial:
        number = next(self.numbers)
        mark = f"{self.prefix}{number}"
        return Trial(
            kind, number, mark, self.host, self.scale, self.folder, self.records, self.findings
        )

    async def play(self, kind: Kind, schedule: Schedule) -> None:
        try:
            await kind.play(self.new_trial(kind))
        except HostGone:
            # A trial that may have killed its host would kill the next one too.
            if self.host.is_ending:
                is_repeated = kind.load is Load.LIGHT or self.scale.repeats_heavy_trials
                schedule.play_next(kind if is_repeated else Kind(plain_print))
            return
        finally:
            schedule.finish(kind)
        self.findings.kinds[kind.name] += 1
        if self.findings.runs > self.runs_before:
            self.finished_trials += 1
            if not self.has_checked_recovery:
                self.has_checked_recovery = True
                self.records.check_recovery(self.prefix)

    async def play_all(self, schedule: Schedule) -> None:
        in_flight: set[asyncio.Task[None]] = set()
        while True:
            while self.host.is_serving and len(in_flight) < self.scale.requests_at_once:
                kind = schedule.take()
                if kind is None:
                    break
                in_flight.add(asyncio.create_task(self.play(kind, schedule)))
            if not in_flight:
                return
            done, in_flight = await asyncio.wait(in_flight, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()

    async def greet_and_play(self, schedule: Schedule) -> None:
        with contextlib.suppress(HostGone):
            await self.host.greet()
            await self.play_all(schedule)

    async def start_slow_call(self) -> asyncio.Task[None]:
        """Returns when the call has had its effect, and its answer is seconds away."""
        trial = self.new_trial(Kind(slow_call))

        async def play() -> None:
            with contextlib.suppress(HostGone):
                await slow_call(trial)

        def has_had_effect() -> bool:
            self.records.read_ledger()
            return f"{trial.mark}-a" in self.records.effects

        task = asyncio.create_task(play())
        await until(has_had_effect, task)
        return task


async def until(holds: Callable[[], bool], task: asyncio.Task[None]) -> None:
    """Waits for a condition, for as long as the task that can bring it about goes on."""
    while not task.done() and not holds():
        await asyncio.sleep(POLL_SECONDS)
