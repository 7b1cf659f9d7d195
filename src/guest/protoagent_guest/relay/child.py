"""The guest or the program that the relay has started, with its streams."""

from __future__ import annotations

import contextlib
import os
import signal
import socket

from .family import descendants, kill_all, signal_each
from .link import BRIDGE, CHUNK_BYTES, CONTROL, STDERR, STDOUT, Link

BRIDGE_DESCRIPTOR = 3
MAX_WAITING_CHUNKS = 32
"""More than a pipe or a socket holds. It ends the draining of one that is still being written."""


class Stream:
    """The relay's end of a pipe or a socket, whose bytes travel in frames of one kind."""

    def __init__(self, kind: int, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self.kind = kind
        self.descriptor = descriptor
        self.is_open = True
        self.has_ended = False
        self.unsent = bytearray()
        self.closes_when_sent = False
        self.passing: int | None = None
        """A descriptor that goes with the next bytes."""

    def fileno(self) -> int:
        return self.descriptor

    def forward(self, link: Link) -> bool:
        """Sends the host a chunk, or an empty frame at the end. Says whether there may be more."""
        if self.has_ended:
            return False
        try:
            chunk = os.read(self.descriptor, CHUNK_BYTES)
        except BlockingIOError:
            return False
        except ConnectionError:
            chunk = b""
        link.send(self.kind, chunk)
        self.has_ended = not chunk
        return bool(chunk)

    def accept(self, payload: bytes) -> None:
        """Takes a frame from the host. An empty one is the end."""
        if self.is_open:
            self.unsent += payload
            self.closes_when_sent = not payload

    def flush(self) -> None:
        try:
            while self.unsent:
                del self.unsent[: self.write()]
        except BlockingIOError:
            return
        except ConnectionError:
            self.unsent.clear()
        if self.closes_when_sent:
            self.close()

    def write(self) -> int:
        if self.passing is None:
            return os.write(self.descriptor, self.unsent)
        with socket.socket(fileno=os.dup(self.descriptor)) as ours:
            count = socket.send_fds(ours, [bytes(self.unsent[:1])], [self.passing])
        os.close(self.passing)
        self.passing = None
        return count

    def close(self) -> None:
        if self.is_open:
            os.close(self.descriptor)
        if self.passing is not None:
            os.close(self.passing)
        self.passing = None
        self.is_open, self.has_ended = False, True
        self.unsent.clear()


def socket_pair() -> tuple[int, int]:
    ours, theirs = socket.socketpair()
    return ours.detach(), theirs.detach()


class Child:
    """The leader of a process group. Nothing of it is heard until it is resumed."""

    def __init__(self, command: list[str], environment: dict[str, str], is_guest: bool) -> None:
        # In the order of the child's descriptors. Output is heard before the call that follows it.
        pairs = {
            CONTROL: socket_pair(),
            STDOUT: os.pipe(),
            STDERR: os.pipe(),
            BRIDGE: socket_pair(),
        }
        self.streams = {kind: Stream(kind, ours) for kind, (ours, _) in pairs.items()}
        theirs = [descriptor for _, descriptor in pairs.values()]
        try:
            self.id = os.posix_spawnp(
                command[0],
                command,
                {**environment, "PROTOAGENT_BRIDGE": f"fd:{BRIDGE_DESCRIPTOR}"},
                file_actions=[(os.POSIX_SPAWN_DUP2, old, new) for new, old in enumerate(theirs)],
                setpgroup=0,
                setsigmask=(),
                setsigdef=(signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ),
            )
        except (OSError, ValueError):
            self.close()
            raise
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        if not is_guest:
            self.streams[CONTROL].close()
        self.is_heard = False
        self.has_run = False
        self.is_killed = False
        self.exit_code: int | None = None
        self.stopped: list[int] = []

    def begin_job(self) -> None:
        """Each script of a session after the first gets a new bridge, with its `run` message."""
        if self.has_run:
            self.streams[BRIDGE].close()
            ours, self.streams[CONTROL].passing = socket_pair()
            self.streams[BRIDGE] = Stream(BRIDGE, ours)
        self.has_run = True
        self.resume()

    def pause(self) -> None:
        self.is_heard = False
        self.signal([-self.id], signal.SIGSTOP)
        self.stopped = descendants()
        self.signal(self.stopped, signal.SIGSTOP)

    def resume(self) -> None:
        self.is_heard = True
        self.signal([-self.id, *self.stopped], signal.SIGCONT)
        self.stopped = []

    def interrupt(self, whole_group: bool) -> None:
        self.signal([-self.id if whole_group else self.id], signal.SIGINT)

    def kill(self) -> None:
        self.signal([-self.id], signal.SIGKILL)
        self.is_killed = True
        kill_all()

    def signal(self, processes: list[int], number: int) -> None:
        # After the kill, the numbers may have gone to others.
        if not self.is_killed:
            signal_each(processes, number)

    def drain(self, link: Link) -> None:
        """Sends all that has been written, whether or not the link has room."""
        for stream in self.streams.values():
            for _ in range(MAX_WAITING_CHUNKS):
                if not stream.forward(link):
                    break

    def close(self) -> None:
        for stream in self.streams.values():
            with contextlib.suppress(OSError):
                stream.close()
