# The HTTP replies behind the results of an API's functions.

if TYPE_CHECKING:
    import typing_extensions as _typing  # pyright: ignore[reportMissingModuleSource]

    _Parameters = _typing.ParamSpec("_Parameters")


class _Headers(dict[str, str]):
    """A reply's headers, by their names in any case."""

    def __missing__(self, name: str) -> str:
        if name.lower() == name:
            raise KeyError(name)
        return self[name.lower()]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def get(self, name: str, default: Any = None, /) -> Any:
        return super().get(name.lower(), default)


class _Response(Generic[_Parsed]):
    """An HTTP reply: its `status`, its `headers`, and its `body`, which is parsed."""

    def __init__(self, http: dict[str, Any], body: _Parsed) -> None:
        # A fake's result has no reply behind it.
        self.status: int = http.get("status", 200)
        self.headers = _Headers(http.get("headers", {}))
        self.body = body

    def __repr__(self) -> str:
        return f"Response(status={self.status}, headers={self.headers}, body={self.body!r})"


# By thread, the replies that `_with_response` is waiting for.
_responses: dict[int, list[_Response[Any]]] = {}


def _with_response(
    function: _typing.Callable[_Parameters, _Result],
    /,
    *arguments: _Parameters.args,
    **keywords: _Parameters.kwargs,
) -> _Response[_Result]:
    """Calls an API's function, and returns its HTTP reply: `.status`, `.headers` and `.body`."""
    if not callable(function):
        raise TypeError("pass the function and its arguments, as in `with_response(f, page=2)`")
    thread = _thread.get_ident()
    came = _responses[thread] = []
    try:
        result = function(*arguments, **keywords)
    finally:
        _responses.pop(thread, None)
    return came[-1] if came else _Response({}, result)
