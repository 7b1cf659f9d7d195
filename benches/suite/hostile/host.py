"""One `serve` process, and the agent's end of its stdio."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import json
import os
from pathlib import Path
from signal import Signals
from typing import Any

from .findings import Fault, Findings
from .folder import SERVERS, Folder
from .processes import memory_bytes
from .scale import CALL_TIMEOUT, MIB, RUN_TIMEOUT, Scale

UNDER_LIMITS = 'ulimit -d 1048576 && ulimit -n 1024 && ulimit -c 0 && exec "$@"'
SECONDS_TO_ANSWER = 3 * RUN_TIMEOUT
"""A request may wait its turn behind others."""
SECONDS_TO_REJECT = 20
SECONDS_TO_END = 30
LONGEST_LINE = 64 * MIB


class HostGone(Exception):
    """The host died or was being ended, so there is no answer to judge."""


def flags(folder: Folder, scale: Scale) -> list[str]:
    return [
        f"--python={folder.python}",
        f"--workspace={folder.workspace}",
        f"--tools-dir={folder.tools}",
        f"--mcp-config={folder.mcp_config}",
        "--allow=python_tools:chatty",
        *(f"--allow=mcp:{server}" for server in SERVERS),
        f"--audit={folder.audit}",
        "--audit-required",
        f"--timeout={RUN_TIMEOUT}",
        f"--call-timeout={CALL_TIMEOUT}",
        f"--max-runs={scale.max_runs}",
        f"--max-processes={scale.max_processes}",
        f"--max-memory={scale.max_memory_mib}",
        f"--max-scratch={scale.max_scratch_mib}",
        f"--max-call-memory={scale.max_call_memory_mib}",
    ]


class Host:
    def __init__(
        self, process: asyncio.subprocess.Process, unread_stderr: int, findings: Findings
    ) -> None:
        assert process.stdin and process.stdout
        self.process, self.stdin, self.stdout = process, process.stdin, process.stdout
        self.unread_stderr = unread_stderr
        self.findings = findings
        self.is_ending = False
        self.ids = itertools.count(1)
        self.waiting: dict[int | None, asyncio.Future[Any]] = {}
        self.one_unparsable = asyncio.Lock()
        self.listener = asyncio.create_task(self.listen())

    @classmethod
    async def start(cls, command: Path, folder: Folder, scale: Scale, findings: Findings) -> Host:
        unread_stderr, stderr = os.pipe()
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", UNDER_LIMITS, "sh", str(command), "serve", *flags(folder, scale)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=stderr,
            cwd=folder.workspace,
            env={
                "PATH": os.defpath,
                "TMPDIR": str(folder.temporary),
                "XDG_CACHE_HOME": str(folder.cache),
            },
            limit=LONGEST_LINE,
        )
        os.close(stderr)
        return cls(process, unread_stderr, findings)

    @property
    def is_serving(self) -> bool:
        return not self.is_ending and not self.listener.done()

    async def listen(self) -> None:
        while (line := await self.stdout.readline()).endswith(b"\n"):
            try:
                message = json.loads(line)
                if "method" not in message:
                    self.waiting.pop(message.get("id")).set_result(message)
            except (ValueError, KeyError, asyncio.InvalidStateError):
                self.findings.add(Fault.STRAY_OUTPUT, repr(line))

    async def exchange(self, line: str, ids: list[int | None], seconds: float) -> Any:
        """Sends a line, and gives the answer that has one of these ids, or None if none came."""
        if not self.is_serving:
            raise HostGone
        answer = asyncio.get_running_loop().create_future()
        self.waiting.update(dict.fromkeys(ids, answer))
        self.stdin.write(f"{line}\n".encode())
        either = [answer, self.listener]
        await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if not self.is_serving:
            raise HostGone
        if not answer.done():
            self.findings.add(Fault.UNANSWERED, line)
            return None
        return answer.result()

    async def request(self, method: str, params: object) -> Any:
        number = next(self.ids)
        line = json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        answer = await self.exchange(line, [number], SECONDS_TO_ANSWER)
        if answer is None:
            # Or each later request might wait as long.
            self.signal(Signals.SIGKILL)
            raise HostGone
        return answer

    async def request_unparsable(self, params: str) -> Any:
        """The answer may have no id, so only one such request is in flight."""
        async with self.one_unparsable:
            number = next(self.ids)
            line = f'{{"jsonrpc":"2.0","id":{number},"method":"tools/call","params":{params}}}'
            return await self.exchange(line, [number, None], SECONDS_TO_REJECT)

    async def greet(self) -> None:
        client = {"name": "soak", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        await self.request("initialize", hello)
        self.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')

    def signal(self, number: Signals) -> None:
        self.is_ending = True
        peak = memory_bytes(self.process.pid, "VmHWM")
        self.findings.peak_resident_bytes = max(self.findings.peak_resident_bytes, peak)
        with contextlib.suppress(ProcessLookupError):
            self.process.send_signal(number)

    async def end(self, number: Signals) -> bool:
        """Ends the host, unless it has ended. Says whether it was able to end in order."""
        was_serving = self.is_serving
        has_died = not was_serving and not self.is_ending
        if was_serving:
            self.findings.endings[number.name] += 1
            self.signal(number)
        try:
            status = await asyncio.wait_for(self.process.wait(), SECONDS_TO_END)
        except asyncio.TimeoutError:
            self.findings.add(Fault.HOST_STAYED, number.name)
            self.signal(Signals.SIGKILL)
            status = await self.process.wait()
        await self.listener
        # A crash may also come between the last answer and the signal, or while ending.
        if has_died or (status < 0 and -status not in (number, Signals.SIGKILL)):
            self.findings.add(Fault.HOST_DIED, f"status {status}")
        os.close(self.unread_stderr)
        self.stdin.close()
        return was_serving and status != -Signals.SIGKILL
