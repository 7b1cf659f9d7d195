"""What the relay does after more time than a host's tests can wait."""

import json
import os
import subprocess
import sys
from pathlib import Path

import protoagent_guest
import pytest
from protoagent_guest.relay.link import HEADER, MESSAGE, STDOUT

START = "from protoagent_guest.relay.keeper import main; main()"
NOTHING = {"read": [], "write": [], "variables": {}, "inherited": []}


def test_a_host_that_falls_silent_is_taken_for_gone(tmp_path):
    relay = subprocess.Popen(
        [sys.executable, "-B", "-c", START],
        cwd=Path(protoagent_guest.__file__).parent.parent,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )

    def send(**message):
        payload = json.dumps(message).encode()
        os.write(relay.stdin.fileno(), HEADER.pack(MESSAGE, len(payload)) + payload)

    with relay:
        command = ["sh", "-c", "echo $$; exec sleep 600"]
        send(type="start_program", id=1, command=command, given=NOTHING)
        send(type="begin_job", id=2)
        kind = None
        while kind != STDOUT:
            kind, size = HEADER.unpack(relay.stdout.read(HEADER.size))
            payload = relay.stdout.read(size)
        send(type="heartbeat", patience=0.1)

        assert relay.wait(60) == 1
        assert b"the host has been silent for 0.1 s" in relay.stderr.read()
    with pytest.raises(ProcessLookupError):
        os.kill(int(payload), 0)
    assert list(tmp_path.iterdir()) == []
