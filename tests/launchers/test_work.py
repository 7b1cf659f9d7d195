"""Scripts do their work on every recipe."""

import json
import random
import re

from manual import block

from host import COMMAND, TOOLS


def test_the_readmes_script(host):
    script = block("python file=script.py", "README.md")
    assert host.printed(script, *TOOLS, "--audit=audit.jsonl") == "[3, 6, 9, 12, 15]\n"
    rows = host.machine.path("/home/agent/audit.jsonl").read_text().splitlines()
    assert [json.loads(row)["args"]["number"] for row in rows] == list(range(1, 17))


def test_a_session_keeps_its_variables_and_files(host):
    with host.serving() as client:
        first = "title = get_issue(3)['title']\n_ = open('note', 'w').write('kept')"
        session = re.search(r"ses_\w+", client.execute(first, session="new"))[0]
        assert "keeps its variables" in client.execute(
            "while True: pass", session=session, timeout=1
        )
        last = "print(title, open('note').read(), get_issue(4)['state'])"
        assert "Issue 3 kept closed" in client.execute(last, session=session)
    host.assert_nothing_is_left()


def test_files_go_in_and_come_out_unchanged(host):
    # These mean something to a terminal, to ssh and to an engine's client.
    content = b"\r\n~.\x03\x04\x10\x11" + random.Random(0).randbytes(3_000_000)
    host.write("in.bin", content)
    script = "_ = open('out.bin', 'wb').write(open('in.bin', 'rb').read()[::-1])"
    [file] = host.outcome(script, "--file=in.bin", "--output-dir=/home/agent/out")["files"]
    assert host.machine.path(file["path"]).read_bytes() == content[::-1]


def test_runs_at_once_each_have_their_own_folder(host):
    script = "import os\n_ = open('{0}', 'w')\nprint(get_issue({0})['title'], os.listdir())"
    with host.serving() as client:
        replies = client.execute_at_once([script.format(number) for number in range(4)])
    for number, reply in enumerate(replies):
        assert f"Issue {number} ['{number}']" in reply
    host.assert_nothing_is_left()


def test_doctor_finds_nothing_wrong(host):
    report = host.machine.run(*COMMAND, "doctor", "--config=config.toml", user="agent")
    assert "3.13" in report
