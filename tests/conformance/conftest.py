"""Refuses to run the suite anywhere but in a namespace with only loopback."""

import socket

import pytest


def pytest_configure():
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        raise pytest.UsageError(f"run scripts/test-conformance: here are {interfaces}")
