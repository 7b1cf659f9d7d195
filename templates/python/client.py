from __future__ import annotations

# A run pays for every import, so these are modules that Python has loaded already or that are
# written in C: `json`, `socket`, `threading` and `typing` would double its start-up time.
import _json
import _thread
import os as _os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FRAME_LIMIT = 32 * 1024 * 1024


class ToolError(RuntimeError):
    """A tool call failed."""


class ToolArgumentError(ToolError):
    """The arguments don't fit the tool's schema, so it was not called."""


class ToolBlockedError(ToolError):
    """The host's policy refused the call."""


class ToolTimeoutError(ToolError):
    """The call ran out of time. The tool may have done part of its work."""


class Text(str):
    """A tool's text result."""

    _blocks: list[dict[str, Any]] | None = None

    def json(self) -> Any:
        """The text, parsed as JSON."""
        return _decode(self)

    @property
    def blocks(self) -> list[dict[str, Any]]:
        """Every content block of the result, images included, as MCP's dicts."""
        return self._blocks or [{"type": "text", "text": str(self)}]


class _DecoderSettings:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


_speedups: Any = _json
_scan = _speedups.make_scanner(_DecoderSettings)


def _decode(text: str) -> Any:
    try:
        value, end = _scan(text, 0)
        if not text[end:].strip():
            return value
    except (StopIteration, ValueError, SystemError):
        pass
    import json  # It reads the rare forms, and words the errors.

    return json.loads(text)


def _refuse(value: object) -> None:
    raise TypeError(f"a {type(value).__name__} is not a JSON value")


def _encode(value: object) -> bytes:
    quote = _speedups.encode_basestring
    encoder = _speedups.make_encoder({}, _refuse, quote, None, ":", ",", False, False, False)
    return "".join(encoder(value, 0)).encode()


class _Bridge:
    """The run's one connection. Whichever thread is waiting reads replies for all of them."""

    def __init__(self) -> None:
        self.pid = _os.getpid()
        self.link: Any = None
        self.sending = _thread.allocate_lock()
        self.last_id = 0
        self.torn = False
        self.state = _thread.allocate_lock()
        self.reading = False
        self.unread = bytearray()
        self.replies: dict[int, Any] = {}
        self.sleepers: dict[int, _thread.LockType] = {}

    def connect(self) -> None:
        kind, _, place = _os.environ.get("PROTOAGENT_BRIDGE", "").partition(":")
        if kind == "fd":
            # A subprocess inherits the variable, but not the socket that it names.
            if _os.fstat(int(place)).st_mode & 0o170000 != 0o140000:
                raise ToolError("only the script's own process can call tools")
            self.link = open(int(place), "r+b", buffering=0, closefd=False)  # noqa: SIM115
        elif kind == "tcp":
            import socket

            host, _, port = place.rpartition(":")
            connection = socket.create_connection((host, int(port)))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.link = connection.makefile("rwb", buffering=0)
            connection.close()  # The file keeps it open.
        else:
            raise ToolError("no host is connected: start the script with `protoagent-tools run`")
        self.write(_os.environ.get("PROTOAGENT_TOKEN", "").encode() + b"\n")

    def write(self, data: bytes) -> None:
        # An interrupt can leave half a frame behind, which must not swallow the next one.
        rest = memoryview(b"\n" + data if self.torn else data)
        self.torn = True
        while rest:
            rest = rest[self.link.write(rest) :]
        self.torn = False

    def exchange(self, request: bytes) -> Any:
        if _os.getpid() != self.pid:
            raise ToolError("a forked process can't call tools: use threads instead")
        try:
            with self.sending:
                if self.link is None:
                    self.connect()
                self.last_id = call_id = self.last_id + 1
                self.write(b'{"id":%d,%b\n' % (call_id, request[1:]))
        except (ConnectionError, ValueError) as error:
            raise ToolError(f"the connection to the host is closed ({error})") from None
        except OSError as error:
            if error.errno is None:
                raise  # Not ours: the script's own signal handler raised it.
            raise ToolError(f"only the script's own process can call tools ({error})") from None
        return self.wait(call_id)

    def wait(self, call_id: int) -> Any:
        leading = False
        try:
            while call_id not in self.replies:
                if leading:
                    self.read()
                    continue
                with self.state:
                    if not self.reading:
                        self.reading = leading = True
                    if leading or call_id in self.replies:
                        continue
                    self.sleepers[call_id] = alarm = _thread.allocate_lock()
                    alarm.acquire()
                alarm.acquire()
            return self.replies.pop(call_id)
        finally:
            with self.state:
                self.sleepers.pop(call_id, None)
                if leading:
                    self.reading = False
                if self.sleepers and not self.reading:
                    self.sleepers.popitem()[1].release()

    def read(self) -> None:
        try:
            chunk = self.link.read(65536)
        except ConnectionError:
            chunk = b""
        if not chunk:
            raise ToolError("the host closed the connection")
        self.unread += chunk
        if b"\n" not in chunk:
            return
        *lines, self.unread = self.unread.split(b"\n")
        for line in lines:
            reply = _decode(line.decode())
            with self.state:
                self.replies[reply["id"]] = reply
                if reply["id"] in self.sleepers:
                    self.sleepers.pop(reply["id"]).release()


_bridge = _Bridge()
_ERRORS = {"arguments": ToolArgumentError, "blocked": ToolBlockedError, "timeout": ToolTimeoutError}


def _send(tool: str, arguments: dict[str, Any]) -> Any:
    try:
        request = _encode({"tool": tool, "args": arguments})
    except (TypeError, ValueError, RecursionError) as error:
        raise ToolArgumentError(f"{tool}: the arguments are not JSON: {error}") from None
    if len(request) > _FRAME_LIMIT - 32:
        raise ToolArgumentError(f"{tool}: the arguments are over the 32 MiB limit of a frame")
    reply = _bridge.exchange(request)
    if not reply["ok"]:
        raise _ERRORS.get(reply.get("kind"), ToolError)(reply.get("error"))
    result = reply.get("result")
    if isinstance(result, str):
        result = Text(result)
        result._blocks = reply.get("blocks")
    return result
