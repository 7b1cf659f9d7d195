"""Scripts that run through a launcher, against this program's functions."""

import shutil
import sys
from pathlib import Path

import pytest
from protoagent_host import Host, HostError
from support import TOOLS, printed


def double(n: int) -> int:
    return 2 * n


@pytest.mark.parametrize("launcher", ["sh -c {shell}", [Path("/usr/bin/env"), "A=b c"]])
def test_a_launcher_is_a_line_or_words(host_of, launcher):
    with host_of(double, launcher=launcher).session() as session:
        outcome = session.run("x = double(21)")
        assert outcome.ok and not outcome.sandbox.enforced and not outcome.warnings
        assert session.run("x").value == 42


def test_this_programs_interpreter_is_not_asked_for_on_the_far_side(host_of):
    there = TOOLS / "python-oldest/bin"
    host = host_of(launcher=[shutil.which("env"), f"PATH={there}"])
    executable = printed(host, "import sys\nprint(sys.executable)")
    assert executable == str(there / "python3") != sys.executable


def test_a_launcher_that_fails_raises_with_its_stderr(host_of):
    with pytest.raises(HostError, match="no such image") as raised:
        host_of(launcher="sh -c 'echo no such image >&2'").run("1")
    assert raised.value.kind == "interpreter"
    with pytest.raises(HostError, match="must start with a program"):
        Host(launcher=[])
