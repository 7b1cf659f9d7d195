"""Hands out the trials in order, but holds back one that mustn't meet another in flight."""

from __future__ import annotations

from collections import deque

from .trial import Kind, Load


class Schedule:
    def __init__(self) -> None:
        self.planned: deque[Kind] = deque()
        self.held_back: deque[Kind] = deque()
        self.loads_in_flight: list[Load] = []

    def take(self) -> Kind | None:
        """The next trial that may start now."""
        while not (self.held_back and self.may_start(self.held_back[0].load)):
            if not self.planned:
                return None
            kind = self.planned.popleft()
            if kind.load is Load.LIGHT:
                return kind
            self.held_back.append(kind)
        kind = self.held_back.popleft()
        self.loads_in_flight.append(kind.load)
        return kind

    def may_start(self, load: Load) -> bool:
        if load is Load.ALONE:
            return not self.loads_in_flight
        if load is Load.STALLING and Load.STALLING in self.loads_in_flight:
            return False
        return Load.ALONE not in self.loads_in_flight

    def finish(self, kind: Kind) -> None:
        if kind.load is not Load.LIGHT:
            self.loads_in_flight.remove(kind.load)

    def play_next(self, kind: Kind) -> None:
        self.planned.appendleft(kind)
