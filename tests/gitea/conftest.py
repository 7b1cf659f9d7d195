"""A new Gitea on loopback, with one user."""

import os
import secrets
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Gitea refuses to be root, which we are in the tests' namespace.
GITEA = ["unshare", "--user", "--map-user=1000", str(ROOT / "target/test-gitea/bin/gitea")]
SETTINGS = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = 3000
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


def is_up():
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return direct.open("http://127.0.0.1:3000/api/healthz").status == 200
    except OSError:
        return False


@pytest.fixture(scope="session")
def token(tmp_path_factory):
    """Starts Gitea on port 3000, and gives a token of the user `team`."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run scripts/test-gitea"
    folder = tmp_path_factory.mktemp("gitea")
    (folder / "app.ini").write_text(SETTINGS.format(folder=folder))
    command = [*GITEA, "--config", str(folder / "app.ini")]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}

    def run(*words):
        return subprocess.check_output([*command, *words], env=env, text=True)

    run("migrate")
    user = ["--username=team", "--email=team@example.invalid", "--must-change-password=false"]
    run("admin", "user", "create", *user, f"--password={secrets.token_hex()}")
    made = run("admin", "user", "generate-access-token", "--username=team", "--scopes=all", "--raw")

    with subprocess.Popen([*command, "web"], env=env) as server:
        try:
            deadline = time.monotonic() + 120
            while not is_up():
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            yield made.split()[-1]
        finally:
            server.kill()
