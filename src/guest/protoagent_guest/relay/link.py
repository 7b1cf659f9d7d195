"""Frames over standard input and output. Neither way ever blocks, so a kill always gets through."""

from __future__ import annotations

import contextlib
import json
import os
import struct
import time
from collections.abc import Iterator

MESSAGE, STDOUT, STDERR, BRIDGE, CONTROL, FILE = range(6)
HEADER = struct.Struct(">BI")
CHUNK_BYTES = 64 << 10
"""The most that the host takes in one frame."""


class Link:
    def __init__(self) -> None:
        os.set_blocking(1, False)
        self.unread = bytearray()
        self.unsent = bytearray()
        self.last_heard = time.monotonic()

    def has_room(self) -> bool:
        return len(self.unsent) < CHUNK_BYTES

    def send(self, kind: int, payload: bytes) -> None:
        self.unsent += HEADER.pack(kind, len(payload)) + payload

    def tell(self, kind: str, **fields: object) -> None:
        self.send(MESSAGE, json.dumps({"type": kind, **fields}).encode())

    def flush(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while self.unsent:
                del self.unsent[: os.write(1, self.unsent)]

    def receive(self) -> Iterator[tuple[int, bytes]]:
        """Reads once, and gives the frames that are then whole. Raises `EOFError` at the end."""
        try:
            more = os.read(0, CHUNK_BYTES)
        except BlockingIOError:  # The two streams may be one socket.
            return
        if not more:
            raise EOFError
        self.last_heard = time.monotonic()
        self.unread += more
        while len(self.unread) >= HEADER.size:
            kind, size = HEADER.unpack_from(self.unread)
            end = HEADER.size + size
            if len(self.unread) < end:
                return
            payload = bytes(self.unread[HEADER.size : end])
            del self.unread[:end]
            yield kind, payload


def as_text(name: str) -> str:
    """A name from the system, with a mark in place of bytes that aren't UTF-8."""
    return os.fsencode(name).decode(errors="replace")
