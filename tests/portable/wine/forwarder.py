"""A launcher for a host under wine, whose pipes reach no Linux program: forwarder.py PORT WORD..."""

import json
import os
import socket
import sys
import threading

port, *words = sys.argv[1:]
link = socket.create_connection(("127.0.0.1", int(port)))
link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
link.sendall(json.dumps(words).encode() + b"\n")


def send_input():
    while data := os.read(0, 65536):
        link.sendall(data)
    link.shutdown(socket.SHUT_WR)


threading.Thread(target=send_input, daemon=True).start()
while data := link.recv(65536):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
os._exit(0)
