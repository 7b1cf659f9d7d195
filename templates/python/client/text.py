# Text that is read as data. The stub and the wheel can't import each other, so each has a copy.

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
