"""Runs a command beside the scripted model, in namespaces that have only loopback."""

import socket
import subprocess
import sys
from pathlib import Path

import scripted_model

OFFLINE = Path(__file__).resolve().parents[2] / "scripts/offline"


def command(conversation, words):
    """The command line that runs `words` there, with the model's files in `conversation`."""
    return [str(OFFLINE), sys.executable, "-B", __file__, str(conversation), *words]


def main(conversation, *words):
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        sys.exit(f"a client may have only loopback, but here are {interfaces}")
    scripted_model.start(Path(conversation))
    return subprocess.call(words)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
