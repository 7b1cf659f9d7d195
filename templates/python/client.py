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
    """A tool call failed."""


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
        raise _ERRORS.get(reply.get("kind"), ToolError)(reply.get("error"))
    result = reply.get("result")
    if isinstance(result, str):
        result = Text(result)
        result._blocks = reply.get("blocks")
        result._structured = reply.get("structured")
    elif reply.get("blocks") and type(result) in (dict, list, int, float):
        result = _with_blocks(result, reply["blocks"])
    return result


def _call(tool: str, arguments: dict[str, Any], _as: type[_Result] | None = None) -> _Result:
    """Sends what isn't omitted. `_as` only lets a type checker take the caller's result type."""
    # A default is `None` or `_OMITTED`, so the signature says which parameters `None` leaves out.
    defaults = getattr(_FUNCTIONS.get(tool), "__kwdefaults__", None) or {}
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
        if name not in _FUNCTIONS:
            known = (tool for tool, function in _FUNCTIONS.items() if function.__name__ == name)
            name = next(known, name)
        return _call(name, arguments)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in _FUNCTIONS:
            raise AttributeError(name)  # `copy`, `inspect` and others probe for these.
        return lambda **arguments: self(name, **arguments)

    def __dir__(self) -> list[str]:
        return [function.__name__ for function in _FUNCTIONS.values()]

    def __repr__(self) -> str:
        return f"<tools: {', '.join(dir(self))}>"


tools = _Tools()


# Text that is read as data. The wheel's `_results.py` reads it alike.

_BRACKETS = {"[": "]", "(": ")", "{": "}"}
_CONSTANTS = {"None": None, "True": True, "False": False}
_ESCAPE = r"""\\[\\'"abfnrtvxuU0-3]"""
_TOKEN = (
    rf"'[^'\\\n]*(?:{_ESCAPE}[^'\\\n]*)*'"
    rf'|"[^"\\\n]*(?:{_ESCAPE}[^"\\\n]*)*"'
    r"|[-+.\w]+|\S"
)
_MAX_LITERAL_DEPTH = 100
_MAX_QUOTED = 120


def _parse(text: str) -> Any:
    """The data that text spells, in JSON or as Python prints it."""
    try:
        return _jsonlib.loads(text)
    except _jsonlib.JSONDecodeError as error:
        failure = error
    except (ValueError, RecursionError):
        failure = _jsonlib.JSONDecodeError("Too deep, or a number is too long", text, 0)
    try:
        return _parse_literal(text)
    except (ValueError, RecursionError, StopIteration):
        quoted = repr(text[:_MAX_QUOTED]) + ("..." if len(text) > _MAX_QUOTED else "")
        failure.args = (f"{failure}. The text is not JSON or a Python literal: {quoted}",)
        raise failure from None


def _parse_literal(text: str) -> Any:
    """Not `ast.literal_eval`, which long input can crash, and which reads `1,000` as a pair."""
    import re

    tokens = (found[0] for found in re.finditer(_TOKEN, text))
    value = _read_value(next(tokens), tokens, 0)
    if next(tokens, None) is not None:
        raise ValueError("more follows the value")
    return value


def _read_value(first: str, tokens: Any, depth: int) -> Any:
    """Reads the value that starts at `first`. As in JSON, a tuple is a list and a key a string."""
    if first not in _BRACKETS:
        return _read_scalar(first)
    if depth == _MAX_LITERAL_DEPTH:
        raise ValueError("too deep")
    items = []
    while (token := next(tokens)) != _BRACKETS[first]:
        if first == "{":
            key = _read_scalar(token)
            if next(tokens) != ":":
                raise ValueError("a key has no value")
            name = key if isinstance(key, str) else _jsonlib.dumps(key)
            items.append((name, _read_value(next(tokens), tokens, depth + 1)))
        else:
            items.append(_read_value(token, tokens, depth + 1))
        token = next(tokens)
        if token == _BRACKETS[first]:
            if first == "(" and len(items) == 1:
                return items[0]  # Only a comma makes a tuple.
            break
        if token != ",":
            raise ValueError("a comma is missing")
    if first != "{":
        return items
    if len(fields := dict(items)) < len(items):
        raise ValueError("two keys are the same as strings")
    return fields


