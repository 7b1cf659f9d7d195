"""Runs one script against its stub: launcher FOLDER [--early] [--skip-teardown].

It starts before its stub and its script are known. The host writes each to FOLDER and then sends
one byte. Like the stub, it imports only what costs nothing.
"""

from __future__ import annotations

import _imp
import _thread
import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast
    from collections.abc import Container
    from types import CodeType
    from typing import Any

SCRIPT = "script.py"
STUB = "protoagent_tools"
RESULT = "__result__"
FENCES = ("```", "~~~")
IS_COROUTINE = 0x80
HAS_LAZY_ANNOTATIONS = 0x1000000
BLOCKS = ("for ", "while ", "if ", "elif ", "else:", "with ", "except", "finally:")
WITHOUT_EFFECT = ("dict", "dumps", "join", "json", "len", "max", "min", "sorted", "str", "sum")


def parse(source: str) -> Any:
    import _ast

    return compile(source, SCRIPT, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)


def unfence(lines: list[str], fault: int) -> list[str]:
    """The lines inside a Markdown fence, in their places. Python refused the line at `fault`."""
    fences = [n for n, line in enumerate(lines) if line.lstrip().startswith(FENCES)]
    if not fences:
        return lines
    first = fences[0]
    if fences == [fault] and not "".join(lines[first + 1 :]).strip():
        return lines[:first]
    # Prose may stand before a fence. After code, a fence belongs to one of its strings.
    follows_code = any(line.strip()[:1] not in ("", "#") for line in lines[:fault])
    if follows_code or any('"""' in line or "'''" in line for line in lines[:first]):
        return lines
    inside = "\n".join(lines[first + 1 : fences[-1] if len(fences) > 1 else None])
    return [""] * (first + 1) + inside.rstrip().removesuffix("```").split("\n")


def runnable(source: str) -> str:
    """The source without a fence or a common indent, if Python refuses it with them."""
    has_indent = source.lstrip("\r\n")[:1] in (" ", "\t")
    if has_indent or "```" in source or "~~~" in source:
        try:
            parse(source)
        except SyntaxError as error:
            import textwrap

            lines = unfence(source.replace("\r\n", "\n").split("\n"), (error.lineno or 1) - 1)
            return textwrap.dedent("\n".join(lines))
    return source


class Names:
    """What a script's names stand for. One that it binds itself, anywhere, is never the stub's."""

    def __init__(self, tree: Any) -> None:
        import ast

        self.own: set[str] = set()
        self.modules: set[str] = set()
        self.aliases: dict[str, str] = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    names = self.modules if alias.name == STUB else self.own
                    names.add(alias.asname or alias.name.partition(".")[0])
            elif isinstance(node, ast.ImportFrom) and node.module == STUB:
                self.aliases.update({a.asname: a.name for a in node.names if a.asname})
            elif isinstance(node, ast.ImportFrom):
                self.own.update(alias.asname or alias.name for alias in node.names)
            elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                self.own.add(node.id)
            elif isinstance(node, ast.arg):
                self.own.add(node.arg)
            elif not isinstance(node, ast.alias):
                self.own.add(getattr(node, "name", None) or "")

    def in_stub(self, node: ast.expr) -> str | None:
        """The name that this expression would have in the stub, if nothing else can define it."""
        import _ast

        if isinstance(node, _ast.Name) and node.id not in self.own:
            return self.aliases.get(node.id, node.id)
        if isinstance(node, _ast.Attribute) and isinstance(node.value, _ast.Name):
            is_stub = node.value.id in self.modules and node.value.id not in self.own
            return node.attr if is_stub else None
        return None


def forgive_await(tree: Any, exported: Container[str]) -> None:
    """Makes `await tool(...)` mean `tool(...)`, where the name can only be a tool's."""
    import ast

    names = Names(tree)

    def calls_a_tool(call: ast.expr) -> bool:
        if not isinstance(call, ast.Call):
            return False
        if isinstance(call.func, ast.Attribute):
            owner = call.func.value
            if names.in_stub(owner) == "tools" or (
                call.func.attr == "json" and calls_a_tool(owner)
            ):
                return True
        return (names.in_stub(call.func) or "") in exported

    class Forgiver(ast.NodeTransformer):
        def visit_Await(self, node: ast.Await) -> ast.expr:
            self.generic_visit(node)
            return node.value if calls_a_tool(node.value) else node

    Forgiver().visit(tree)


def prints(code: CodeType) -> bool:
    if "print" in code.co_names or "pprint" in code.co_names or "stdout" in code.co_names:
        return True
    return any(prints(inner) for inner in code.co_consts if isinstance(inner, type(code)))


def is_answer(last: ast.expr, code: CodeType) -> bool:
    """A final expression is the answer, as in a notebook. But in a script that prints, most final
    calls are there for their effect, and their results would only crowd the model's context."""
    import _ast

    if isinstance(last, _ast.Await):
        return not prints(code)
    if isinstance(last, _ast.Call):
        called = getattr(last.func, "id", None) or getattr(last.func, "attr", None)
        return called in WITHOUT_EFFECT or not prints(code)
    return True


