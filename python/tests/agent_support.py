"""What the tests of each framework's adapter share."""

import base64
import re
import textwrap

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def code(script, **arguments):
    """A model's call of `execute_code`."""
    return "execute_code", {"code": textwrap.dedent(script), **arguments}


def caught(*calls):
    """A script that makes each call, and prints its result or its error."""
    attempt = "try:\n    print({})\nexcept RuntimeError as e:\n    print(type(e).__name__, e)\n"
    return code("".join(attempt.format(call) for call in calls))


def in_parallel(function, count):
    return code(f"""
        from concurrent.futures import ThreadPoolExecutor
        def attempt(n):
            try:
                return {function}(n)
            except RuntimeError as error:
                return type(error).__name__
        print(list(ThreadPoolExecutor({count}).map(attempt, range({count}))))
    """)


def session_in(reply):
    return re.search(r"ses_\w+", reply)[0]


class Person:
    """An `approve` that says yes to amounts under 100, and keeps what it was asked."""

    def __init__(self):
        self.asked = []

    def __call__(self, question):
        self.asked.append((question.tool, question.arguments))
        return question.arguments.get("amount", 0) < 100


class Overlap:
    """Counts how many calls were ever inside it at once."""

    def __init__(self):
        self.now = self.most = 0

    def __enter__(self):
        self.now += 1
        self.most = max(self.most, self.now)

    def __exit__(self, *exception):
        self.now -= 1
