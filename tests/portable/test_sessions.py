"""`serve`, and the sessions that a model keeps there."""

import re

import pytest
from portable_support import ids_in, wait_for_end_of


class Session:
    def __init__(self, client):
        self.client = client
        text = client.execute("kept = 42", session="new")
        self.id = re.search(r'session[^"]*"([^"]+)"', text)[1]

    def run(self, code, **arguments):
        return self.client.execute(code, session=self.id, **arguments)


@pytest.fixture
def session(project):
    return Session(project.serve("--sandbox", "auto", *project.add_server()))


def test_each_script_gets_its_own_output_and_the_earlier_variables(project, session):
    for number in range(20):
        text = session.run(f"print('.' * 70000, issues_get_issue({number})['title'], kept)")
        assert re.findall(r"Issue № (\d+) 42\n", text + "\n") == [str(number)]
    ids = ids_in(session.run("import os; print(os.getpid())").splitlines()[0], 1)
    session.client.close()
    wait_for_end_of(ids)
    assert project.left_over() == []


@pytest.mark.parametrize("code", ["while True: pass", "import time; time.sleep(600)", "issues_hang('x')"])
def test_a_time_out_keeps_the_variables(session, code):
    assert "timed out" in session.run(code, timeout=1)
    assert session.run("print(kept)").startswith("42")


def test_a_script_that_will_not_stop_costs_the_variables_but_not_the_files(session):
    stubborn = """
import os, time
open("file.txt", "w").close()
print(os.getpid())
while True:
    try: time.sleep(600)
    except KeyboardInterrupt: pass
"""
    text = session.run(stubborn, timeout=2)
    wait_for_end_of([int(re.search(r"^\d+$", text, re.MULTILINE)[0])])
    text = session.run("import os; print('kept' in globals(), os.path.exists('file.txt'))")
    assert "False True" in text
