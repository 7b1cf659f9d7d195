import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "target/test-tools"
BUILT = ROOT / "target/python-tests"
# Only a failing test waits this long.
TIMEOUT = 60


def printed(host, script, **options):
    outcome = host.run(textwrap.dedent(script), **options)
    assert outcome.ok, outcome.stderr
    return outcome.stdout.strip()


def failure(host, call):
    """The class and the message of the error that a call raises in a script."""
    script = f"try:\n    {call}\nexcept RuntimeError as e:\n    print(type(e).__name__, e)"
    return printed(host, script)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def finish(process, text=None):
    stdout, stderr = process.communicate(text, timeout=TIMEOUT)
    return process.returncode, stdout, stderr
