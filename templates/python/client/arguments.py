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

    def __init__(self, root: Any, parts: list[Any], depth: int, nan_is_missing: bool) -> None:
        self.root = root
        self.parts = parts
        self.depth = depth
        self.nan_is_missing = nan_is_missing

    def in_array(self) -> _Place:
        """The same place for a numpy or pandas container, where NaN stands for a missing value."""
        return _Place(self.root, self.parts, self.depth, nan_is_missing=True)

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
        return _Place(self.root, list(found.values()), self.depth, self.nan_is_missing)

    def inside(self, step: str, otherwise: str) -> _Place:
        """The place of a key or an item. This one must be flat."""
        if self.depth == _MAX_ARGUMENT_DEPTH:
            raise RecursionError  # A script may have set Python's own limit too high to save it.
        parts = [part.get(step, part.get(otherwise)) for part in self.parts]
        parts = [part for part in parts if part]
        return _Place(self.root, parts, self.depth + 1, self.nan_is_missing)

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
        is_scalar = list(branch) == ["is"]
        if matches and all(matches):
            matching.append(branch)
        elif not matches and not is_scalar:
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
    place = _Place(outline, [outline], 0, nan_is_missing=False).flatten(arguments)
    plain = {}
    for name, value in arguments.items():
        try:
            plain[_plain_text(name)] = _plain(value, place.inside(f".{name}", "*"))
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


def _plain_at(step: str, value: Any, place: _Place) -> Any:
    """`_plain` for a part of a container. `step` is how a script would reach it, such as `[0]`."""
    try:
        return _plain(value, place)
    except _Unsendable as error:
        error.path = step + error.path
        raise


def _plain(value: Any, place: _Place) -> Any:
    """A value as plain JSON data."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return _plain_text(value)
    if isinstance(value, float):
        return _plain_float(value, place)
    try:
        if isinstance(value, int):
            int.__repr__(value)  # Python limits the digits that it will write.
            return value
        if isinstance(value, (list, tuple)):
            return _plain_list(value, place)
        if isinstance(value, dict):
            return _plain_dict(value.items(), place)
        return _plain_object(value, place)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise _Unsendable(f"this {type(value).__name__} can't be sent: {error}") from None


def _plain_text(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise _Unsendable(f"half a surrogate pair, at index {error.start}, is not JSON") from None
    return text


def _plain_float(number: float, place: _Place) -> float | None:
    spelling = float.__repr__(number)
    if spelling == "nan" and place.nan_is_missing:
        return None
    if spelling == "nan":
        raise _Unsendable("nan is not JSON. Pass None for a missing value")
    if spelling.endswith("inf"):
        raise _Unsendable(f"{spelling} is not JSON. Pass a finite number")
    return number


def _plain_list(items: Any, place: _Place) -> list[Any]:
    place = place.flatten()
    rest = place.inside("[]", "[]")
    has_positions = any("[0]" in part for part in place.parts)
    plain = []
    for index, item in enumerate(items):
        step = f"[{index}]"
        inner = place.inside(step, "[]") if has_positions else rest
        plain.append(_plain_at(step, item, inner))
    return plain


def _plain_set(items: Any, place: _Place) -> list[Any]:
    """In order, since a set's own differs from run to run."""
    inner = place.flatten().inside("[]", "[]")
    plain = [_plain(item, inner) for item in items]
    try:
        return sorted(plain)
    except TypeError:
        return sorted(plain, key=_ENCODER.encode)


def _plain_dict(pairs: Any, place: _Place, step: str = "[{!r}]") -> Any:
    fields, steps = {}, {}
    for key, value in pairs:
        name = _plain_key(key, place)
        if name in fields:
            raise _Unsendable(f"two of its keys would both be sent as {name[:_MAX_QUOTED]!r}")
        fields[name] = value
        steps[name] = step.format(key)
    place = place.flatten(fields)
    return {
        name: _plain_at(steps[name], value, place.inside("." + name, "*"))
        for name, value in fields.items()
    }


def _plain_key(key: Any, place: _Place) -> str:
    try:
        plain = _plain(key, _Place({}, ["text"], place.depth, place.nan_is_missing))
    except _Unsendable as error:
        raise _Unsendable(f"in one of its keys, {error}") from None
    if isinstance(plain, (list, dict)):
        raise _Unsendable(f"a {type(key).__name__} can't be a key in JSON. Use strings as keys")
    return plain if isinstance(plain, str) else _ENCODER.encode(plain)


