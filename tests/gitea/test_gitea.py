"""Gitea, called through the Swagger 2 document that it serves, and set up as the manual says."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/openapi.md").read_text()


def from_manual(name):
    return re.search(rf"```\w+ file={re.escape(name)}\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def cli(token, tmp_path):
    (tmp_path / "gitea.toml").write_text(from_manual("gitea.toml"))
    env = {**os.environ, "GITEA_TOKEN": token, "PROTOAGENT_TOOLS_CONFIG": "gitea.toml"}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"

    def run(*words, script=None):
        command = [ROOT / "target/debug/protoagent-tools", *words]
        return subprocess.run(
            command,
            cwd=tmp_path,
            env=env,
            input=script,
            capture_output=True,
            text=True,
            check=False,
        )

    return run


def printed(cli, script, *flags):
    done = cli("run", "-", "--timeout=120", *flags, script=script)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_one_script_creates_a_repository_and_issues_and_pages_through_them(cli, token, tmp_path):
    lines = printed(cli, from_manual("issues.py"), "--audit=audit.jsonl")
    assert lines == ["3 pages, 25 of 25 issues"]

    audit = (tmp_path / "audit.jsonl").read_text()
    rows = [json.loads(line) for line in audit.splitlines()]
    assert [row["success"] for row in rows] == [True] * (1 + 25 + 3)
    assert token not in audit


def test_the_stub_and_that_script_pass_mypy(cli, tmp_path):
    assert cli("generate", "--lang=python", "--out=.").returncode == 0
    (tmp_path / "issues.py").write_text(from_manual("issues.py"))
    subprocess.check_call([sys.executable, "-m", "mypy", "--strict", "issues.py"], cwd=tmp_path)


def test_every_operation_is_a_tool(cli):
    tools = json.loads(cli("list", "--json").stdout)
    assert sum(tool["source"] == "openapi:gitea" for tool in tools) == 467


FILES = """
import base64, io, zipfile
gitea_create_current_user_repo(body={'name': 'files', 'auto_init': True})
content = base64.b64encode(bytes(range(256))).decode()
gitea_repo_create_file('team', 'files', 'in folder/é.bin', body={'content': content})
print(gitea_repo_get_raw_file('team', 'files', 'in folder/é.bin') == {'base64': content})

archive = gitea_repo_get_archive('team', 'files', 'main.zip')
print('files/README.md' in zipfile.ZipFile(io.BytesIO(base64.b64decode(archive['base64']))).namelist())

gitea_issue_create_issue('team', 'files', body={'title': 'With a file'})
file = {'base64': b'a,b', 'filename': 'table.csv'}
attached = gitea_issue_create_issue_attachment('team', 'files', 1, body={'attachment': file})
print(attached['name'], attached['size'])
print('<em>hi</em>' in gitea_render_markdown_raw('*hi*'))

print(gitea_repo_delete('team', 'files'))
try:
    gitea_repo_get('team', 'files')
except ToolError as error:
    print(error.response.status)
"""


def test_files_go_up_and_come_down(cli):
    expected = ["True", "True", "table.csv 3", "True", "None", "404"]
    assert printed(cli, FILES) == expected


def test_a_users_name_does_not_reach_the_search_that_is_denied(cli):
    script = """
print(gitea_user_get('team')['login'])
try:
    gitea_user_get('search')
except ToolArgumentError as error:
    print(error)
"""
    assert printed(cli, script, "--deny=gitea_userSearch") == [
        "team",
        "gitea_user_get: `username`: that would make the path of another operation",
    ]
