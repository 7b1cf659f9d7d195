"""Stands in for the host on a launcher's far side.

It starts the guest there, and carries its output, calls, signals and files over the launcher's
standard streams. docs/architecture.md describes the frames. It decides nothing that matters to the
host, which trusts it no more than a script.
"""
