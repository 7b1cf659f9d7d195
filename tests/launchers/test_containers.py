"""What a script finds in a container or a pod."""

import json
import secrets
from subprocess import PIPE

import pytest
from machine import wait_until
from manual import IMAGE, block, replaced

ENGINES = ["podman", "podman-gvisor", "podman-over-ssh", "docker", "docker-gvisor"]

LISTEN = """
import socket, sys
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
sys.stdin.read()
"""
REACH = """
import os, socket
print(os.path.exists("/tmp/private"), socket.socket().connect_ex(("127.0.0.1", {port})) == 0)
"""
RIGHTS = """
import json, os
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
print(json.dumps({
    "user": os.getuid(),
    "capabilities": int(status["CapBnd"], 16),
    "read-only": "ro" in [line.split()[3].split(",") for line in open("/proc/mounts") if " / " in line][-1],
}))
"""


@pytest.mark.only(*ENGINES, "kubernetes")
def test_the_machines_file_and_listener_are_out_of_reach(host):
    machine = host.machine
    machine.write("/tmp/private", "")
    with machine.start("python3", "-c", LISTEN, stdin=PIPE, stdout=PIPE) as listener:
        script = REACH.format(port=int(listener.stdout.readline()))
        assert machine.run("python3", "-c", script, user="agent") == "True True\n"
        assert host.printed(script) == "False False\n"


@pytest.mark.only(*ENGINES, "kubernetes")
def test_a_script_has_no_privilege(host):
    rights = json.loads(host.printed(RIGHTS))
    assert rights == {"user": 65534, "capabilities": 0, "read-only": True}


@pytest.mark.only(*ENGINES)
def test_there_is_no_network_but_loopback(host):
    script = "print([line.split(':')[0].strip() for line in open('/proc/net/dev') if ':' in line])"
    assert host.printed(script) == "['lo']\n"


@pytest.mark.only(*ENGINES, "kubernetes")
def test_the_scratch_folder_is_bounded(host):
    script = "with open('big', 'wb') as file:\n    for _ in range(600): file.write(bytes(2**20))"
    assert "No space left on device" in host.outcome(script)["stderr"]


@pytest.mark.only("podman-gvisor", "docker-gvisor")
def test_gvisor_is_the_kernel(host):
    real = host.machine.run("uname", "--kernel-release")
    assert host.printed("import os; print(os.uname().release)") != real


@pytest.mark.only("podman", "docker")
def test_a_missing_image_is_named(host):
    host.write("missing.toml", replaced(host.config, IMAGE, "localhost/missing:1"))
    result = host.run("pass", config="missing.toml")
    assert result.returncode != 0
    assert "localhost/missing:1" in result.stdout + result.stderr


@pytest.mark.only("podman", "docker")
def test_the_engine_keeps_no_copy_of_the_stream(host):
    word = secrets.token_hex(8)
    with host.serving() as client:
        assert word in client.execute(f"print('{word}')", session="new")
        search = host.machine.attempt("grep", "-rl", word, "/home", "/run", "/tmp", "/var")
    assert search.stdout == ""


@pytest.mark.only("podman", "docker")
def test_a_container_that_never_started_can_be_pruned(host):
    engine = host.recipe.engine
    create = f"{engine} create --rm --label=protoagent-tools --network=none {IMAGE} true"
    host.machine.shell(create, user="agent")
    assert host.held()
    prune = replaced(block("sh file=prune.sh"), "podman", engine)
    prune = replaced(prune, "until=10m", "until=1s")

    def it_is_pruned():
        host.machine.shell(prune, user="agent")
        return not host.held()

    wait_until(it_is_pruned)
