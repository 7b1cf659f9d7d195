"""What /proc says of the soak's processes."""

from __future__ import annotations

import re
from pathlib import Path

from .folder import Folder


def memory_bytes(pid: int, field: str) -> int:
    """A field of the process's status, such as `VmRSS`. It is 0 once the process has ended."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return 0
    found = re.search(rf"^{field}:\s+(\d+) kB", status, re.MULTILINE)
    return int(found[1]) * 1024 if found else 0


def processor_ticks(pid: int) -> int:
    """The processor time that the process has used. It is 0 once the process has gone."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return 0
    user, system = fields[11:13]
    return int(user) + int(system)


def started_by_hosts(folder: Folder) -> list[str]:
    """The living processes that a host started, known by the soak's paths that they carry."""
    paths = [bytes(path) for path in (folder.temporary, folder.workspace, folder.ledger)]
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            command = (process / "cmdline").read_bytes()
            current_folder = bytes((process / "cwd").readlink())
        except OSError:
            continue  # It has ended, or is another user's.
        if any(path in command or current_folder.startswith(path) for path in paths):
            words = command.replace(b"\0", b" ").decode(errors="replace")
            found.append(f"{process.name}: {words}")
    return found
