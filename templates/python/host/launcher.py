"""Runs one script against its stub: launcher FOLDER [--skip-teardown].

It starts before its script is known, and does what it can ahead. The host then writes
FOLDER/script.py and sends one byte. Like the stub, it imports only what costs nothing.
"""

from __future__ import annotations

import _ast
import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SCRIPT = "script.py"
IS_COROUTINE = 0x80


def unfence(source: str) -> str:
    """Takes a Markdown fence and a common indent away, keeping every line's number."""
    lines = source.split("\n")
    fences = [n for n, line in enumerate(lines) if line.lstrip().startswith(("```", "~~~"))]
    # In a script that is only indented, a fence belongs to one of its strings.
    if fences and not (source.lstrip("\r\n")[0].isspace() and "".join(lines[: fences[0]]).strip()):
        end = fences[-1] if len(fences) > 1 else len(lines)
        lines = [""] * (fences[0] + 1) + lines[fences[0] + 1 : end]
    import textwrap

    return textwrap.dedent("\n".join(lines))


def parse(source: str) -> Any:
    return compile(source, SCRIPT, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)


def runnable(source: str) -> str:
    """The source without its wrapping, if the first thing in it is a fence, prose or an indent."""
    if "```" not in source and "~~~" not in source and not source.lstrip("\r\n")[:1].isspace():
        return source
    try:
        parse(source)
    except SyntaxError as error:
        if not "".join(source.split("\n")[: (error.lineno or 1) - 1]).strip():
            return unfence(source)
    return source


def forgive_await(tree: Any, stub: Any) -> None:
    """Makes `await tool(...)` mean `tool(...)`, where the name can only be a tool's."""
    import ast

    nodes = list(ast.walk(tree))
    modules = {"tools", stub.__name__}
    functions = {*stub.__all__}
    for node in nodes:
        if isinstance(node, ast.Import):
            modules |= {a.asname for a in node.names if a.name == stub.__name__ and a.asname}
        elif isinstance(node, ast.ImportFrom) and node.module == stub.__name__:
            functions |= {alias.asname for alias in node.names if alias.asname}
    own = {node.name for node in nodes if isinstance(node, (ast.AsyncFunctionDef, ast.FunctionDef))}
    own |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module != stub.__name__:
            own |= {alias.asname or alias.name for alias in node.names}

    def calls_a_tool(call: ast.expr) -> bool:
        target = call.func if isinstance(call, ast.Call) else None
        if isinstance(target, ast.Attribute):
            owner = target.value
            if isinstance(owner, ast.Name):
                return owner.id in modules - own
            return target.attr == "json" and calls_a_tool(owner)
        return isinstance(target, ast.Name) and target.id in functions - own

    class Forgiver(ast.NodeTransformer):
        def visit_Await(self, node: ast.Await) -> ast.expr:
            self.generic_visit(node)
            return node.value if calls_a_tool(node.value) else node

    Forgiver().visit(tree)


def execute(source: str, scope: dict[str, Any], stub: Any) -> None:
    tree = parse(source)
    if "await" in source:
        forgive_await(tree, stub)
    last = tree.body[-1] if tree.body else None
    # A final expression is the answer, as in a notebook. A final call in a script that prints
    # is there for its effect, and its result would only crowd the model's context.
    shows_last = False
    if isinstance(last, _ast.Expr):
        is_call = isinstance(last.value, (_ast.Call, _ast.Await))
        shows_last = not (is_call and ("print" in source or "stdout" in source))
    if shows_last and last is not None:
        place = {"lineno": last.lineno, "col_offset": last.col_offset}
        target = _ast.Name("__result__", _ast.Store(), **place)
        tree.body[-1] = _ast.Assign([target], last.value, **place)
    code = compile(tree, SCRIPT, "exec", _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    started = eval(code, scope)
    if code.co_flags & IS_COROUTINE:
        import asyncio

        asyncio.run(started)
    if shows_last and scope.get("__result__") is not None:
        print(scope["__result__"])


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
    sys.path.insert(0, folder)
    stub = __import__("protoagent_tools")
    sys.path.append(os.getcwd())
    script = type(sys)("__main__")
    script.__file__ = os.path.join(folder, SCRIPT)
    scope = vars(script)
    scope.update({name: getattr(stub, name) for name in stub.__all__}, tools=stub.tools)

    if not os.read(0, 1):
        return
    with open(script.__file__, "rb") as file:
        source = file.read().decode()
    sys.modules["_protoagent_launcher"], sys.modules["__main__"] = sys.modules["__main__"], script
    status = 0
    try:
        source = runnable(source)
        execute(source, scope, stub)
    except SystemExit:
        raise
    except BaseException as error:
        status = 1
        sys.stderr.write(__import__("_protoagent_hints").explain(error, source, stub))
    if "--skip-teardown" in options:
        leave_early(status)
    sys.exit(status)


main()
