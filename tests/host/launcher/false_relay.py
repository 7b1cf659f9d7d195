"""A far side that starts as the relay does, and then does what its first argument says.

That is Python, which defines a function for each request that it answers in its own way.
"""

import json
import struct
import sys

MESSAGE, STDOUT, STDERR, BRIDGE, CONTROL, FILE = range(6)
read = sys.stdin.buffer.read
packages = []


def write(content):
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def send(kind, payload):
    write(struct.pack(">BI", kind, len(payload)) + payload)


def tell(kind, **fields):
    send(MESSAGE, json.dumps({"type": kind, **fields}).encode())


def begin_job(_request):
    tell("exited", code=0)


exec(sys.argv[1])  # noqa: S102
sys.stdin.buffer.readline()
write(b"\0protoagent relay\0")
read(int.from_bytes(read(4), "big"))
tell("hello", minor_version=11, notable_packages=packages)
while header := read(5):
    kind, size = struct.unpack(">BI", header)
    payload = read(size)
    if kind == MESSAGE and "id" in (request := json.loads(payload)):
        globals().get(request["type"], len)(request)
        tell("answer", id=request["id"], error=None)
