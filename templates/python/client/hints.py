# Annotations as real types, for `typing.get_type_hints` and whatever else reads them. Loading
# `typing` and making every class would slow each run, so they are made from this file's source when
# they are first read.


class _Hints(_collections.UserDict, dict):  # type: ignore[misc, type-arg]
    """A function's `__annotations__`, which must be a dict."""

    def __init__(self, written: dict[str, str]) -> None:
        self.written = written

    @_functools.cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        types = _RealTypes.load()
        return {name: types.of_annotation(text) for name, text in self.written.items()}

    def copy(self) -> Any:
        return dict(self.data)

    def __reduce__(self) -> Any:
        return dict, (self.written,)


class _RealTypes:
    """Makes `typing`'s objects from syntax. `eval` can't: Python 3.9 has no `|` for types."""

    @staticmethod
    @_functools.cache
    def load() -> _RealTypes:
        return _RealTypes()

    def __init__(self) -> None:
        import ast
        import threading
        import typing

        self.ast: Any = ast
        self.typing: Any = typing
        self.lock = threading.Lock()
        self.made: dict[str, Any] = {
            **{kind.__name__: kind for kind in (bool, dict, float, int, list, str, Text)},
            "Any": typing.Any,
            "Never": getattr(typing, "Never", typing.NoReturn),
        }
        # Classes whose keys have no types yet. They wait, since a class may hold itself.
        self.unfinished: list[tuple[Any, dict[str, Any]]] = []

    @_functools.cached_property
    def definitions(self) -> dict[str, Any]:
        """The statement that defines each name under `TYPE_CHECKING`."""
        import linecache

        source = "".join(linecache.getlines(globals().get("__file__", ""), globals()))
        blocks = (node for node in self.ast.parse(source).body if isinstance(node, self.ast.If))
        found = {}
        for node in (node for block in blocks for node in block.body):
            if isinstance(node, self.ast.ClassDef):
                found[node.name] = node
            elif isinstance(node, self.ast.AnnAssign):
                found[node.target.id] = node
            elif isinstance(node, self.ast.Assign):
                found[node.targets[0].id] = node
        return found

    def of_annotation(self, text: str) -> Any:
        with self.lock:
            real = self.of(self.ast.Constant(text))
            while self.unfinished:
                made, keys = self.unfinished.pop()
                made.__annotations__ = {key: self.of(node) for key, node in keys.items()}
            return real

    def of(self, node: Any) -> Any:
        ast, typing = self.ast, self.typing
        if isinstance(node, ast.Name):
            return self.named(node.id)
        if isinstance(node, ast.BinOp):
            members = []
            while isinstance(node, ast.BinOp):
                members.append(node.right)
                node = node.left
            return typing.Union[tuple(map(self.of, [node, *reversed(members)]))]
        if isinstance(node, ast.Tuple):
            return tuple(map(self.of, node.elts))
        if isinstance(node, ast.Constant):
            return node.value and self.of(ast.parse(f"({node.value})", mode="eval").body)
        if node.value.id == "Literal":
            return typing.Literal[ast.literal_eval(node.slice)]
        inside = self.of(node.slice)
        return inside if node.value.id == "NotRequired" else self.named(node.value.id)[inside]

    def named(self, name: str) -> Any:
        if name not in self.made:
            # This is what an alias is inside itself, or a type whose source can't be read.
            self.made[name] = self.typing.Any
            node: Any = self.definitions.get(name, False)
            if isinstance(node, self.ast.AnnAssign):
                self.made[name] = self.of(node.value)
            elif isinstance(node, self.ast.ClassDef):
                fields = (one for one in node.body if isinstance(one, self.ast.AnnAssign))
                self.add_class(name, {one.target.id: one.annotation for one in fields})
            elif node:
                keys = node.value.args[1]
                self.add_class(name, {k.value: v for k, v in zip(keys.keys, keys.values)})  # noqa: B905, RUF100
        return self.made[name]

    def add_class(self, name: str, keys: dict[str, Any]) -> None:
        made = self.made[name] = self.typing.TypedDict(name, dict.fromkeys(keys, object))
        unparse = self.ast.unparse
        optional = {key for key in keys if unparse(keys[key]).startswith("NotRequired[")}
        made.__optional_keys__ = frozenset(optional)
        made.__required_keys__ = frozenset(keys) - optional
        self.unfinished.append((made, keys))
