"""Starts and ends one host after another, and checks what each leaves behind."""

from __future__ import annotations

import asyncio
import itertools
import time
from pathlib import Path
from signal import Signals

from .findings import Fault, Findings
from .folder import Folder, cut_short, zero_middle
from .host import Host
from .plan import Damage, Ending, Plan
from .player import Player, until
from .processes import memory_bytes, processor_ticks, started_by_hosts
from .records import Records
from .scale import Scale
from .schedule import Schedule
from .trial import Kind
from .well_behaved import COMMON, plain_print

SECONDS_TO_SETTLE = 20
IDLE_TICKS_A_SECOND = 5
"""Of a hundred. An idle host still watches its tools' folders."""


class Soak:
    def __init__(self, command: Path, folder: Folder, scale: Scale, plan: Plan) -> None:
        self.command = command
        self.folder = folder
        self.scale = scale
        self.plan = plan
        self.findings = Findings()
        self.records = Records(folder, self.findings)
        self.schedule = Schedule()
        self.host_numbers = itertools.count(1)
        self.paths_left: set[Path] = set()

    async def run(self) -> dict[str, object]:
        began = time.monotonic()
        self.schedule.planned += self.plan.trials
        for ending in self.plan.endings:
            await self.run_host(ending)
        await self.run_last_host()
        await self.check_processes()
        self.records.check_at_end()
        if self.findings.runs < self.plan.runs:
            self.findings.add(Fault.TOO_FEW_RUNS, f"{self.findings.runs} runs were answered")
        return {
            "seconds": round(time.monotonic() - began, 1),
            "requests_at_once": self.scale.requests_at_once,
            "max_runs": self.scale.max_runs,
            **self.records.report(),
            **self.findings.report(),
        }

    async def start_host(self) -> Player:
        host = await Host.start(self.command, self.folder, self.scale, self.findings)
        name = f"host{next(self.host_numbers)}"
        return Player(host, name, self.scale, self.folder, self.records)

    async def run_host(self, ending: Ending) -> None:
        player = await self.start_host()
        # A host recovers by its first run, so it needs one even if the plan has run out.
        self.schedule.planned.append(Kind(plain_print))
        playing = asyncio.create_task(player.greet_and_play(self.schedule))
        tasks = [playing]
        try:
            await until(lambda: player.finished_trials >= ending.trials, playing)
            if ending.needs_call_in_flight:
                tasks.append(await player.start_slow_call())
            await asyncio.sleep(ending.delay_seconds)
        finally:
            await self.end_host(player.host, ending.signal)
        await asyncio.gather(*tasks)
        if ending.damage:
            self.do_damage(ending.damage)

    async def run_last_host(self) -> None:
        player = await self.start_host()
        try:
            self.schedule.planned += self.plan.last_trials
            await player.greet_and_play(self.schedule)
            await self.measure_idle(player.host)
            # A host that is already running must heal its cache too.
            for damage in (Damage.ZEROED_CACHE, Damage.DELETED_CACHE):
                self.do_damage(damage)
                self.schedule.planned += COMMON
                await player.play_all(self.schedule)
        finally:
            await self.end_host(player.host, Signals.SIGTERM)

    async def end_host(self, host: Host, signal: Signals) -> None:
        was_orderly = await host.end(signal)
        if not was_orderly:
            self.records.allow_torn_row()
            return
        self.check_empty(self.folder.pending, Fault.PENDING_LEFT, signal)
        self.check_empty(self.folder.temporary, Fault.FOLDER_LEFT, signal)

    def check_empty(self, folder: Path, fault: Fault, signal: Signals) -> None:
        for path in sorted(set(folder.glob("*")) - self.paths_left):
            self.paths_left.add(path)
            self.findings.add(fault, f"{path.name}, after {signal.name}")

    def do_damage(self, damage: Damage) -> None:
        self.findings.damage[damage.value] += 1
        if damage is Damage.ZEROED_CACHE:
            self.folder.damage_cache(zero_middle)
        elif damage is Damage.TRUNCATED_CACHE:
            self.folder.damage_cache(cut_short)
        elif damage is Damage.DELETED_CACHE:
            self.folder.delete_cache()
        else:
            self.records.tear_row()

    async def measure_idle(self, host: Host) -> None:
        """Waits for a second in which the host does no work, and notes its memory."""
        pid = host.process.pid
        for _ in range(SECONDS_TO_SETTLE):
            before = processor_ticks(pid)
            await asyncio.sleep(1)
            if processor_ticks(pid) - before <= IDLE_TICKS_A_SECOND:
                break
        else:
            self.findings.add(Fault.HOST_BUSY, f"{SECONDS_TO_SETTLE} s after its last answer")
        self.findings.idle_resident_bytes = memory_bytes(pid, "VmRSS")

    async def check_processes(self) -> None:
        deadline = time.monotonic() + SECONDS_TO_SETTLE
        while (left := started_by_hosts(self.folder)) and time.monotonic() < deadline:
            await asyncio.sleep(0.1)
        for process in left:
            self.findings.add(Fault.PROCESS_LEFT, process)
