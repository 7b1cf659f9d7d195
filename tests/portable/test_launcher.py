"""Scripts on the far side of a launcher, which is Unix-like whatever the host is."""

import json
import os
import sys

import pytest
from portable_support import PROCESS_TREE, WINDOWS, Session, ids_in, read_line, wait_until


@pytest.fixture
def launched(project):
    """The flags for a launcher."""
    words = os.environ.get("PORTABLE_TESTS_LAUNCHER", "" if WINDOWS else '["env"]')
    if not words:
        pytest.skip("PORTABLE_TESTS_LAUNCHER, a JSON list of words, must lead to a Unix")
    project.write("launcher.toml", f"launcher = {words}")
    return ["--config", "launcher.toml"]


def running_there(project, launched, ids):
    script = f"""
import subprocess
listing = ["ps", "-o", "stat=", "-p", {",".join(map(str, ids))!r}]
states = subprocess.run(listing, capture_output=True, text=True).stdout.split()
sum(not state.startswith("Z") for state in states)
"""
    return project.run(script, *launched)["value"]


def test_calls_come_to_the_host_and_files_go_both_ways(project, launched):
    project.write("in.csv", "a\r\n\x1a\n" * 50000)
    script = """
import os, shutil
os.mkdir("sub")
shutil.copy("in.csv", "sub/out.csv")
print(os.name, [n for n in range(1, 17) if issues_get_issue(n)["state"] == "open"])
"""
    flags = [*launched, *project.add_server(), "--file", "in.csv", "--output-dir", "kept"]
    outcome = project.run(script, *flags)
    assert outcome["stdout"] == "posix [4, 8, 12, 16]\n"
    [file] = outcome["files"]
    assert (project.folder / file["path"]).read_bytes() == b"a\r\n\x1a\n" * 50000


def test_no_name_of_a_file_leads_out_of_the_output_folder(project, launched):
    script = r"""
for name in ["..\\..\\out.txt", "C:out.txt", "plain.txt:stream", "CON", "plain.txt"]:
    with open(name, "w") as file:
        file.write(name)
"""
    outcome = project.run(script, *launched, "--output-dir", "kept")
    kept = {file["name"]: file["path"] for file in outcome["files"] if file["path"]}
    assert len(kept) == (1 if WINDOWS else 5)
    assert ("Not kept" in outcome["stderr"]) == WINDOWS
    for name, path in kept.items():
        assert (project.folder / path).read_text() == name
    assert not (project.folder / "out.txt").exists()


def test_serve_needs_no_other_setting_and_keeps_a_session(project, launched):
    session = Session(project.serve(*launched))
    assert "KeyboardInterrupt" in session.run("while True: pass", timeout=1)
    assert session.run("print(kept)").startswith("42")
    session.client.close()


def test_a_time_out_leaves_nothing_there(project, launched):
    outcome = project.run(PROCESS_TREE, *launched, "--timeout", "4", status=1)
    ids = ids_in(outcome["stdout"], 3)
    wait_until(lambda: running_there(project, launched, ids) == 0)


def test_a_killed_host_leaves_nothing_there(project, launched):
    project.write("tree.py", PROCESS_TREE)
    host = project.start("run", "tree.py", *launched, "--timeout", "600")
    ids = ids_in(read_line(host), 3)
    assert running_there(project, launched, ids) == 3
    host.kill()
    wait_until(lambda: running_there(project, launched, ids) == 0)


def test_a_launcher_that_fails_is_reported_with_its_stderr(project):
    words = [sys.executable, "-c", "raise SystemExit('no route to the worker')"]
    project.write("launcher.toml", f"launcher = {json.dumps(words)}")
    project.write("script.py", "print('ran')")
    stderr = project.command("run", "script.py", "--config", "launcher.toml", status=2)[1]
    assert "no route to the worker" in stderr
