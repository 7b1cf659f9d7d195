"""The values and errors that a host hands out."""

from __future__ import annotations

import copy
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Callable, Literal, TypeVar, Union

ErrorKind = Literal["arguments", "blocked", "timeout", "tool"]
"""Why a call failed."""
Form = Literal["openai", "anthropic", "mcp"]
"""The API whose layout a tool's definition has."""
Via = Literal["ptc", "direct"]
"""Where a call came from: a script ("programmatic tool calling"), or `Host.call`."""
HostErrorKind = Literal[
    "settings",
    "tools",
    "server",
    "interpreter",
    "sandbox",
    "input",
    "busy",
    "session_ended",
    "other",
]
"""What a `HostError` is about."""
Approval = Literal["approved", "declined", "expired"]
"""What came of asking a person about a call."""
Decision = Union[bool, Literal["for_run", "all", "none"]]
"""A person's answer: to this call, yes to its tool for the run, or to all that wait together."""
EventKind = Literal[
    "run_began", "output", "call_began", "call_waits", "call_progress", "call_ended", "run_ended"
]
"""What an `Event` tells of."""

Record = TypeVar("Record")


class HostError(Exception):
    """Unusable settings, sources or tools, or a run that couldn't start."""

    def __init__(self, message: object = "", kind: HostErrorKind = "other") -> None:
        super().__init__(message)
        self.kind = kind


class ToolError(RuntimeError):
    """A failed direct call. A tool can raise it too, to choose the exact message."""

    def __init__(self, message: str, kind: ErrorKind = "tool") -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class Call:
    """One call, as the policy hook or a handler sees it. Its arguments have been validated."""

    tool: str
    arguments: dict[str, Any]
    via: Via
    run_id: str
    session_id: str
    call_number: int = 0
    """Its number in the run, as in its audit row and its events."""
    approved: bool = False
    """Whether a person has said yes to it."""


@dataclass(frozen=True)
class Question(Call):
    """A call that waits for a person."""

    text: str = ""
    """The question in words, with the exact arguments, which can't add a line or hide a character."""
    also_waiting: list[Call] = field(default_factory=list)
    """The run's other calls of the tool that wait with it. "all" and "none" answer for them too."""
    text_for_all: str = ""
    """The question about it and those."""


Approve = Callable[[Question], Union[Decision, Awaitable[Decision]]]


@dataclass(frozen=True)
class Event:
    """One thing that happened in a run or a direct call. Fields that its kind lacks are None."""

    kind: EventKind
    run_id: str
    session_id: str
    call_number: int | None = None
    tool: str | None = None
    via: Via | None = None
    arguments: Any = None
    stream: Literal["stdout", "stderr"] | None = None
    text: str | None = None
    progress: float | None = None
    total: float | None = None
    message: str | None = None
    success: bool | None = None
    error_kind: ErrorKind | None = None
    approval: Approval | None = None
    summary: str | None = None
    duration_ms: float | None = None

    def __repr__(self) -> str:
        values = [f"{name}={value!r}" for name, value in vars(self).items() if value is not None]
        return f"Event({', '.join(values)})"


@dataclass(frozen=True)
class WithBlocks:
    """A handler's result as JSON data, with MCP content blocks such as images beside it."""

    result: Any
    blocks: list[dict[str, Any]]


@dataclass(frozen=True)
class CallRecord:
    """One call of a run. `kind` says why it failed; a call that was cut off has none."""

    tool: str
    success: bool
    duration_ms: float
    kind: ErrorKind | None


@dataclass(frozen=True)
class Confinement:
    """Which of the sandbox's protections held, and why the rest didn't."""

    enforced: list[str]
    not_enforced: list[str]
    reason: str | None


@dataclass(frozen=True)
class OutputFile:
    """A regular file that a run wrote. `path` is its copy under `output_dir`, if it was kept."""

    name: str
    size: int
    mime_type: str
    path: Path | None


@dataclass(frozen=True)
class Outcome:
    """How a run went. One that failed or timed out still has its output so far, and its calls."""

    ok: bool
    stdout: str
    stderr: str
    exit_code: int | None
    timed_out: bool
    cancelled: bool
    truncated: bool
    sandbox: Confinement
    calls: list[CallRecord]
    result_bytes: int
    duration_ms: float
    run_id: str
    warnings: list[str]
    _for_model: str = field(repr=False)
    value: Any = None
    """The final expression, or else the variable `result`, if that is JSON of up to 1 MiB."""
    files: list[OutputFile] = field(default_factory=list)
    blocks: list[dict[str, Any]] = field(default_factory=list, repr=False)
    """The images and other MCP content blocks that it displayed."""
    state_lost: bool = False
    """Whether its session's variables were lost in this run, or it is the first since they were."""

    def for_model(self) -> str:
        """The output, the files and, after a failure, the error and the calls that already ran."""
        return self._for_model


@dataclass(frozen=True)
class Reply:
    """The answer to a model's call. `outcome` is for the program, if a script was run."""

    text: str
    is_error: bool
    outcome: Outcome | None
    _forms: dict[str, Any] = field(repr=False)

    @property
    def blocks(self) -> list[dict[str, Any]]:
        """The images and other MCP content blocks that the model should see."""
        return self.outcome.blocks if self.outcome else []

    def to_mcp(self) -> dict[str, Any]:
        """The result of MCP's `tools/call`."""
        return dict(copy.deepcopy(self._forms["mcp"]))

    def to_anthropic(self) -> list[dict[str, Any]]:
        """The `content` of a `tool_result` in Anthropic's Messages API."""
        return list(copy.deepcopy(self._forms["anthropic"]))

    def to_openai(self) -> list[dict[str, Any]]:
        """Content parts for OpenAI's Chat Completions API. The first is the text.

        A tool's message takes only text there, so send any others in a user's message after it.
        """
        return list(copy.deepcopy(self._forms["openai"]))


@dataclass(frozen=True)
class AuditRow:
    """One call, however it ended. Secrets in it are masked, and long values shortened."""

    ts: str
    session_id: str
    run_id: str
    tool: str
    via: Via
    args: Any
    result_summary: str
    duration_ms: float
    success: bool
    kind: ErrorKind | None
    hash: str | None
    call_number: int = 0
    approval: Approval | None = None


@dataclass(frozen=True)
class ToolInfo:
    """A tool, whether a script could call it (`bridged`), and if not, the `reason`."""

    name: str
    source: str
    source_name: str
    description: str
    python_name: str
    bridged: bool
    reason: str | None
    hash: str | None
    asks: bool = False
    """Whether the setting `ask` has each call of it wait for a person."""


def read_record(record: type[Record], values: Mapping[str, Any], **parts: Any) -> Record:
    """A record from the host's JSON, which leaves out some fields that are null."""
    values = {**values, **parts}
    names = [each.name for each in fields(record)]  # type: ignore[arg-type]
    return record(**{name: values.get(name) for name in names})


def read_outcome(answer: Mapping[str, Any], warnings: list[str]) -> Outcome:
    outcome = answer["outcome"]
    return read_record(
        Outcome,
        outcome,
        sandbox=read_record(Confinement, outcome["sandbox"]),
        calls=[read_record(CallRecord, call) for call in outcome["calls"]],
        files=[
            read_record(OutputFile, file, path=file["path"] and Path(file["path"]))
            for file in outcome["files"]
        ],
        warnings=outcome["warnings"] + warnings,
        _for_model=answer["for_model"],
    )
