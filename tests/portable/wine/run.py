"""Runs pytest under wine: run.py WINDOWS_PROGRAMS SITE COMMAND [PYTEST_ARGUMENT...].

scripts/test-windows starts it as the first process of new namespaces.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import far_side

HERE = Path(__file__).resolve().parent
SECONDS_FOR_ALL = 900


def in_wine(path):
    return "Z:" + str(Path(path).resolve()).replace("/", "\\")


def run(*words, **variables):
    """Gives wine a pipe for its output, since Python there can't use every kind of Linux file."""
    process = subprocess.Popen(
        ["timeout", str(SECONDS_FOR_ALL), *words],
        env={**os.environ, **variables},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    process.stdin.close()
    # Wine's services inherit the pipe, so its end isn't waited for.
    subprocess.Popen(["cat"], stdin=process.stdout)
    return process.wait()


def make_prefix(prefix):
    if (prefix / "ready").exists():
        return
    shutil.rmtree(prefix, ignore_errors=True)
    assert run("wine", "wineboot", "--init") == 0
    assert run("wine", "winecfg", "-v", "win10") == 0
    library = prefix / "drive_c/windows/system32/bcryptprimitives.dll"
    if not library.exists():
        source = HERE / "process_prng.c"
        subprocess.run(["x86_64-w64-mingw32-gcc", "-shared", "-o", library, source], check=True)
    # The server writes the registry as it ends.
    subprocess.run(["wineserver", "--wait"], check=True)
    (prefix / "ready").touch()


def main(programs, site, command, *arguments):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    prefix = Path(os.environ["WINEPREFIX"])
    # Wine hands its environment to Windows' programs, and this machine's settings aren't theirs.
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "WINEPREFIX")}
    os.environ.clear()
    os.environ.update(kept, LANG="C.UTF-8", WINEDEBUG="-all")
    # It would offer to download the first two, add menu entries, and wait in a debugger at a crash.
    os.environ["WINEDLLOVERRIDES"] = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
    make_prefix(prefix)

    python = in_wine(f"{programs}/python.exe")
    launcher = [python, "-I", in_wine(HERE / "forwarder.py"), str(far_side.start())]
    folders = [programs, f"{programs}/Library/bin", f"{site}/bin"]
    with tempfile.TemporaryDirectory(dir=prefix / "drive_c") as temporary:
        return run(
            *("wine", python, "-m", "pytest", "--quiet", "-p", "no:cacheprovider"),
            *(f"--basetemp=C:\\{Path(temporary).name}\\t", in_wine(HERE.parent), *arguments),
            WINEPATH=";".join(map(in_wine, folders)),
            PYTHONPATH=in_wine(site),
            PYTHONIOENCODING="utf-8",
            PROTOAGENT_TOOLS=in_wine(command),
            PROTOAGENT_TEST_LAUNCHER=json.dumps(launcher),
        )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
