# The client. It uses the imports at the top of the stub, and they are few because every run pays
# for them: `_thread` does for `threading`, and `socket` and `typing` are not loaded without need.

if TYPE_CHECKING:
    _Parsed = TypeVar("_Parsed", default=Any)
    _Result = TypeVar("_Result")
else:

    class _Annotation(type):
        """Lets a class stand in any annotation that Python evaluates."""

        def __getitem__(cls, _parameters: object) -> type:
            return cls

        if not hasattr(type, "__or__"):  # Python 3.9
            __or__ = __ror__ = __getitem__

    class _Shape(dict, metaclass=_Annotation):
        """What each of the tools' types is at run time. Calling it makes a plain dict."""

        def __new__(cls, /, *pairs: Any, **keys: Any) -> Any:
            return dict(*pairs, **keys)

    Generic = _Parsed = _Annotation("Generic", (), {})


class ToolError(RuntimeError):
    """A tool call failed. If an API answered, `response` has its status, headers and body."""

    response: _Response[Any] | None = None


class ToolArgumentError(ToolError):
    """The arguments don't fit the tool's schema, so it was not called."""


class ToolBlockedError(ToolError):
    """The host's policy refused the call."""


class ToolTimeoutError(ToolError):
    """The call ran out of time. The tool may have done part of its work."""


class Text(str, Generic[_Parsed]):
    """A tool's text result. `Text[T]` is text that was observed to be the JSON of a `T`."""

    _blocks: list[dict[str, Any]] | None = None
    _structured: object = None

    def json(self) -> _Parsed:
        """The structured content that came beside the text, or else the text read as data.

        The text may be JSON or a Python literal. Any other raises `json.JSONDecodeError`.
        """
        text = self if self._structured is None else _jsonlib.dumps(self._structured)
        parsed: _Parsed = _parse(text)
        return parsed

    @property
    def blocks(self) -> list[dict[str, Any]]:
        """Every content block of the result, images included, as MCP's dicts."""
        return self._blocks or [{"type": "text", "text": str(self)}]


def _with_blocks(value: Any, blocks: object) -> Any:
    """A dict, list or number that also has `.blocks`. A copy or a pickle of it is a plain one."""
    plain = type(value)
    fields = {"blocks": blocks, "__reduce_ex__": lambda self, _: (plain, (plain(self),))}
    return type(plain.__name__, (plain,), fields)(value)


class _Bridge:
    """The run's one connection. Whichever thread is waiting reads replies for all of them."""

    def __init__(self) -> None:
        self.pid = _os.getpid()
        self.link: Any = None
        self.send_lock = _thread.allocate_lock()
        self.last_id = 0
        self.is_mid_frame = False
        self.reply_lock = _thread.allocate_lock()
        self.has_reader = False
        self.unread = bytearray()
        self.searched = 0  # How much of `unread` is known to have no line end.
        self.replies: dict[int, Any] = {}
        # By call, a held lock that is released to wake the thread that made it.
        self.waiting: dict[int, _thread.LockType] = {}

    def connect(self) -> None:
        kind, _, address = _os.environ.get("PROTOAGENT_BRIDGE", "").partition(":")
        if kind == "fd":
            # A subprocess inherits the variable, but not the socket that it names.
            if not _stat.S_ISSOCK(_os.fstat(int(address)).st_mode):
                raise ToolError("only the script's own process can call tools")
            _os.set_blocking(int(address), True)
            self.link = open(int(address), "r+b", buffering=0, closefd=False)  # noqa: SIM115
        elif kind == "tcp":
            import socket

            host, _, port = address.rpartition(":")
            connection = socket.create_connection((host, int(port)))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.link = connection.makefile("rwb", buffering=0)
            connection.close()  # The file keeps it open.
        else:
            raise ToolError("no host is connected: start the script with `protoagent-tools run`")
        self.write(_os.environ.get("PROTOAGENT_TOKEN", "").encode() + b"\n")

    def write(self, data: bytes) -> None:
        # An interrupt can leave half a frame behind, which must not swallow the next one.
        rest = memoryview(b"\n" + data if self.is_mid_frame else data)
        self.is_mid_frame = True
        while rest:
            rest = rest[self.link.write(rest) :]
        self.is_mid_frame = False

    def exchange(self, request: bytes) -> Any:
        """Sends a JSON object with an id added to it, and returns the reply."""
        if _os.getpid() != self.pid:
            raise ToolError("a forked process can't call tools: use threads instead")
        try:
            with self.send_lock:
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
        """Reads until the reply has come, or sleeps while another thread is the reader."""
        is_reader = False
        try:
            while call_id not in self.replies:
                if is_reader:
                    self.read()
                    continue
                with self.reply_lock:
                    if not self.has_reader:
                        self.has_reader = is_reader = True
                    if is_reader or call_id in self.replies:
                        continue
                    self.waiting[call_id] = wakeup = _thread.allocate_lock()
                    wakeup.acquire()
                wakeup.acquire()
            return self.replies.pop(call_id)
        finally:
            with self.reply_lock:
                self.waiting.pop(call_id, None)
                if is_reader:
                    self.has_reader = False
                if self.waiting and not self.has_reader:
                    self.waiting.popitem()[1].release()

    def read(self) -> None:
        """Takes one step towards a reply. An interrupt between any two leaves the rest intact."""
        end = self.unread.find(b"\n", self.searched)
        if end < 0:
            self.searched = len(self.unread)
            try:
                self.unread += self.link.read(65536)
            except ConnectionError as error:
                raise ToolError(f"the connection to the host is closed ({error})") from None
            if len(self.unread) == self.searched:
                raise ToolError("the host closed the connection")
            return
        reply = _jsonlib.loads(self.unread[:end].decode())
        call_id = reply.get("id")
        with self.reply_lock:
            self.replies[call_id] = reply
            self.searched = 0
            del self.unread[: end + 1]
            if call_id in self.waiting:
                self.waiting.pop(call_id).release()


