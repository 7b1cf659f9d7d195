"""Files into and out of the scratch folder, by the same rules as on the host's own machine."""

from __future__ import annotations

import contextlib
import itertools
import os
import stat
import time
from collections import deque
from collections.abc import Iterator

from .link import CHUNK_BYTES, Link, as_text

Stamp = tuple[int, int]
"""An entry's size, and when it was modified."""

CLOCK_STEP_NS = 20_000_000
"""Longer than the step in which a file system's clock moves."""


class Scratch:
    def __init__(self, path: str, incoming: str) -> None:
        self.path = path
        self.incoming = incoming
        """Where a file is gathered, so that a script never sees half of one."""
        self.fault: OSError | None = None
        self.seen: dict[str, Stamp] = {}
        self.listed: list[str] = []

    def begin_file(self) -> None:
        self.fault = None
        self.write(b"", "wb")

    def write(self, content: bytes, mode: str = "ab") -> None:
        try:
            with open(self.incoming, mode) as file:
                file.write(content)
        except OSError as fault:
            self.fault = fault

    def end_file(self, name: str) -> None:
        if self.fault:
            raise self.fault
        target = os.path.join(self.path, name)
        parent = os.path.dirname(target)
        if os.path.commonpath([self.path, os.path.realpath(parent)]) != self.path:
            raise ValueError("a link leads out of the scratch folder")
        os.makedirs(parent, exist_ok=True)
        os.replace(self.incoming, target)
        self.seen[name] = self.lasting_stamp(name, os.lstat(target))

    def list_written(self, link: Link, max_entries: int, max_depth: int) -> None:
        """Tells the host of each entry that has changed since it was last seen."""
        before, self.seen, self.listed = self.seen, {}, []
        for name, status in self.walk(link, max_entries, max_depth):
            self.seen[name] = (status.st_size, status.st_mtime_ns)
            if before.get(name) == self.seen[name]:
                continue
            if stat.S_ISREG(status.st_mode):
                link.tell("file", name=as_text(name), size=status.st_size)
                self.listed.append(name)
                self.seen[name] = self.lasting_stamp(name, status)
            else:
                pass_over(link, name, "not_regular")

    def walk(self, link: Link, room: int, max_depth: int) -> Iterator[tuple[str, os.stat_result]]:
        """All but folders, level by level, so that what is nearest the top is never crowded out."""
        folders = deque([""])
        while folders:
            folder = folders.popleft()
            try:
                entries = self.entries(folder, room + 1)
            except OSError as fault:
                pass_over(link, folder, {"unreadable": fault.strerror})
                continue
            if len(entries) > room:
                pass_over(link, os.path.join(folder, "..."), "too_many_entries")
                del entries[room:]
            room -= len(entries)
            for name, status in entries:
                if not stat.S_ISDIR(status.st_mode):
                    yield name, status
                elif name.count("/") + 1 == max_depth:
                    pass_over(link, name, "too_deep")
                elif not holds_caches(name):
                    folders.append(name)

    def entries(self, folder: str, limit: int) -> list[tuple[str, os.stat_result]]:
        with os.scandir(os.path.join(self.path, folder)) as found:
            return sorted(
                (os.path.join(folder, entry.name), entry.stat(follow_symlinks=False))
                for entry in itertools.islice(found, limit)
            )

    def lasting_stamp(self, name: str, status: os.stat_result) -> Stamp:
        """A stamp that any later write will change, even one within the same step of the clock."""
        if time.time_ns() - status.st_mtime_ns < CLOCK_STEP_NS:
            path = os.path.join(self.path, name)
            with contextlib.suppress(OSError):
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns - CLOCK_STEP_NS))
                status = os.lstat(path)
        return status.st_size, status.st_mtime_ns

    def read(self, number: int, size: int) -> Iterator[bytes]:
        """The first `size` bytes of a file, by its place in the last list."""
        # It may have become a FIFO since, which would wait for a writer.
        flags = os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW
        descriptor = os.open(os.path.join(self.path, self.listed[number]), flags)
        try:
            while chunk := os.read(descriptor, min(size, CHUNK_BYTES)):
                size -= len(chunk)
                yield chunk
        finally:
            os.close(descriptor)


def pass_over(link: Link, name: str, reason: object) -> None:
    link.tell("passed_over", name=as_text(name), reason=reason)


def holds_caches(folder: str) -> bool:
    """The scratch folder is also a script's home, where libraries keep settings and caches."""
    return folder.startswith(".") or os.path.basename(folder) == "__pycache__"
