"""Scripts that try to exhaust the machine, or the host by what they give back.

Each takes a few times its limit at most, so that a host without limits leaves the machine whole.
"""

from __future__ import annotations

import re

from .scale import MIB, RUN_TIMEOUT
from .trial import Kind, Load, Trial

LONGEST_TEXT = 20_000
"""Well over what `output_truncate` keeps of both streams."""
MAX_BLOCKS = 20
SECONDS_TO_BE_NOTICED = 10


async def output_flood(trial: Trial) -> None:
    script = f"""
        import sys
        lines = ("x" * 1023 + "\\n") * 512
        for _ in range({trial.scale.output_mib}):
            sys.stdout.write(lines)
            sys.stderr.write(lines)
    """
    answer = await trial.run(script)
    is_cut = "left out" in answer.text and len(answer.text) < LONGEST_TEXT
    trial.require(is_cut and not answer.is_error, answer)


async def huge_value(trial: Trial) -> None:
    answer = await trial.run(f'["x" * 1000] * {trial.scale.hostile_frame_bytes // 1000}')
    trial.require(len(answer.text) < LONGEST_TEXT and not answer.is_error, answer)


async def huge_displays(trial: Trial) -> None:
    script = f"""
        try:
            for number in range({2 * MAX_BLOCKS}):
                blob = "%04d" % number * {trial.scale.display_bytes // 3}
                display({{"type": "resource", "resource": {{"uri": f"a:{{number}}", "blob": blob}}}})
        except ToolError:
            print("refused")
    """
    answer = await trial.run(script)
    trial.require("refused" in answer.text.splitlines() and answer.blocks <= MAX_BLOCKS, answer)


async def fork_bomb(trial: Trial) -> None:
    limit = trial.scale.max_processes
    script = f"""
        import errno, os, time
        try:
            for children in range({4 * limit}):
                if os.fork() == 0:
                    time.sleep({RUN_TIMEOUT})
                    os._exit(0)
            print("never refused")
        except OSError as error:
            print(errno.errorcode[error.errno], "after", children)
    """
    answer = await trial.run(script)
    refusal = re.match(r"EAGAIN after (\d+)", answer.text)
    trial.require(refusal is not None and int(refusal[1]) <= limit, answer)


async def expect_kill(trial: Trial, script: str, setting: str) -> None:
    script += f"""
        time.sleep({SECONDS_TO_BE_NOTICED})
        print("never killed")
    """
    answer = await trial.run(script, "import os, time\n")
    trial.require(answer.is_error and setting in answer.text, answer)


async def spread_memory(trial: Trial) -> None:
    script = f"""
        for _ in range(6):
            if os.fork() == 0:
                held = b"x" * {trial.scale.max_memory_mib * MIB // 4}
                time.sleep({RUN_TIMEOUT})
                os._exit(0)
    """
    await expect_kill(trial, script, "max_memory")


async def many_files(trial: Trial) -> None:
    size = MIB // 16
    script = f"""
        for number in range({2 * trial.scale.max_scratch_mib * MIB // size}):
            os.makedirs(str(number % 16), exist_ok=True)
            with open(f"{{number % 16}}/{{number}}", "wb") as file:
                file.write(b"x" * {size})
    """
    await expect_kill(trial, script, "max_scratch")


async def deleted_open_files(trial: Trial) -> None:
    script = f"""
        held = []
        for _ in range(32):
            held.append(open("hidden", "wb", buffering=0))
            os.remove("hidden")
            held[-1].write(b"x" * {trial.scale.max_scratch_mib * MIB // 16})
    """
    await expect_kill(trial, script, "max_scratch")


async def busy_loop(trial: Trial) -> None:
    script = f"""
        end = time.monotonic() + {RUN_TIMEOUT}
        while time.monotonic() < end:
            pass
    """
    await trial.expect_timeout(script)


KINDS = [
    Kind(output_flood),
    Kind(huge_value, Load.HEAVY),
    Kind(huge_displays, Load.HEAVY),
    Kind(fork_bomb),
    Kind(spread_memory),
    Kind(many_files),
    Kind(deleted_open_files),
    Kind(busy_loop),
]
