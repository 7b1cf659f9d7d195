"""Claude Code and Codex, set up as docs/serve-http.md says, get a script's answer."""

import secrets

import manual
import pytest

PAGE = manual.REPOSITORY / "docs/serve-http.md"
READ_THE_NOTE = {
    "function": "read_file",
    "script": "from protoagent_tools import read_file\nprint('note:', read_file('note.txt'))",
}
CONFIGS = {"claude": "json file=/srv/app/.mcp.json", "codex": "toml file=~/.codex/config.toml"}


@pytest.mark.parametrize("client", CONFIGS)
def test_a_script_reads_from_the_workspace(newcomer, client):
    note = secrets.token_hex(8)
    newcomer.append("/srv/app/note.txt", note)
    newcomer.append(CONFIGS[client].partition("=")[2], manual.block(CONFIGS[client], page=PAGE))
    lines = [
        manual.block("sh", "export", PAGE),
        "mkfifo ~/log",
        manual.block("sh", "protoagent-tools", PAGE).strip() + " 2>~/log >/dev/null &",
        "grep --quiet 'listening on' ~/log",
        manual.block("sh", client),
    ]
    assert note in newcomer.shell("\n".join(lines), READ_THE_NOTE)
