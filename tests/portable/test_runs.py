"""Scripts and programs: their calls, output, environment and files."""

import json
import os
import subprocess
import sys
from pathlib import Path

from portable_support import WINDOWS


def test_sixteen_lookups_are_one_run_and_sixteen_audit_rows(project):
    script = """
from concurrent.futures import ThreadPoolExecutor
from protoagent_tools import issues_get_issue
issues = ThreadPoolExecutor(4).map(issues_get_issue, range(1, 17))
print([issue["title"] for issue in issues if issue["state"] == "open"][:2])
"""
    outcome = project.run(script, *project.add_server(), "--audit", "audit.jsonl")
    assert outcome["stdout"] == "['Issue № 4', 'Issue № 8']\n"
    rows = (project.folder / "audit.jsonl").read_bytes().splitlines()
    assert [json.loads(row)["tool"] for row in rows] == ["issues_get_issue"] * 16
    assert project.left_over() == []


def test_output_arrives_byte_for_byte_on_its_own_stream(project):
    script = "import sys\r\nprint('é\\n' * 50000)\r\nsys.stdout.buffer.write(b'\\r\\n\\x1a.')\r\n1 / 0\r\n"
    project.write("script.py", script)
    stdout, stderr = project.command("run", "script.py", "--full-output", status=1)
    assert stdout == "é\n" * 50000 + "\n\r\n\x1a."
    assert 'File "script.py", line 4' in stderr
    assert "1 / 0\n" in stderr


def test_a_script_has_a_home_and_a_shell_but_none_of_the_hosts_variables(project):
    project.env["HOSTS_OWN"] = "private"
    script = """
import asyncio, getpass, os, pathlib, ssl, subprocess, tempfile
assert "HOSTS_OWN" not in os.environ
assert os.path.samefile(pathlib.Path.home(), ".") and os.path.samefile(tempfile.gettempdir(), ".")
await asyncio.sleep(0)
print(getpass.getuser(), subprocess.check_output("echo shell", shell=True, text=True), end="")
"""
    assert project.run(script)["stdout"] == "sandbox shell\n"


def test_files_go_in_and_come_back_and_the_folder_goes(project):
    project.write("in.csv", "a\r\nb\n")
    script = """
import os, pathlib
os.mkdir("sub")
pathlib.Path("sub/out.csv").write_bytes(pathlib.Path("in.csv").read_bytes() * 2)
os.chmod("sub/out.csv", 0o400)
os.chdir("sub")
"""
    [file] = project.run(script, "--file", "in.csv", "--output-dir", "kept")["files"]
    assert file["name"] == "sub/out.csv"
    assert (project.folder / file["path"]).read_bytes() == b"a\r\nb\n" * 2
    assert project.left_over() == []


def test_exec_runs_python_with_generated_stubs(project):
    flags = project.add_server()
    project.command("generate", "--lang", "python", "--out", ".", *flags)
    project.command("generate", "--lang", "python", "--out", ".", "--check", *flags)
    project.write("main.py", "import protoagent_tools as t\nprint(t.issues_get_issue(1)['title'])")
    project.write("config.toml", '[script_grants]\nread = ["."]')
    words = ["exec", "--config", "config.toml", *flags, "--", sys.executable, "main.py"]
    assert project.command(*words)[0].splitlines() == ["Issue № 1"]


def test_a_virtual_environment_on_path_is_used_and_its_bytecode_cached(project):
    venv = project.folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [packages] = venv.glob("Lib/site-packages" if WINDOWS else "lib/*/site-packages")
    (packages / "installed.py").write_text("MARK = 'in the venv'")
    project.put_on_path(venv / ("Scripts" if WINDOWS else "bin"))
    script = "import installed, sys\nprint(installed.MARK)"
    assert project.run(script)["stdout"] == "in the venv\n"
    entries = Path(project.env["XDG_CACHE_HOME"]).glob("protoagent-tools/bytecode/*/*")
    assert any(b"in the venv" in entry.read_bytes() for entry in entries)


def test_a_wrong_call_is_found_before_the_script_runs(project):
    script = "print('ran')\nget_issue('one')"
    outcome = project.run(script, "--typecheck", *project.add_server(), status=1)
    assert (outcome["stdout"], outcome["calls"]) == ("", [])
    assert "number" in outcome["stderr"]


def test_shapes_are_saved_and_replaced(project):
    for tool in "issues_get_issue(1)", "issues_describe_process()":
        project.run(tool, "--shapes", "shapes.json", *project.add_server())
    assert len(json.loads((project.folder / "shapes.json").read_bytes())["tools"]) == 2


def test_a_deep_schema_does_not_overflow_the_stack(project):
    schema = {"type": "string"}
    for _ in range(55):
        schema = {"type": "object", "properties": {"inner": schema}}
    project.write("tools.json", {"name": "deep", "inputSchema": schema})
    project.command("generate", "--schemas", "tools.json", "--out", "out")
    assert sorted(os.listdir(project.folder / "out")) == [
        "protoagent_tools.py",
        "protoagent_tools.rs",
    ]
