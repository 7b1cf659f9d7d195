"""Runs on Linux the commands that forwarder.py sends, as an SSH server would."""

import json
import socket
import subprocess
import threading


def start():
    """Serves until this process ends. Returns the port."""
    listener = socket.create_server(("127.0.0.1", 0))

    def accept():
        while True:
            connection, _ = listener.accept()
            threading.Thread(target=serve, args=[connection], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return listener.getsockname()[1]


def serve(connection):
    with connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Unbuffered, so that what follows the line is left for the command.
        with connection.makefile("rb", buffering=0) as stream:
            words = json.loads(stream.readline())
        subprocess.run(
            words, stdin=connection, stdout=connection, start_new_session=True, check=False
        )
