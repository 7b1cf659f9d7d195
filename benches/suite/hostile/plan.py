"""What the seed decides: the order of trials, and when and how each host ends."""

from __future__ import annotations

import random
from dataclasses import dataclass
from enum import Enum
from signal import Signals

from . import hostile_calls, hostile_runs, well_behaved
from .trial import Kind

HOSTILE = [*hostile_calls.KINDS, *hostile_runs.KINDS]
RARE = [*well_behaved.RARE, *HOSTILE]
RUNS_A_RARE_TRIAL = 2000
RUNS_A_HOST = 600
"""On average. A host must often outlive a stall, which lasts as long as a call's time-out."""
SIGNALS = [Signals.SIGKILL, Signals.SIGHUP, Signals.SIGQUIT, Signals.SIGTERM]
SIGNAL_SHARES = [7, 1, 1, 1]
SHARE_KILLED_AT_START = 0.15


class Damage(Enum):
    ZEROED_CACHE = "zeroed cache"
    TRUNCATED_CACHE = "truncated cache"
    DELETED_CACHE = "deleted cache"
    TORN_ROW = "torn row"


@dataclass(frozen=True)
class Ending:
    trials: int
    """How many the host finishes first. With none, it is ended while it starts or recovers."""
    delay_seconds: float
    signal: Signals
    needs_call_in_flight: bool
    damage: Damage | None
    """What is done before the next host starts."""


@dataclass(frozen=True)
class Plan:
    runs: int
    trials: list[Kind]
    endings: list[Ending]
    last_trials: list[Kind]
    """Every kind, for a host that lives through them all and is then measured while idle."""


def mix(chance: random.Random, rare: list[Kind], count: int) -> list[Kind]:
    """These trials, and common ones of every kind, to make `count` that have a run."""
    common = well_behaved.COMMON
    trials = [*rare, *common]
    with_runs = [kind for kind in trials if kind.play is not well_behaved.unparsable_request]
    trials += chance.choices(list(common), list(common.values()), k=count - len(with_runs))
    chance.shuffle(trials)
    return trials


def make_endings(chance: random.Random, trials: int) -> list[Ending]:
    # The first hosts leave nothing to luck: each signal meets a call, and each damage is done.
    signals = [*chance.sample(SIGNALS, len(SIGNALS)), Signals.SIGKILL]
    signals += chance.choices(SIGNALS, SIGNAL_SHARES, k=trials // RUNS_A_HOST)
    damages: list[Damage | None] = [*chance.sample(list(Damage), len(Damage))]
    damages += chance.choices([*Damage, None, None, None], k=len(signals) - len(damages))
    moments = sorted(chance.sample(range(1, trials), len(signals)))
    endings = []
    for number, (before, moment) in enumerate(zip([0, *moments], moments)):
        needs_call = number < len(SIGNALS)
        delay = chance.uniform(0, 0.1)
        endings.append(Ending(moment - before, delay, signals[number], needs_call, damages[number]))
        if chance.random() < SHARE_KILLED_AT_START:
            endings.append(Ending(0, chance.uniform(0, 0.5), Signals.SIGKILL, False, None))
    return endings


def make_plan(runs: int, seed: int, rare: list[Kind]) -> Plan:
    chance = random.Random(seed)
    last_count = max(2 * len(RARE), runs // 50)
    trials = mix(chance, rare * max(1, runs // RUNS_A_RARE_TRIAL), runs - last_count)
    return Plan(runs, trials, make_endings(chance, len(trials)), mix(chance, rare, last_count))
