"""Receives the rest of this package and hands over to it: `python -c THIS FOLDER MODULE`.

It is the one file that travels on the command line, so it imports nothing of the package.
"""

import gc
import os
import sys

VERSION = 1


def main() -> None:
    # What starting up makes is no garbage, so looking for some only takes time. The
    # collector is turned on again for the script.
    gc.disable()
    import json

    folder, module = sys.argv[1:]
    # Not `sys.stdin`, which will be the script's.
    stream = open(os.dup(0), "rb", closefd=False)  # noqa: SIM115
    message = json.loads(stream.readline())
    if message["version"] != VERSION:
        sys.exit(f"the host speaks version {message['version']}, and this guest version {VERSION}")
    for name, size in message["files"]:
        path = os.path.join(folder, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(stream.read(size))
    sys.path.insert(0, os.path.join(folder, message["package"]))
    __import__(module)
    sys.modules[module].main(stream, folder)


if __name__ == "__main__":
    main()