def is_plain(source: str) -> bool:
    """Whether the text alone shows that the script has no `await`, and no value at its end."""
    lines = source.replace("\r", "\n").split("\n")
    last = next((line.rstrip() for line in reversed(lines) if line[:1] not in " \t#"), "")
    is_block = last.startswith(BLOCKS) and last.endswith(":")
    is_print = last.startswith("print(") and last.endswith(")")
    ending = source[source.rfind(last) :]
    has_more = any(mark in ending for mark in (";", '"' * 3, "'" * 3))
    return (is_block or is_print) and not has_more and "await" not in source


def execute_plainly(source: str, scope: dict[str, Any]) -> bool:
    """Whether the script could be compiled. `compile` would first build every class of `ast`,
    which takes a fifth as long as starting Python, and `exec` doesn't."""
    has_begun = False

    def name_its_code(frame: Any, event: str, _: object) -> None:
        nonlocal has_begun
        if event == "call" and frame.f_globals is scope:
            sys.setprofile(None)
            has_begun = True
            vars(_imp)["_fix_co_filename"](frame.f_code, SCRIPT)

    def caller() -> None:
        exec(source, scope)  # noqa: S102

    # `exec` would pass this file's `from __future__ import annotations` on to the script.
    caller.__code__ = caller.__code__.replace(
        co_flags=caller.__code__.co_flags & ~HAS_LAZY_ANNOTATIONS
    )
    sys.setprofile(name_its_code)
    try:
        caller()
    except Exception:
        if has_begun:
            raise
        sys.setprofile(None)
    return has_begun


def execute(source: str, scope: dict[str, Any], stub: Any) -> None:
    if "_ast" not in sys.modules and is_plain(source) and execute_plainly(source, scope):
        return
    import _ast

    tree = parse(source)
    if "await" in source:
        forgive_await(tree, stub.__all__)
    last = tree.body[-1].value if tree.body and isinstance(tree.body[-1], _ast.Expr) else None
    if last:
        place: dict[str, Any] = {"lineno": last.lineno, "col_offset": last.col_offset}
        tree.body[-1] = _ast.Assign([_ast.Name(RESULT, _ast.Store(), **place)], last, **place)
    code = compile(tree, SCRIPT, "exec", _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    started = eval(code, scope)
    if code.co_flags & IS_COROUTINE:
        __import__("asyncio").run(started)
    result = scope.get(RESULT)
    if type(result).__name__ == "coroutine":  # A final `main()` that lacks its `await`.
        result = __import__("asyncio").run(result)
    if last and result is not None and is_answer(last, code):
        print(result)


def report(error: BaseException, source: str, stub: Any, heading: str = "") -> None:
    text = heading + __import__("_protoagent_report").explain(error, source, stub)
    # Not `sys.stderr`, which the script may have redirected.
    with open(2, "w", encoding="utf-8", errors="backslashreplace", closefd=False) as stderr:
        stderr.write(text)


def report_stray_errors(source: str, stub: Any) -> None:
    """Has errors that end a thread or a forgotten task told like the script's own."""

    def in_thread(failure: Any) -> None:
        if not isinstance(failure.exc_value, SystemExit):
            report(failure.exc_value, source, stub, "In a thread:\n")

    # `threading` takes its hook from here when it is imported.
    vars(_thread)["_excepthook"] = in_thread
    if "threading" in sys.modules:
        vars(sys.modules["threading"])["excepthook"] = in_thread

    # A script that makes tasks imports asyncio anyway.
    if "asyncio" in source and ("create_task(" in source or "ensure_future(" in source):
        loop_type = __import__("asyncio").BaseEventLoop
        usual = loop_type.default_exception_handler

        def in_task(loop: Any, context: dict[str, Any]) -> None:
            if context.get("exception"):
                report(context["exception"], source, stub, "In a task that nothing awaited:\n")
            else:
                usual(loop, context)

        loop_type.default_exception_handler = in_task


def leave_early(status: int) -> None:
    """Ends as Python would, up to the teardown, which can only affect files about to be deleted."""
    threading: Any = sys.modules.get("threading")
    if threading:
        threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        if stream and not getattr(stream, "closed", False) and hasattr(stream, "flush"):
            stream.flush()
    os._exit(status)


def main() -> None:
    folder, *options = sys.argv[1:]
    sys.argv = [SCRIPT]
    if not os.read(0, 1):
        return
    sys.path.insert(0, folder)
    stub = __import__(STUB)
    sys.path.append(os.getcwd())
    script = type(sys)("__main__")
    script.__file__ = os.path.join(folder, SCRIPT)
    scope = vars(script)
    scope.update({name: getattr(stub, name) for name in stub.__all__}, tools=stub.tools)
    if "--early" in options:
        __import__("_ast")

    if not os.read(0, 1):
        return
    with open(script.__file__, "rb") as file:
        source = file.read().decode()
    sys.modules["_protoagent_launcher"], sys.modules["__main__"] = sys.modules["__main__"], script
    status = 0
    try:
        source = runnable(source)
        report_stray_errors(source, stub)
        execute(source, scope, stub)
    except SystemExit:
        raise
    except BaseException as error:  # noqa: BLE001
        status = 1
        report(error, source, stub)
    if "--skip-teardown" in options:
        leave_early(status)
    sys.exit(status)


# The type check loads this file too, to read a script as a run would.
if __name__ == "__main__":
    main()
