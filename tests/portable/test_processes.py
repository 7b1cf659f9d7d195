"""Nothing is left running, however a run ends."""

import json
import sys

import pytest
from portable_support import (
    PROCESS_TREE,
    ids_in,
    is_running,
    read_line,
    wait_for_end_of,
    wait_until,
)


def test_a_time_out_ends_the_whole_tree_and_keeps_the_output(project):
    outcome = project.run(PROCESS_TREE, "--timeout", "8", status=1)
    assert outcome["timed_out"]
    wait_for_end_of(ids_in(outcome["stdout"], 3))
    assert project.left_over() == []


def test_a_script_that_never_stops_printing_still_times_out(project):
    outcome = project.run("while True: print('x' * 9999)", "--timeout", "2", status=1)
    assert outcome["timed_out"]


def test_children_end_with_their_script(project):
    script = PROCESS_TREE.removesuffix("time.sleep(600)\n")
    wait_for_end_of(ids_in(project.run(script)["stdout"], 3))


def test_a_killed_host_leaves_no_process_and_the_next_clears_its_folder(project):
    project.write("tree.py", PROCESS_TREE)
    host = project.start("run", "tree.py", "--timeout", "600")
    ids = ids_in(read_line(host), 3)
    project.run("pass")
    assert all(map(is_running, ids))
    assert len(project.left_over()) == 1

    host.kill()
    host.wait()
    wait_for_end_of(ids)
    project.run("pass")
    assert project.left_over() == []


def test_a_call_in_flight_gets_its_audit_row_once_its_host_is_dead(project):
    flags = [*project.add_server(), "--audit", "audit.jsonl"]
    project.write("hang.py", "print(*issues_describe_process()['ids'])\nhang('began')")
    host = project.start("run", "hang.py", *flags)
    server_ids = ids_in(read_line(host), 2)
    wait_until((project.folder / "began").exists)

    def outcomes_after_another_run():
        project.run("issues_get_issue(1)", *flags)
        rows = map(json.loads, (project.folder / "audit.jsonl").read_bytes().splitlines())
        return [row["outcome"] for row in rows if row["tool"] == "issues_hang"]

    assert outcomes_after_another_run() == []
    host.kill()
    host.wait()
    assert outcomes_after_another_run() == ["unknown"]
    if sys.platform == "darwin":
        pytest.xfail("nothing on macOS ends a server that ignores the end of its input")
    wait_for_end_of(server_ids)