def _plain_object(value: Any, place: _Place) -> Any:
    from collections import abc

    if _is_a(value, "enum", "Enum"):
        return _plain(value.value, place)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return _plain_bytes(bytes(value), place)
    if _is_a(value, "numpy", "generic", "ndarray"):
        return _plain_numpy(value, place)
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
        return _plain_decimal(value, place)
    if _is_a(value, "uuid", "UUID") or _is_a(value, "pandas", "Period"):
        return str(value)
    if isinstance(value, _os.PathLike):
        return _plain_text(_os.fsdecode(value))
    if _is_a(value, "pandas", "DataFrame"):
        return _plain_list(_records(value), place.in_array())
    if _is_a(value, "pandas", "Series"):
        return _plain_series(value, place.in_array())
    if _is_a(value, "pandas", "Index") or _is_a(value, "pandas.api.extensions", "ExtensionArray"):
        return _plain_list(_column_values(value), place.in_array())
    if hasattr(type(value), "__dataclass_fields__"):
        names = [field.name for field in _sys.modules["dataclasses"].fields(value)]
        pairs = [(name, getattr(value, name)) for name in names]
        return _plain_dict(pairs, place, ".{}")
    if isinstance(value, abc.Mapping):
        return _plain_dict(value.items(), place)
    if _is_a(value, "collections", "UserString"):
        return _plain_text(str(value))
    if isinstance(value, range) and len(value) > _FRAME_LIMIT // 2:
        raise _Unsendable("this range is over the 32 MiB limit of a frame")
    # Before sets, since a dict's keys are one, but have an order.
    if isinstance(value, (abc.MappingView, abc.Sequence)) or _is_a(value, "array", "array"):
        return _plain_list(value, place)
    if isinstance(value, abc.Set):
        return _plain_set(value, place)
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


def _plain_bytes(data: bytes, place: _Place) -> Any:
    import base64

    forms = place.forms()
    if "base64" in forms:
        return base64.b64encode(data).decode()
    if "base64url" in forms:
        return base64.urlsafe_b64encode(data).decode()
    if "base64" in place.flatten().inside(".base64", ".base64").forms():
        return {"base64": base64.b64encode(data).decode()}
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


def _plain_decimal(value: Any, place: _Place) -> Any:
    """A number with the same digits, or else a string if the schema takes one."""
    if not value.is_finite():
        return _plain_float(float(value), place)
    forms = place.forms()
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


def _plain_numpy(value: Any, place: _Place) -> Any:
    numpy = _sys.modules["numpy"]
    if value is getattr(_sys.modules.get("numpy.ma"), "masked", None):
        return None
    kind = value.dtype.kind
    if isinstance(value, numpy.ndarray):
        if value.ndim == 0:
            return _plain(value[()], place)
        if isinstance(value, numpy.matrix):
            value = numpy.asarray(value)  # A matrix's rows are matrices, without end.
        # `tolist` is quick, but spoils times, records and floats of other widths.
        is_simple = kind in "biuOU" or value.dtype == float
        return _plain_list(value.tolist() if is_simple else value, place.in_array())
    if value.dtype.names:
        pairs = [(name, value[name]) for name in value.dtype.names]
        return _plain_dict(pairs, place.in_array())
    if kind in "mM":
        return None if numpy.isnat(value) else _plain_numpy_time(value, place.forms())
    if kind == "f" and value.itemsize < 8:
        return _plain_float(float(str(value)), place)  # 0.1, not 0.10000000149011612.
    if kind == "f" and (float(value) == value or numpy.isnan(value)):
        return _plain_float(float(value), place)
    if kind in "fc":
        raise _Unsendable(f"this {type(value).__name__} doesn't fit a JSON number")
    return _plain(value.item(), place)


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
        return _plain_dict(zip(_column_values(series.index), _column_values(series)), place)
    return _plain_list(_column_values(series), place)


def _has_labels(index: Any) -> bool:
    """Whether a pandas index is data, and not only the numbers of rows."""
    return len(index) > 0 and (index.name is not None or index.dtype.kind not in "iu")


def _column_values(column: Any) -> Any:
    """`tolist` is quick, but would turn a float32's 0.1 into 0.10000000149011612."""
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
