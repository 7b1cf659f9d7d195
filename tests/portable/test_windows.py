"""What only Windows has: batch files, the Store's stub, names without case, and its console."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from portable_support import COMMAND, PROGRAMS, only_windows

pytestmark = only_windows
SYSTEM = Path(os.environ.get("SYSTEMROOT", ""), "System32")


def test_the_stores_stub_is_passed_over_for_py(project):
    stubs = project.folder / "WindowsApps"
    stubs.mkdir()
    for name in "python.exe", "python3.exe":
        # Like the stub, it is a real program that fails.
        shutil.copy(SYSTEM / "fc.exe", stubs / name)
    project.env["PATH"] = f"{stubs};{project.folder / 'shims'};{SYSTEM}"
    project.write("script.py", "print('found')")
    assert "install Python" in project.command("run", "script.py", status=2)[1]

    project.write("shims/py.cmd", f'@"{sys.executable}" %*\r\n')
    assert project.command("run", "script.py")[0] == "found\n"


def test_a_batch_file_on_the_servers_own_path_gets_its_arguments_as_text(project):
    server = PROGRAMS / "issues_server.py"
    project.write("shims/issues.cmd", f'@"{sys.executable}" "{server}" %*\r\n')
    # npm puts the first beside each batch file, for Git's shell. Only a shell opens the second.
    project.write("shims/issues", "#!/bin/sh\n")
    project.write("earlier/issues.js", "")
    env = {"Path": f"{project.folder / 'earlier'};{project.folder / 'shims'}"}
    arguments = ["a b", "x&echo>ran.txt", "https://example.com/?a=1&b=2", "C:\\folder name\\", ""]
    flags = project.add_server(command="issues", args=arguments, env=env)
    process = json.loads(project.command("call", "issues_describe_process", *flags)[0])
    assert process["arguments"] == arguments
    assert process["env"]["PATH"] == env["Path"]
    assert not (project.folder / "ran.txt").exists()
    for name in "SYSTEMROOT", "COMSPEC", "PATHEXT", "APPDATA", "USERPROFILE", "TEMP":
        assert process["env"][name] == project.env[name]


def test_a_grant_names_a_variable_in_any_case(project):
    project.env["REGION"] = "north"
    project.write("config.toml", '[script_grants]\nenv = ["Region", "AppData"]')
    script = "import os\n[os.environ['REGION'], os.environ['APPDATA']]"
    outcome = project.run(script, "--config", "config.toml")
    assert outcome["value"] == ["north", project.env["APPDATA"]]


def test_the_cache_is_among_the_users_local_data(project):
    del project.env["XDG_CACHE_HOME"]
    project.env["LOCALAPPDATA"] = str(project.folder / "local")
    assert project.run("1")["ok"]
    assert any((project.folder / "local/protoagent-tools").iterdir())


def test_a_path_in_the_workspace_may_be_in_any_case(project):
    path = str(project.write("notes.txt", "text")).upper()
    assert project.run(f"read_file({path!r})")["value"] == "text"


def at_console(project, script, steps, *flags):
    project.write("script.py", script)
    person = [sys.executable, PROGRAMS / "at_console.py", json.dumps(steps)]
    done = subprocess.run(
        [*person, COMMAND, "run", "script.py", *flags],
        cwd=project.folder,
        env=project.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        creationflags=subprocess.CREATE_NO_WINDOW,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return json.loads(done.stdout)


def test_the_person_at_the_console_is_asked(project):
    script = "print(issues_get_issue(1)['state'])\ntry: issues_hang('x')\nexcept ToolBlockedError: print('no')"
    steps = [["n: no [n]", "x\by\r"], ["marker", ""]]
    flags = [*project.add_server(), "--ask", "mcp:issues", "--approval-timeout", "5"]
    status, stdout, _ = at_console(project, script, steps, *flags)
    assert (status, stdout) == (0, "closed\nno\n")


def test_ctrl_c_cancels_the_run_in_order_after_output_that_is_not_utf_8(project):
    script = "import os, time\nos.write(2, b'\\x82 waiting\\n')\ntime.sleep(600)"
    status, _, screen = at_console(project, script, [["waiting", "^C"]])
    assert status == 1
    assert "cancelled" in screen
    assert project.left_over() == []
