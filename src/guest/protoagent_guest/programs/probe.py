"""Prints, as JSON, what this interpreter is and which files it needs."""

from __future__ import annotations  # So that an older Python gets as far as saying its version.

import importlib.util
import json
import os
import sys

# The import names of packages that a model would use if it knew that they were there.
NOTABLE_PACKAGES = (
    "numpy",
    "pandas",
    "polars",
    "pyarrow",
    "duckdb",
    "scipy",
    "sklearn",
    "statsmodels",
    "matplotlib",
    "seaborn",
    "plotly",
    "PIL",
    "openpyxl",
    "docx",
    "pptx",
    "pypdf",
    "bs4",
    "lxml",
    "yaml",
    "sympy",
    "networkx",
)


def is_installed(package: str) -> bool:
    """Looks for a top-level package without importing it."""
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return False
    # A bare folder, such as an uninstaller leaves, has no origin.
    return spec is not None and spec.origin is not None


def notable_packages() -> list[str]:
    return [name for name in NOTABLE_PACKAGES if is_installed(name)]


def importable(folder: str) -> list[str]:
    """The modules and packages in a folder that an editable install put on the path."""
    paths = [os.path.join(folder, name) for name in os.listdir(folder)]
    return [
        path
        for path in paths
        if path.endswith((".py", ".so", ".egg-info", ".dist-info"))
        or os.path.isfile(os.path.join(path, "__init__.py"))
    ]


def installation_paths() -> set[str]:
    """The interpreter and its libraries."""
    paths = {sys.executable}
    for prefix in {sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix}:
        # Not the whole prefix: it may be a project's root, or ~/.local.
        parts = ["bin", "lib", "lib64", "pyvenv.cfg", "ssl", "share/zoneinfo"]
        if os.path.isdir(os.path.join(prefix, "conda-meta")):
            parts.append("share")
        paths.update(os.path.join(prefix, part) for part in parts)
    homebrew, cellar, _ = os.path.realpath(sys.base_prefix).partition("/Cellar/")
    if cellar:
        paths.add(homebrew + cellar)
    return paths


def startup_module_paths() -> set[str]:
    """sitecustomize can live anywhere, and setuptools maps editable packages in a module."""
    paths: set[str] = set()
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            for path in getattr(module, "MAPPING", {}).values():
                paths.update([path, path + ".py"])
        elif name == "sitecustomize" and module.__file__:
            paths.add(module.__file__)
    return paths


def is_inside(path: str, roots: set[str]) -> bool:
    real = os.path.realpath(path) + os.sep
    return any(real.startswith(os.path.realpath(root) + os.sep) for root in roots)


def main() -> None:
    read = installation_paths()
    listed = []
    for entry in sys.path:
        if not entry or is_inside(entry, read):
            continue
        if os.path.isdir(entry) and not entry.endswith(("-packages", ".egg")):
            # A project's own folder, of which a script gets only the modules.
            listed.append(entry)
            read.update(importable(entry))
        else:
            read.add(entry)
    read.update(startup_module_paths())

    facts = {
        "executable": sys.executable,
        "version": sys.version_info[:3],
        "magic": importlib.util.MAGIC_NUMBER.hex(),
        "cache_tag": sys.implementation.cache_tag,
        "read": sorted(path for path in read if os.path.exists(path)),
        "list": listed,
        "notable_packages": notable_packages(),
        "depends_on": [sys.executable, os.path.join(sys.prefix, "pyvenv.cfg"), *sys.path],
    }
    print("\n" + json.dumps(facts))


if __name__ == "__main__":
    main()
