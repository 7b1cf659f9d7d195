"""Prints, as JSON, what this interpreter is and which files it needs."""

from __future__ import annotations  # So that an older Python gets as far as saying its version.

import importlib.util
import json
import os
import sys


def importable(folder: str) -> list[str]:
    """The modules and packages in a folder that an editable install put on the path."""
    paths = [os.path.join(folder, name) for name in os.listdir(folder)]
    return [
        path
        for path in paths
        if path.endswith((".py", ".so", ".egg-info", ".dist-info"))
        or os.path.isfile(os.path.join(path, "__init__.py"))
    ]


def main() -> None:
    prefixes = {sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix}
    read = {sys.executable}
    for prefix in prefixes:
        # Not the whole prefix: it may be a project's root, or ~/.local.
        parts = ["bin", "lib", "lib64", "pyvenv.cfg", "ssl", "share/zoneinfo"]
        if os.path.isdir(os.path.join(prefix, "conda-meta")):
            parts.append("share")
        read |= {os.path.join(prefix, part) for part in parts}
    cellar, in_homebrew, _ = os.path.realpath(sys.base_prefix).partition("/Cellar/")
    if in_homebrew:
        read.add(cellar + in_homebrew)

    def covered(path: str) -> bool:
        real = os.path.realpath(path) + os.sep
        return any(real.startswith(os.path.realpath(root) + os.sep) for root in read)

    listed = []
    for entry in sys.path:
        if not entry or covered(entry):
            continue
        if os.path.isdir(entry) and not entry.endswith(("-packages", ".egg")):
            listed.append(entry)
            read.update(importable(entry))
        else:
            read.add(entry)
    for name, module in list(sys.modules.items()):
        # sitecustomize can live elsewhere, and setuptools maps editable packages in a module.
        if name.startswith("__editable__"):
            for path in getattr(module, "MAPPING", {}).values():
                read |= {path, path + ".py"}
        elif name == "sitecustomize" and module.__file__:
            read.add(module.__file__)

    facts = {
        "executable": sys.executable,
        "version": sys.version_info[:3],
        "magic": importlib.util.MAGIC_NUMBER.hex(),
        "cache_tag": sys.implementation.cache_tag,
        "read": sorted(path for path in read if os.path.exists(path)),
        "list": listed,
        "depends_on": [sys.executable, os.path.join(sys.prefix, "pyvenv.cfg"), *sys.path],
    }
    print("\n" + json.dumps(facts))


if __name__ == "__main__":
    main()
