import os
import subprocess
import sys
import textwrap

import pytest
from protoagent_host import Host


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps every host, and every process that a test starts, out of the developer's cache."""
    cache = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache))
        yield cache


@pytest.fixture
def host_of():
    """Makes hosts that allow exactly the tools given, and closes them afterwards."""
    hosts = []

    def make(*tools, **settings):
        names = [getattr(tool, "name", None) or tool.__name__ for tool in tools]
        host = Host(**{"tools": names, **settings})
        hosts.append(host)
        for tool in tools:
            host.register(tool)
        return host

    yield make
    for host in hosts:
        host.close()


@pytest.fixture
def paid():
    """What a test's `pay` tool has noted."""
    return []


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
