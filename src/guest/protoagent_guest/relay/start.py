"""The first thing that a launcher's Python is sent. It greets the host, and receives the rest.

It must parse on a Python that is too old for the rest, to say so.
"""

import json
import os
import sys

# Whatever the launcher printed before this is skipped. An echo of this source can't pass for it.
GREETING = b"\0protoagent relay\0"
OWN_PROGRAM = "/proc/self/exe"


def read_exactly(size: int) -> bytes:
    content = b""
    while len(content) < size:
        more = os.read(0, size - len(content))
        if not more:
            sys.exit()
        content += more
    return content


def main() -> None:
    version = sys.version_info[:2]
    if version < (3, 9):
        sys.exit("Python 3.9 or later is needed, and this is " + sys.version.split()[0])
    if os.isatty(0) or os.isatty(1):
        sys.exit("the launcher gives Python a terminal, which garbles data: leave out its -t")
    if not sys.executable:  # It was started by name, with no `PATH`.
        if not os.path.exists(OWN_PROGRAM):
            sys.exit("Python can't tell where it is: give its full path as `python`")
        sys.executable = os.path.realpath(OWN_PROGRAM)
    os.write(1, GREETING)

    size = int.from_bytes(read_exactly(4), "big")
    for name, source in json.loads(read_exactly(size)):
        module = sys.modules[name] = type(sys)(name)
        module.__package__ = name.rpartition(".")[0]
        exec(compile(source, name, "exec"), vars(module))  # noqa: S102
    module.main()


if __name__ == "__main__":
    main()
