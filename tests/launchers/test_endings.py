"""However a run ends, none of its processes, containers, pods or folders stay."""

from host import TOOLS, Client, kill

# It never ends, and has a child that a signal to its process group would miss.
ENDLESS = """
import signal, subprocess, time
for number in [signal.SIGHUP, signal.SIGINT, signal.SIGTERM]:
    signal.signal(number, signal.SIG_IGN)
subprocess.Popen(["sleep", "1000"], start_new_session=True)
print("running", flush=True)
time.sleep(1000)
"""


def test_after_a_time_out(host):
    outcome = host.outcome(ENDLESS, "--timeout=3")
    assert outcome["timed_out"]
    assert outcome["stdout"] == "running\n"
    host.assert_nothing_is_left()


def test_after_a_killed_host(host):
    host.write("endless.py", ENDLESS)
    with host.started("run", "endless.py", "--timeout=100") as process:
        assert process.stdout.readline() == "running\n"
        assert host.held()
        kill(process)
    host.assert_nothing_is_left()


def test_after_a_killed_host_with_an_interpreter_started_ahead(host):
    with host.started("serve", *TOOLS) as process:
        # This waits for that interpreter.
        Client(process)
        assert host.held()
        kill(process)
    host.assert_nothing_is_left()