_bridge = _Bridge()
_ENCODER = _jsonlib.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_FRAME_LIMIT = 32 * 1024 * 1024
_ROOM_FOR_ID = 32
_ERRORS = {"arguments": ToolArgumentError, "blocked": ToolBlockedError, "timeout": ToolTimeoutError}


def _encode(tool: str, arguments: dict[str, Any]) -> bytes:
    """A call as a JSON object. Plain data, which most arguments are, is not walked in Python."""
    try:
        # Encoding to UTF-8 refuses half a surrogate pair.
        request = _ENCODER.encode({"tool": tool, "args": arguments}).encode()
    except (TypeError, ValueError, RecursionError):
        arguments = _plain_arguments(tool, arguments)
        # By now only a name that is no tool's can hold half a pair.
        request = _ENCODER.encode({"tool": tool, "args": arguments}).encode(errors="replace")
    if len(request) > _FRAME_LIMIT - _ROOM_FOR_ID:
        sizes = {name: len(_ENCODER.encode(value)) for name, value in arguments.items()}
        largest = max(sizes, key=sizes.__getitem__, default="")
        problem = "it takes the arguments over the 32 MiB limit of a frame"
        raise _argument_error(tool, largest, "", problem)
    return request


def _send(tool: str, arguments: dict[str, Any]) -> Any:
    request = _encode(tool, arguments)
    reply = _bridge.exchange(request)
    if not reply["ok"]:
        error = _ERRORS.get(reply.get("kind"), ToolError)(reply.get("error"))
        if "http" in reply:
            error.response = _Response(reply["http"], reply["http"].get("body"))
        raise error
    result = reply.get("result")
    if isinstance(result, str):
        result = Text(result)
        result._blocks = reply.get("blocks")
        result._structured = reply.get("structured")
    elif reply.get("blocks") and type(result) in (dict, list, int, float):
        result = _with_blocks(result, reply["blocks"])
    if _responses and (wanted := _responses.get(_thread.get_ident())) is not None:
        wanted.append(_Response(reply.get("http", {}), result))
    return result


def _defaults(function: Any) -> dict[str, Any]:
    defaults = function.__kwdefaults__ or {}
    if not function.__defaults__:
        return defaults
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    return {**dict(zip(reversed(positional), reversed(function.__defaults__))), **defaults}  # noqa: B905, RUF100


def _call(tool: str, arguments: dict[str, Any], _as: type[_Result] | None = None) -> _Result:
    """Sends what isn't omitted. `_as` only lets a type checker take the caller's result type."""
    # A default is `None` or `_OMITTED`, so the signature says which parameters `None` leaves out.
    defaults = _defaults(_FUNCTIONS[tool]) if tool in _FUNCTIONS else {}
    spellings = _SPELLINGS.get(tool)
    if spellings:
        defaults = {spellings.get(name, name): value for name, value in defaults.items()}
    given = {
        name: value
        for name, value in arguments.items()
        if value is not _OMITTED and value is not defaults.get(name, _OMITTED)
    }
    result: _Result = _send(tool, given)
    return result


class _Tools:
    """Any tool, with its schema's spellings: `tools.NAME(...)` or `tools("NAME", ...)`."""

    def __call__(self, name: str, /, **arguments: Any) -> Any:
        # A names file can leave a function with the name of a tool that came later.
        known = (tool for tool, function in _FUNCTIONS.items() if function.__name__ == name)
        return _call(next(known, name), arguments)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in _FUNCTIONS:
            raise AttributeError(name)  # `copy`, `inspect` and others probe for these.
        return lambda **arguments: self(name, **arguments)

    def __dir__(self) -> list[str]:
        return [function.__name__ for function in _FUNCTIONS.values()]

    def __repr__(self) -> str:
        return f"<tools: {', '.join(dir(self))}>"


tools = _Tools()
