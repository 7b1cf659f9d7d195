"""What is particular to the SSH recipe."""

import pytest
from machine import wait_until

from host import kill

pytestmark = pytest.mark.only("ssh")


def connections(host):
    return host.machine.run("ss", "--no-header", "--tcp", "dport = :22").split()[3::5]


def test_a_script_runs_under_the_account_with_no_terminal(host):
    script = "import os; print(os.getuid(), os.isatty(1), os.access('/home/scripts', os.W_OK))"
    assert host.printed(script) == "1001 False False\n"


def test_the_shared_connection_outlives_the_host_that_opened_it(host):
    host.machine.run("ssh", "-O", "exit", "protoagent-scripts", user="agent")
    wait_until(lambda: not connections(host))

    host.write("wait.py", "import time; print('running', flush=True); time.sleep(1000)")
    with host.started("run", "wait.py") as process:
        assert process.stdout.readline() == "running\n"
        [opened] = connections(host)
        kill(process)
    assert host.printed("print('again')") == "again\n"
    assert connections(host) == [opened]
    host.accept_helpers()
