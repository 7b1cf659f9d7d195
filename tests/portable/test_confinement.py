"""Linux and macOS confine a script. Windows says that it can't, and what to do."""

import json

import pytest
from portable_support import WINDOWS, only_windows

ISOLATION = {"files", "sockets", "host_process"}
can_confine = pytest.mark.skipif(WINDOWS, reason="Windows confines nothing")


@can_confine
def test_doctor_shows_the_protections_of_isolated(project):
    report = json.loads(project.command("doctor", "--json")[0])
    assert set(report["sandbox"]["enforced"]) >= ISOLATION, report


@can_confine
def test_isolated_runs_and_keeps_a_script_from_the_users_files(project):
    private = project.write("private.txt", "hidden text")
    script = f"try: open({str(private)!r})\nexcept PermissionError: print('refused')"
    assert project.run(script, "--sandbox", "isolated")["stdout"] == "refused\n"


@can_confine
def test_serve_needs_no_setting(project):
    assert project.serve().execute("print(6 * 7)").startswith("42")


@only_windows
def test_doctor_and_a_run_claim_no_protection(project):
    doctor = project.start("doctor", "--json")
    for report in json.loads(doctor.communicate()[0]), project.run("1"):
        assert report["sandbox"]["enforced"] == []
        assert set(report["sandbox"]["not_enforced"]) >= ISOLATION


@only_windows
@pytest.mark.parametrize("words", [["serve"], ["run", "script.py", "--sandbox", "isolated"]])
def test_a_refusal_names_the_ways_forward(project, words):
    project.write("script.py", "print('ran')")
    stdout, stderr = project.command(*words, status=2)
    assert stdout == ""
    assert "launcher" in stderr
    assert "auto" in stderr
