"""The hosts' limits, and the payloads that are sized against them."""

from __future__ import annotations

from dataclasses import dataclass

MIB = 1 << 20

RUN_TIMEOUT = 60
CALL_TIMEOUT = 10
HOSTILE_TIMEOUT = 3
"""Seconds for a script that goes on until it is stopped."""
TIMEOUT_MARGIN = 5
"""Seconds by which a time-out may be late, on a machine that the soak keeps busy."""


@dataclass(frozen=True)
class Scale:
    requests_at_once: int
    max_runs: int
    max_processes: int
    max_memory_mib: int
    max_scratch_mib: int
    max_call_memory_mib: int
    repeats_heavy_trials: bool
    """Whether one that was cut off is played again. The last host plays every kind anyway."""

    text_bytes: int
    """Of a well-behaved call, as is `rows_bytes`."""
    rows_bytes: int

    hostile_frame_bytes: int
    large_file_bytes: int
    queued_call_bytes: int
    """More than a pipe holds, so that no such call is wholly written to a stalled server."""
    costly_patterns: int
    slow_words: int
    refused_calls: int
    """A multiple of 25, which are sent at a time."""
    output_mib: int
    display_bytes: int


FULL = Scale(
    requests_at_once=24,
    max_runs=8,
    max_processes=12,
    max_memory_mib=512,
    max_scratch_mib=64,
    max_call_memory_mib=512,
    repeats_heavy_trials=True,
    text_bytes=30 * MIB,
    rows_bytes=20_000_000,
    hostile_frame_bytes=30 * MIB,
    large_file_bytes=4_000_000,
    queued_call_bytes=5 * MIB,
    costly_patterns=24,
    slow_words=30,
    refused_calls=1000,
    output_mib=100,
    display_bytes=3_000_000,
)

SHORT = Scale(
    requests_at_once=16,
    max_runs=6,
    max_processes=12,
    max_memory_mib=384,
    max_scratch_mib=16,
    max_call_memory_mib=64,
    repeats_heavy_trials=False,
    text_bytes=5 * MIB,
    rows_bytes=1_000_000,
    hostile_frame_bytes=8 * MIB,
    large_file_bytes=500_000,
    queued_call_bytes=3 * MIB // 2,
    costly_patterns=2,
    slow_words=3,
    refused_calls=150,
    output_mib=12,
    display_bytes=30_000,
)
