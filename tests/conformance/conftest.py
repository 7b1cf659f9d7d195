"""Refuses to run the suite anywhere but in a namespace with only loopback."""

import fcntl
import socket
import struct

import pytest

SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def pytest_configure():
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        raise pytest.UsageError(f"run scripts/test-conformance: here are {interfaces}")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
