"""What can be set for one run, and its form on the way to the host."""

from __future__ import annotations

import base64
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, Callable, TypedDict, Union

from . import _settings
from ._settings import Path, Settings
from ._types import Approve, Event, HostError

Content = Union[bytes, str, "os.PathLike[str]"]


class RunOptions(TypedDict, total=False):
    """For one run, in place of the settings of the same names.

    `files` go into its scratch folder: paths, or a mapping from names to bytes, text or paths.
    `approve` stands in place of the host's, and `on_event` is called beside the host's.
    """

    files: Path | Iterable[Path] | Mapping[str, Content] | None
    timeout: float | None
    max_calls: int | None
    output_truncate: int | None
    approve: Approve | None
    on_event: Callable[[Event], object] | None


def encode(options: RunOptions) -> dict[str, Any]:
    for keyword in options:
        if keyword not in RunOptions.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {keyword!r}")
    limits: Any = {
        name: value for name, value in options.items() if name in Settings.__annotations__
    }
    return {
        "files": _encode_files(options.get("files") or ()),
        "limits": json.loads(_settings.encode(limits)),
    }


def _encode_files(files: Path | Iterable[Path] | Mapping[str, Content]) -> list[dict[str, str]]:
    if isinstance(files, Mapping):
        return [_encode_file(os.fspath(name), content) for name, content in files.items()]
    paths = [files] if isinstance(files, (str, os.PathLike)) else files
    absolute = [os.path.abspath(os.fsdecode(path)) for path in paths]
    return [{"name": os.path.basename(path), "path": path} for path in absolute]


def _encode_file(name: str, content: object) -> dict[str, str]:
    if isinstance(content, os.PathLike):
        return {"name": name, "path": os.path.abspath(content)}
    if isinstance(content, str):
        content = content.encode()
    if not isinstance(content, (bytes, bytearray, memoryview)):
        kind = type(content).__name__
        raise HostError(f"the file {name!r} must be bytes, text or a `Path`, not {kind}", "input")
    return {"name": name, "base64": base64.b64encode(content).decode()}
