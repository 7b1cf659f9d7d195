"""`serve --http` on an address that isn't loopback, which is safe to try only in this namespace."""

import os
import secrets
import subprocess

import pytest
import suite


@pytest.mark.parametrize(("address", "warns"), [("0.0.0.0:0", True), ("127.0.0.1:0", False)])
def test_it_warns_that_nothing_is_encrypted(address, warns):
    variables = {**os.environ, "PROTOAGENT_SERVE_TOKEN": secrets.token_hex(32)}
    words = [suite.BINARY, "serve", "--http", address]
    with subprocess.Popen(words, env=variables, stderr=subprocess.PIPE, text=True) as server:
        log = ""
        for line in server.stderr:
            log += line
            if line.startswith("listening on"):
                server.terminate()
    assert server.returncode == 0, log
    assert ("proxy with TLS" in log) == warns
