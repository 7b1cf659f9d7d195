import os
import subprocess
import sys
import textwrap

import pytest
from protoagent_host import Host


@pytest.fixture
def host_of():
    """Makes hosts that allow exactly the tools given, and closes them afterwards."""
    hosts = []

    def make(*tools, **settings):
        names = [getattr(tool, "name", None) or tool.__name__ for tool in tools]
        hosts.append(Host(**{"tools": names, "prestart": 0, **settings}))
        for tool in tools:
            hosts[-1].register(tool)
        return hosts[-1]

    yield make
    for host in hosts:
        host.close()


@pytest.fixture
def start(tmp_path):
    """Starts Python with piped streams, and with temporary files under `tmp_path / "tmp"`."""
    processes = []
    (tmp_path / "tmp").mkdir()

    def popen(*arguments, program=sys.executable, **environment):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        environment = {**os.environ, "TMPDIR": str(tmp_path / "tmp"), **environment}
        words = [program, *(textwrap.dedent(str(word)) for word in arguments)]
        processes.append(subprocess.Popen(words, text=True, cwd=tmp_path, env=environment, **pipes))
        return processes[-1]

    yield popen
    for process in processes:
        with process:
            process.kill()
