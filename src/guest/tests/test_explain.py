"""The traceback and the hint that a model reads after its script fails."""

import ast
import asyncio
import errno
import importlib.util
import inspect
import sys
from pathlib import Path

import pytest
from protoagent_guest.explain import environment_hints, explain
from protoagent_guest.source import SCRIPTS, STUB, Script


@pytest.fixture
def stub(monkeypatch):
    path = Path(__file__).parent / "tracker_stub" / f"{STUB}.py"
    spec = importlib.util.spec_from_file_location(STUB, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    monkeypatch.setitem(sys.modules, STUB, module)
    return module


@pytest.fixture
def explained(stub, tmp_path, monkeypatch):
    """Runs a script that must fail, and gives the explanation."""
    monkeypatch.chdir(tmp_path)

    def run(source):
        scope = {name: getattr(stub, name) for name in stub.__all__}
        monkeypatch.setitem(SCRIPTS, "script.py", Script("script.py", source))
        try:
            code = compile(source, "script.py", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            started = eval(code, {"__name__": "__main__", **scope})
            if inspect.iscoroutine(started):
                asyncio.run(started)
        except BaseException as error:  # noqa: BLE001
            return explain(error, stub)
        pytest.fail("the script didn't fail")

    return run


def hint_in(text):
    return text.partition("\nHint: ")[2].removesuffix("\n")


ISSUE = "issue = tracker_get_issue(1)\n"
PAGE = "page = tracker_list_issues('open')\n"
IS_TEXT = (
    "`issue` is text (a str). Its `.json()` is a dict with the keys 'number', 'title', 'assignee'."
)
IS_PAGE = "`page` is a dict with the keys 'issues', 'total'."
FIELDS = "`tracker_list_issues` returns the dict {issues: list[Row], total: int}."
SIGNATURE = "\nSignature: tracker_list_issues(state: str, perPage?: int) -> Page"
KEYWORDS_ONLY = 'write `tools.NAME(key=value)` or `tools("NAME", key=value)`, with keywords only.'
SYNCHRONOUS = (
    "tools and `.json()` are synchronous, so use their results without `await`. To overlap calls, "
    "use `asyncio.to_thread(tool, ...)` or threads."
)
ONE_MODULE = "tools are plain functions of one module: `from protoagent_tools import NAME`."

CODE_HINTS = {
    "return 1": "a script has no return value: `print` the answer.",
    "x = 1\n```\ny = 2": "send one block of Python, with no Markdown around it.",
    "const issue = 1;": "this looks like JavaScript. Scripts are Python.",
    "from protoagent_tools import tracker_get_isue": (
        "there is no tool `tracker_get_isue`: did you mean `tracker_get_issue`?"
    ),
    "import protoagent_tools\nprotoagent_tools.get_issue(1)": (
        "there is no tool `get_issue`: did you mean `tracker_get_issue`?"
    ),
    "from tracker import get_issue": ONE_MODULE,
    "import mcp_tools.tracker": ONE_MODULE,
    "import left_pad": "`left_pad` isn't installed. Use the standard library, or a tool.",
    "print(null)": "Python spells it `None`.",
    "Counter()": "add `from collections import Counter`.",
    "datetime.now()": "import it: `datetime` is a module, and a class inside that module.",
    "json.dumps(1)": "add `import json`.",
    "total = 1\nprint(totla)": "did you mean `total`?",
    "send_email('ada')": (
        "nothing defines it, and there is no tool `send_email`. The tools are: read_file, "
        "tracker_add_labels, tracker_get_issue, tracker_list_issues, tracker_list_sprints."
    ),
    "tracker.get_issue(1)": (
        "tools are plain functions: write `tracker_NAME(...)`, not `tracker.NAME(...)`."
    ),
    "print(rows)": "this script never sets it, and outside a session nothing is kept from an earlier one.",
}
CALL_HINTS = {
    "tracker_list_issues('open', per_page=5)": "did you mean `perPage`?" + SIGNATURE,
    "tracker_list_issues('open', colour=5)": "check the arguments." + SIGNATURE,
    "tracker_list_issues()": "check the arguments." + SIGNATURE,
    "tracker_list_issues('open', 5)": "pass optional arguments by keyword." + SIGNATURE,
    "tools('tracker_get_issue', {'number': 1})": KEYWORDS_ONLY,
    "tools.tracker_get_issue(1)": KEYWORDS_ONLY,
    "tools['tracker_get_issue']": KEYWORDS_ONLY,
    "tools.tracker.get_issue(number=1)": KEYWORDS_ONLY,
    ISSUE + "await issue": SYNCHRONOUS,
    "import asyncio\nawait asyncio.gather(tracker_get_issue(1))": SYNCHRONOUS,
    "import asyncio\nawait asyncio.gather(tracker_list_issues('open'))": SYNCHRONOUS,
    "import asyncio\nasyncio.run(tracker_get_issue(1))": SYNCHRONOUS,
    "import asyncio\nawait asyncio.sleep(0)\nasyncio.run(None)": (
        "this code is already in an event loop: use `await` instead of `asyncio.run`."
    ),
}
RESULT_HINTS = {
    ISSUE + "issue['title']": IS_TEXT,
    ISSUE + "issue.get('title')": IS_TEXT,
    "tracker_get_issue(1)['title']": (
        "this tool's result is text (a str). If it is JSON, call `.json()` first."
    ),
    "done = tracker_add_labels(1, [])\ndone['ok']": (
        "`done` is plain text (a str), not JSON. It starts: 'Labelled.'"
    ),
    "for sprint in tracker_list_sprints():\n    sprint['id']": (
        "a loop over text gives characters. If it is JSON, use `tracker_list_sprints().json()`."
    ),
    PAGE
    + "for issue in page:\n    issue['title']": f"a loop over a dict gives its keys. {IS_PAGE}",
    "name = 'ada'\nname.get('login')": "`name` is the string 'ada'.",
    "import json\njson.loads(tracker_list_issues('open'))": (
        f"this value is already parsed: use it as it is. {FIELDS}"
    ),
    PAGE + "page.json()": f"this value is already parsed: use it as it is. {FIELDS}",
    ISSUE + PAGE + "page.json()": "this value is already parsed: use it as it is.",
    "'{}'.json()": "only a tool's own result has `.json()`. For other strings, use `json.loads`.",
    "tracker_get_issue(1).json['title']": "`json` is a method: write `.json()`.",
    "tracker_add_labels(1, []).json()": "this text isn't one JSON value. It starts: 'Labelled.'",
    "tracker_list_sprints().json()": (
        "this result has several blocks: parse the `['text']` of each of its `.blocks`."
    ),
    PAGE + "page['items']": IS_PAGE,
    PAGE + "page[:3]": IS_PAGE,
    PAGE + "page.total": "`page` is a plain dict: write `page['total']`.",
    PAGE + "[issue['titel'] for issue in page['issues']]": (
        "did you mean `['title']`? `issue` is a dict with the keys 'number', 'title'."
    ),
    PAGE + "page['issues']['title']": (
        "`page['issues']` is a list of 1, whose first item is a dict with the keys 'number', "
        "'title'."
    ),
    "tracker_list_issues('open')['items']": f"results are plain dicts and lists. {FIELDS}",
    "read_file('a')['text']": "results are plain dicts and lists. Print this one to see its shape.",
    ISSUE + "issue.json()['assignee']['login']": "`issue.json()['assignee']` is None.",
    "owner = None\nowner.get('login')": "`owner` is None.",
}
ENVIRONMENT_HINTS = {
    "raise EOFError": "nobody can answer a script: put the values in its text.",
    "import os\nos.environ['NO_SUCH_TOKEN']": (
        "a script doesn't get the host's variables. Tools need no credentials from it."
    ),
    "open('README.md')": (
        "a script's folder is its own, not a workspace, and it is empty. Use a tool instead, such as "
        "`read_file`."
    ),
}
HINTS = {**CODE_HINTS, **CALL_HINTS, **RESULT_HINTS, **ENVIRONMENT_HINTS}


@pytest.mark.parametrize("source", HINTS)
def test_a_mistake_gets_its_hint(explained, source):
    text = explained(source)
    assert hint_in(text) == HINTS[source], text
    assert "Did you mean" not in text and f"{STUB}.py" not in text


@pytest.mark.parametrize(
    "source",
    [
        "def tracker_get_issue(key): pass\ntracker_get_issue()",
        "import time\nawait time.sleep(0)",
        "print(total)\ntotal = 1",
        "import os.nothing",
        "import subprocess\nsubprocess.run(['no-such-program'])",
        "try:\n    open('cache.json')\nexcept OSError:\n    1 / 0",
        "raise KeyError('title')",
        "'a'.uper()",
        "tracker_get_issue(101)",
        "raise PermissionError(13, 'no')",
        "raise MemoryError",
    ],
)
def test_an_error_that_only_looks_familiar_gets_no_hint(explained, source):
    text = explained(source)
    assert '"script.py"' in text and "Hint" not in text


@pytest.mark.parametrize(
    ("error", "hint"),
    [
        (f"OSError({errno.EACCES}, '')", "the sandbox doesn't give a script that path."),
        (f"OSError({errno.EPERM}, '')", "the sandbox doesn't let a script do that."),
        (f"OSError({errno.EFBIG}, '')", "the sandbox limits a file to 256 MiB"),
        ("MemoryError", "the sandbox limits memory (`max_memory`)"),
        (f"ValueError() from OSError({errno.EPERM}, '')", "the sandbox doesn't let a script"),
    ],
)
def test_a_denial_is_blamed_on_a_sandbox_that_is_there(explained, monkeypatch, error, hint):
    monkeypatch.setattr(environment_hints, "files_are_confined", lambda: True)
    assert hint_in(explained(f"raise {error}")).startswith(hint)


def test_a_hint_runs_none_of_the_script_again(explained, capsys):
    explained("def load():\n    print('loaded')\n    return {}\nload()['a']")
    assert capsys.readouterr().out == "loaded\n"


def test_without_the_hosts_file_there_is_still_a_traceback(explained, stub, tmp_path):
    stub.__file__ = str(tmp_path / f"{STUB}.py")
    assert explained("tracker_list_issues()").endswith("argument: 'state'\n")


def test_a_traceback_has_only_the_scripts_frames(explained):
    assert explained("def get():\n    return [tracker_get_issue(n) for n in [101]]\nget()") == (
        "Traceback (most recent call last):\n"
        '  File "script.py", line 3, in <module>\n'
        "    get()\n"
        '  File "script.py", line 2, in get\n'
        "    return [tracker_get_issue(n) for n in [101]]\n"
        "ToolError: tracker_get_issue: no such issue\n"
    )


def test_a_syntax_error_shows_its_line(explained):
    text = explained("x = 1\r\ny = = 2")
    assert text == '  File "script.py", line 2\n    y = = 2\nSyntaxError: invalid syntax\n'


def test_a_deep_traceback_loses_its_middle(explained):
    text = explained("def down(n):\n    return down(n - 1) if n else 1 / 0\ndown(20)")
    assert text.count("  File") == 6
    assert "    down(20)\n  ... 16 more frames\n" in text


def test_only_the_latest_cause_is_shown(explained):
    source = (
        "try:\n    raise OSError('a')\nexcept OSError:\n    try:\n        raise ValueError('b')"
    )
    source += "\n    except ValueError:\n        raise KeyError"
    before, _, after = explained(source).partition("That led to:\n")
    assert before.endswith("ValueError: b\n") and "OSError" not in before
    assert after.endswith("KeyError\n")


def test_a_cause_that_the_script_hid_stays_hidden(explained):
    text = explained("try:\n    1 / 0\nexcept Exception:\n    raise KeyError from None")
    assert "ZeroDivisionError" not in text


def test_an_error_may_have_no_message_to_show(explained):
    source = "class Odd(Exception):\n    def __str__(self): raise ValueError\nraise Odd"
    assert explained(source).endswith("Odd: (its message can't be shown)\n")


def test_the_stubs_private_names_are_not_shown(explained):
    assert "_Tools" not in explained("tools.tracker_get_issue(1)")


if sys.version_info >= (3, 11):

    def test_a_group_shows_each_member_once_and_a_hint_for_the_first(explained):
        text = explained(
            "import asyncio\n"
            "async def work():\n"
            "    print(null)\n"
            "async with asyncio.TaskGroup() as group:\n"
            "    group.create_task(work())\n"
            "    group.create_task(work())\n"
        )
        assert "ExceptionGroup" in text and text.count("NameError") == 1
        assert hint_in(text) == "Python spells it `None`."
