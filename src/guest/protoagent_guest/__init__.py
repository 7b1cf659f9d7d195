"""What protoagent-tools runs inside a script's interpreter.

The host sends this package over the control channel, so nothing is installed where a script runs.
Every start pays for the imports of `main` and what it uses, so those stay few.
"""