def _read_scalar(token: str) -> Any:
    if token in _CONSTANTS:
        return _CONSTANTS[token]
    if len(token) > 1 and token[0] in "'\"":
        return token[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape")
    if token[-1].isdigit():
        return _jsonlib.loads(token)
    raise ValueError("not a value")


# Arguments that aren't plain JSON. None of this runs unless the encoder has refused a call.

_MAX_ARGUMENT_DEPTH = 200
_STRING_FORMS = {"text", "date", "date-time", "base64", "base64url"}
_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
_NANOSECONDS.update(D=24 * _NANOSECONDS["h"], W=7 * 24 * _NANOSECONDS["h"])


class _Unsendable(Exception):
    """A value has no JSON form. Each container that it is in adds a step to the path."""

    path = ""


class _Place:
    """What a tool's schema takes at one place in its arguments.

    It is read from the tool's outline, where a part is `#NAME` for a definition, or the forms that
    a scalar may have, or a dict with any of these keys:

        is          the forms of a scalar: `number` and those of `_STRING_FORMS`
        .KEY, *     the part for that key of an object, and for any other
        [N], []     the part for that item of a list, and for any other
        all, any    lists of further parts, of which all or some hold
        =KEY        the value of that key, which tells a union's branches apart
        #NAME       at the root, a definition
    """

    def __init__(self, root: Any, parts: list[Any], depth: int = 0) -> None:
        self.root = root
        self.parts = parts
        self.depth = depth

    def resolve(self, part: Any) -> dict[str, Any]:
        seen = set()
        while isinstance(part, str) and part.startswith("#") and part not in seen:
            seen.add(part)
            part = self.root if part == "#" else self.root.get(part, "")
        return part if isinstance(part, dict) else {"is": part}

    def flatten(self, fields: dict[str, Any] | None = None) -> _Place:
        """The place with every part that may hold. An object's `fields` choose among branches."""
        found: dict[int, dict[str, Any]] = {}
        pending = list(self.parts)
        while pending:
            part = self.resolve(pending.pop())
            if id(part) not in found:
                found[id(part)] = part
                branches = [self.resolve(branch) for branch in part.get("any", ())]
                pending += part.get("all", ())
                pending += _tagged_branches(branches, fields) if fields else branches
        return _Place(self.root, list(found.values()), self.depth)

    def inside(self, step: str, otherwise: str) -> _Place:
        """The place of a key or an item. This one must be flat."""
        if self.depth == _MAX_ARGUMENT_DEPTH:
            raise RecursionError  # A script may have set Python's own limit too high to save it.
        parts = [part.get(step, part.get(otherwise)) for part in self.parts]
        return _Place(self.root, [part for part in parts if part], self.depth + 1)

    def forms(self) -> set[str]:
        """Those of a scalar, `list` and `object`. There are none where the schema doesn't say."""
        forms = set()
        for part in self.flatten().parts:
            forms.update(part.get("is", "").split())
            if "[]" in part:
                forms.add("list")
            if any(key[0] in ".*" for key in part):
                forms.add("object")
        return forms


def _tagged_branches(branches: list[dict[str, Any]], fields: dict[str, Any]) -> list[Any]:
    """The branches whose tags an object has, or else those with no tags, or else all."""
    matching, untagged = [], []
    for branch in branches:
        matches = [_is_tag(fields.get(key[1:]), branch[key]) for key in branch if key[0] == "="]
        if matches and all(matches):
            matching.append(branch)
        elif not matches and list(branch) != ["is"]:
            untagged.append(branch)
    return matching or untagged or branches


def _is_tag(value: Any, tag: object) -> bool:
    if _is_a(value, "enum", "Enum"):
        value = value.value
    return isinstance(value, (str, int)) and value == tag


def _is_a(value: object, module: str, *names: str) -> bool:
    """`isinstance` with no import: a module that isn't loaded has made no values."""
    loaded = _sys.modules.get(module)
    return loaded is not None and any(isinstance(value, getattr(loaded, n, ())) for n in names)


def _plain_arguments(tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments as plain JSON data."""
    outline = _jsonlib.loads(_OUTLINES.get(tool, "{}"))
    place = _Place(outline, [outline]).flatten(arguments)
    plain = {}
    for name, value in arguments.items():
        try:
            plain[_plain_text(name)] = _plain(value, place.inside(f".{name}", "*"), False)
        except _Unsendable as error:
            raise _argument_error(tool, name, error.path, str(error)) from None
        except RecursionError:
            raise _argument_error(tool, name, "", "it holds itself, or is too deep") from None
    return plain


def _argument_error(tool: str, name: str, path: str, problem: str) -> ToolArgumentError:
    function = getattr(_FUNCTIONS.get(tool), "__name__", tool)
    in_python = {key: parameter for parameter, key in _SPELLINGS.get(tool, {}).items()}
    where = (in_python.get(name, name) + path)[:200].encode(errors="backslashreplace").decode()
    return ToolArgumentError(f"{function}: `{where}`: {problem}")


def _plain_at(step: str, value: Any, place: _Place, nan_is_missing: bool) -> Any:
    try:
        return _plain(value, place, nan_is_missing)
    except _Unsendable as error:
        error.path = step + error.path
        raise


def _plain(value: Any, place: _Place, nan_is_missing: bool) -> Any:
    """A value as plain JSON data. Inside an array or a table, NaN stands for a missing value."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return _plain_text(value)
    if isinstance(value, float):
        return _plain_float(value, nan_is_missing)
    try:
        if isinstance(value, int):
            int.__repr__(value)  # Python limits the digits that it will write.
            return value
        if isinstance(value, (list, tuple)):
            return _plain_list(value, place, nan_is_missing)
        if isinstance(value, dict):
            return _plain_dict(value.items(), place, nan_is_missing)
        return _plain_object(value, place, nan_is_missing)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise _Unsendable(f"this {type(value).__name__} can't be sent: {error}") from None


def _plain_text(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise _Unsendable(f"half a surrogate pair, at index {error.start}, is not JSON") from None
    return text


def _plain_float(number: float, nan_is_missing: bool) -> float | None:
    spelling = float.__repr__(number)
    if spelling == "nan" and nan_is_missing:
        return None
    if spelling == "nan":
        raise _Unsendable("nan is not JSON. Pass None for a missing value")
    if spelling.endswith("inf"):
        raise _Unsendable(f"{spelling} is not JSON. Pass a finite number")
    return number


def _plain_list(items: Any, place: _Place, nan_is_missing: bool) -> list[Any]:
    place = place.flatten()
    rest = place.inside("[]", "[]")
    has_positions = any("[0]" in part for part in place.parts)
    plain = []
    for index, item in enumerate(items):
        step = f"[{index}]"
        inner = place.inside(step, "[]") if has_positions else rest
        plain.append(_plain_at(step, item, inner, nan_is_missing))
    return plain


def _plain_set(items: Any, place: _Place, nan_is_missing: bool) -> list[Any]:
    """In order, since a set's own differs from run to run."""
    inner = place.flatten().inside("[]", "[]")
    plain = sorted((_plain(item, inner, nan_is_missing) for item in items), key=_ENCODER.encode)
    try:
        return sorted(plain)
    except TypeError:
        return plain


def _plain_dict(pairs: Any, place: _Place, nan_is_missing: bool, step: str = "[{!r}]") -> Any:
    fields, steps = {}, {}
    for key, value in pairs:
        name = _plain_key(key, nan_is_missing)
        if name in fields:
            raise _Unsendable(f"two of its keys would both be sent as {name[:_MAX_QUOTED]!r}")
        fields[name] = value
        steps[name] = step.format(key)
    place = place.flatten(fields)
    return {
        name: _plain_at(steps[name], value, place.inside("." + name, "*"), nan_is_missing)
        for name, value in fields.items()
    }


def _plain_key(key: Any, nan_is_missing: bool) -> str:
    try:
        plain = _plain(key, _Place({}, ["text"]), nan_is_missing)
    except _Unsendable as error:
        raise _Unsendable(f"in one of its keys, {error}") from None
    if isinstance(plain, (list, dict)):
        raise _Unsendable(f"a {type(key).__name__} can't be a key in JSON. Use strings as keys")
    return plain if isinstance(plain, str) else _ENCODER.encode(plain)


def _plain_object(value: Any, place: _Place, nan_is_missing: bool) -> Any:
    from collections import abc

    if _is_a(value, "enum", "Enum"):
        return _plain(value.value, place, nan_is_missing)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return _plain_bytes(bytes(value), place.forms())
    if _is_a(value, "numpy", "generic", "ndarray"):
        return _plain_numpy(value, place, nan_is_missing)
    # Before dates, since NaT is a `datetime`.
    if type(value).__name__ in ("NAType", "NaTType") and _sys.modules["pandas"].isna(value):
        return None
    if _is_a(value, "datetime", "date"):
        return _plain_date(value.isoformat(), place.forms())
    if _is_a(value, "datetime", "time"):
        return value.isoformat()
    if _is_a(value, "datetime", "timedelta"):
        microseconds = (value.days * 86400 + value.seconds) * 10**6 + value.microseconds
        nanoseconds = microseconds * 1000 + getattr(value, "nanoseconds", 0)
        return _plain_duration(nanoseconds, place.forms())
    if _is_a(value, "decimal", "Decimal"):
        return _plain_decimal(value, place.forms(), nan_is_missing)
    if _is_a(value, "uuid", "UUID") or _is_a(value, "pandas", "Period"):
        return str(value)
    if isinstance(value, _os.PathLike):
        return _plain_text(_os.fsdecode(value))
    if _is_a(value, "pandas", "DataFrame"):
        return _plain_list(_records(value), place, True)
    if _is_a(value, "pandas", "Series"):
        return _plain_series(value, place)
    if _is_a(value, "pandas", "Index") or _is_a(value, "pandas.api.extensions", "ExtensionArray"):
        return _plain_list(_column_values(value), place, True)
    if hasattr(type(value), "__dataclass_fields__"):
        names = [field.name for field in _sys.modules["dataclasses"].fields(value)]
        pairs = [(name, getattr(value, name)) for name in names]
        return _plain_dict(pairs, place, nan_is_missing, ".{}")
    if isinstance(value, abc.Mapping):
        return _plain_dict(value.items(), place, nan_is_missing)
    if _is_a(value, "collections", "UserString"):
        return _plain_text(str(value))
    if isinstance(value, range) and len(value) > _FRAME_LIMIT // 2:
        raise _Unsendable("this range is over the 32 MiB limit of a frame")
    # Before sets, since a dict's keys are one, but have an order.
    if isinstance(value, (abc.MappingView, abc.Sequence)) or _is_a(value, "array", "array"):
        return _plain_list(value, place, nan_is_missing)
    if isinstance(value, abc.Set):
        return _plain_set(value, place, nan_is_missing)
    raise _Unsendable(f"a value of type {type(value).__name__} is not JSON. {_advice(value)}")


def _advice(value: object) -> str:
    if hasattr(type(value), "__await__"):
        return "Await it first"
    if hasattr(type(value), "read"):
        return "Pass what its `.read()` gives"
    if hasattr(type(value), "__next__"):
        return "Pass `list(...)` of it"  # Reading it here would leave the script an empty one.
    if callable(value):
        return "Did you mean to call it?"
    return "Pass a str, a number, a list or a dict"


def _plain_bytes(data: bytes, forms: set[str]) -> str:
    import base64

    if "base64" in forms:
        return base64.b64encode(data).decode()
    if "base64url" in forms:
        return base64.urlsafe_b64encode(data).decode()
    raise _Unsendable(
        "bytes are sent only where the schema takes base64. Pass `.decode()` of them for text, "
        "or `base64.b64encode(...).decode()` if the tool expects that"
    )


def _plain_date(text: str, forms: set[str]) -> str:
    """A date or a moment in ISO 8601, as whichever of the two the schema takes."""
    day, _, clock = text.partition("T")
    if not clock and "date-time" in forms and not forms & {"date", "text"}:
        return f"{day}T00:00:00"
    if clock and "date" in forms and "date-time" not in forms:
        without_zone = clock.replace("-", "+").partition("+")[0]
        if not without_zone.strip("0:."):
            return day
        if "text" not in forms:
            raise _Unsendable(f"it takes a date, and {text} has a time of day. Pass its `.date()`")
    return text


def _plain_duration(nanoseconds: int, forms: set[str]) -> str:
    """In ISO 8601. As a number, its unit would be a guess."""
    if "number" in forms and not forms & _STRING_FORMS:
        raise _Unsendable("it takes a number. Pass one in the tool's unit, as `.total_seconds()`")
    days, rest = divmod(abs(nanoseconds), _NANOSECONDS["D"])
    hours, rest = divmod(rest, _NANOSECONDS["h"])
    minutes, rest = divmod(rest, _NANOSECONDS["m"])
    seconds = f"{rest // 10**9}.{rest % 10**9:09}".rstrip("0").rstrip(".")
    # RFC 3339 leaves out no unit between two others.
    clock = f"{hours}H" if hours else ""
    clock += f"{minutes}M" if minutes or (hours and rest) else ""
    clock += f"{seconds}S" if rest or not nanoseconds else ""
    sign = "-" if nanoseconds < 0 else ""
    return sign + "P" + (f"{days}D" if days else "") + (f"T{clock}" if clock else "")


def _plain_decimal(value: Any, forms: set[str], nan_is_missing: bool) -> Any:
    """A number with the same digits, or else a string if the schema takes one."""
    if not value.is_finite():
        return _plain_float(float(value), nan_is_missing)
    takes_string = bool(forms & _STRING_FORMS)
    if "number" in forms or not takes_string:
        if -(2**63) <= value < 2**64 and value == int(value):
            return int(value)
        if type(value)(repr(float(value))) == value:
            return float(value)
    if takes_string:
        return format(value, "f") if abs(value.adjusted()) < 100 else str(value)
    raise _Unsendable(
        "this Decimal has more digits than a number can carry. "
        "Pass `float(...)` or `round(..., n)` of it to round it, or `str(...)` for a string"
    )


def _plain_numpy(value: Any, place: _Place, nan_is_missing: bool) -> Any:
    numpy = _sys.modules["numpy"]
    if value is getattr(_sys.modules.get("numpy.ma"), "masked", None):
        return None
    kind = value.dtype.kind
    if isinstance(value, numpy.ndarray):
        if value.ndim == 0:
            return _plain(value[()], place, nan_is_missing)
        if isinstance(value, numpy.matrix):
            value = numpy.asarray(value)  # A matrix's rows are matrices, without end.
        # `tolist` is quick, but spoils times, records and floats of other widths.
        is_simple = kind in "biuOU" or value.dtype == float
        return _plain_list(value.tolist() if is_simple else value, place, True)
    if value.dtype.names:
        return _plain_dict([(name, value[name]) for name in value.dtype.names], place, True)
    if kind in "mM":
        return None if numpy.isnat(value) else _plain_numpy_time(value, place.forms())
    if kind == "f" and value.itemsize < 8:
        return _plain_float(float(str(value)), nan_is_missing)  # 0.1, not 0.10000000149011612.
    if kind == "f" and (float(value) == value or numpy.isnan(value)):
        return _plain_float(float(value), nan_is_missing)
    if kind in "fc":
        raise _Unsendable(f"this {type(value).__name__} doesn't fit a JSON number")
    return _plain(value.item(), place, nan_is_missing)


def _plain_numpy_time(value: Any, forms: set[str]) -> str:
    unit, count = _sys.modules["numpy"].datetime_data(value.dtype)
    if value.dtype.kind == "m":
        if unit not in _NANOSECONDS:
            raise _Unsendable(f"a timedelta64 in the unit {unit!r} has no length in nanoseconds")
        return _plain_duration(int(value.astype("int64")) * count * _NANOSECONDS[unit], forms)
    if unit in ("Y", "M") and not forms & {"date", "date-time"}:
        return str(value)
    # Written as the `date` or the `datetime` that equals it would be.
    for coarser in ("D",) if unit in ("Y", "M", "W", "D") else ("s", "us"):
        if (same := value.astype(f"datetime64[{coarser}]")) == value:
            return _plain_date(str(same), forms)
    return _plain_date(str(value), forms)


def _plain_series(series: Any, place: _Place) -> Any:
    """Its values, or a dict of them by label. The schema decides, or else the index."""
    containers = place.forms() & {"list", "object"}
    is_dict = "object" in containers if len(containers) == 1 else _has_labels(series.index)
    if is_dict:
        return _plain_dict(zip(_column_values(series.index), _column_values(series)), place, True)
    return _plain_list(_column_values(series), place, True)


def _has_labels(index: Any) -> bool:
    """Whether a pandas index is data, and not only the numbers of rows."""
    return len(index) > 0 and (index.name is not None or index.dtype.kind not in "iu")


def _column_values(column: Any) -> Any:
    is_narrow_float = column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) < 8
    return list(getattr(column, "array", column)) if is_narrow_float else column.tolist()


def _records(table: Any) -> list[dict[Any, Any]]:
    """A DataFrame's rows. An index that is data joins the columns, unless it repeats them."""
    if _has_labels(table.index) and not set(table.index.names) <= set(table.columns):
        table = table.reset_index()
    if not table.columns.is_unique:
        raise _Unsendable("two of its columns have the same name")
    names = table.columns.tolist()
    columns = [_column_values(column) for _, column in table.items()]
    return [dict(zip(names, row)) for row in zip(*columns)]


# Each tool's function, and the schema's spelling of each parameter that Python spells otherwise.
_FUNCTIONS: dict[str, Any] = {}
_SPELLINGS: dict[str, dict[str, str]] = {}
# Each tool's outline, for `_Place`. It is JSON text, which costs a run nothing until it is read.
_OUTLINES: dict[str, str] = {}
