"""A throwaway Debian machine, made of namespaces, for a host and the engine that it launches with.

Its files are a copy in memory, and its network has no way out. Its users, root included, are ids
that own nothing outside, so the kernel refuses it the real machine's cgroups and settings. All its
processes end when the tests do, however they end.
"""

import subprocess
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

REPOSITORY = Path(__file__).resolve().parents[2]
PARTS = REPOSITORY / "target/test-launchers"

ID_MAP = "0 1000000000 200000"
NAMESPACES = ["--mount", "--net", "--pid", "--ipc", "--uts", "--cgroup"]
PATH = "/usr/local/bin:/usr/bin:/usr/sbin"
# `agent` runs the host, and `scripts` is the account behind sshd.
USERS = {"root": 0, "agent": 1000, "scripts": 1001}
HOMES = {name: f"/home/{name}" for name in USERS} | {"root": "/root"}
FILES = {
    "/etc/passwd": "".join(
        f"{name}:*:{n}:{n}::{HOMES[name]}:/bin/sh\n" for name, n in USERS.items()
    ),
    "/etc/group": "".join(f"{name}:*:{n}:\n" for name, n in USERS.items()),
    "/etc/hosts": "127.0.0.1 localhost machine\n",
    "/etc/resolv.conf": "",
    "/etc/machine-id": "1" * 32,
}


def wait_until(condition, seconds=60):
    """Gives `condition()` once it is true."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {condition.__qualname__}"
        time.sleep(0.1)
    return result


class Machine:
    def __init__(self, logs):
        self.logs = logs
        self.started = []
        self.first = boot()
        # `unshare` runs its command as a child.
        self.pid = int(subprocess.check_output(["pgrep", f"--parent={self.first.pid}"]))
        for path, text in FILES.items():
            self.write(path, text)
        self.shell("install -d -o 1000 -g 1000 /home/agent")

    def close(self):
        self.first.stdin.close()
        for process in [self.first, *self.started]:
            process.wait(60)

    def start(self, *words, user="root", **streams):
        """Starts a command in its user's home, with none of the caller's variables."""
        ids = [f"--setuid={USERS[user]}", f"--setgid={USERS[user]}"]
        enter = ["nsenter", f"--target={self.pid}", "--user", *NAMESPACES, *ids]
        variables = ["env", f"--chdir={HOMES[user]}", f"HOME={HOMES[user]}"]
        process = subprocess.Popen([*enter, *variables, *words], env={"PATH": PATH}, **streams)
        self.started.append(process)
        return process

    def start_service(self, *words):
        with (self.logs / f"{Path(words[0]).name}.log").open("a") as log:
            return self.start(*words, stdin=DEVNULL, stdout=log, stderr=STDOUT)

    def attempt(self, *words, user="root", input=b""):
        process = self.start(*words, user=user, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        stdout, stderr = process.communicate(input, timeout=180)
        return subprocess.CompletedProcess(
            words, process.returncode, stdout.decode(), stderr.decode()
        )

    def succeeds(self, *words, **options):
        return self.attempt(*words, **options).returncode == 0

    def run(self, *words, **options):
        """Gives the standard output of a command, which must succeed."""
        result = self.attempt(*words, **options)
        assert result.returncode == 0, f"{words}: {result.stdout}{result.stderr}"
        return result.stdout

    def shell(self, lines, **options):
        return self.run("sh", "-ec", lines, **options)

    def write(self, path, content, mode="644", user="root"):
        content = content.encode() if isinstance(content, str) else content
        script = 'mkdir -p "$(dirname "$1")"; cat >"$1"; chmod "$2" "$1"'
        self.run("sh", "-ec", script, "sh", path, mode, user=user, input=content)

    def append(self, path, text):
        self.run("tee", "--append", path, input=text.encode())

    def install(self, program, name=None):
        self.write(f"/usr/local/bin/{name or program.name}", program.read_bytes(), mode="755")

    def path(self, path):
        """A path of the machine, to read from outside."""
        return Path(f"/proc/{self.pid}/root{path}")

    def processes(self):
        """Every live process's command line, by its id. Those in containers are among them."""
        found = {}
        for folder in self.path("/proc").glob("[0-9]*"):
            try:
                words = (folder / "cmdline").read_bytes()
            except (FileNotFoundError, ProcessLookupError):
                continue
            if words:
                found[int(folder.name)] = words.replace(b"\0", b" ").decode().strip()
        return found


def boot():
    assert (PARTS / "installed").exists(), "run scripts/test-launchers"
    script = (Path(__file__).parent / "boot.sh").read_text()
    pack = ["tar", "--create", "--numeric-owner", "--directory", PARTS / "machine", "."]
    # Only a process outside a user namespace can give it a range of ids.
    hold = ["unshare", "--user", "sh", "-c", "echo; cat"]
    with (
        subprocess.Popen(hold, stdin=PIPE, stdout=PIPE) as holder,
        subprocess.Popen(pack, stdout=PIPE) as files,
    ):
        holder.stdout.readline()
        for name in ["uid_map", "gid_map"]:
            Path(f"/proc/{holder.pid}/{name}").write_text(ID_MAP)

        enter = ["nsenter", f"--target={holder.pid}", "--user", "unshare", *NAMESPACES]
        descriptor = files.stdout.fileno()
        first = subprocess.Popen(
            [*enter, "--kill-child", "bash", "-c", script, "boot", str(descriptor)],
            cwd="/",
            env={"PATH": f"{PATH}:/bin:/sbin"},
            stdin=PIPE,
            stdout=PIPE,
            pass_fds=[descriptor],
        )
        assert first.stdout.readline() == b"ready\n"
    return first
