"""Lets a Python agent call its tools from code. Start at `Host`."""

from ._native import VERSION

__version__: str = VERSION
__all__ = [
    "Approval",
    "AuditRow",
    "Call",
    "CallRecord",
    "Confinement",
    "Decision",
    "ErrorKind",
    "Event",
    "EventKind",
    "Form",
    "Grants",
    "Host",
    "HostError",
    "HostErrorKind",
    "OpenApi",
    "Outcome",
    "OutputFile",
    "Question",
    "RateLimit",
    "Reply",
    "RunOptions",
    "Session",
    "Settings",
    "ToolError",
    "ToolInfo",
    "Via",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._host import Host
    from ._run_options import RunOptions
    from ._session import Session
    from ._settings import Grants, OpenApi, RateLimit, Settings
    from ._types import (
        Approval,
        AuditRow,
        Call,
        CallRecord,
        Confinement,
        Decision,
        ErrorKind,
        Event,
        EventKind,
        Form,
        HostError,
        HostErrorKind,
        Outcome,
        OutputFile,
        Question,
        Reply,
        ToolError,
        ToolInfo,
        Via,
    )
else:
    _MODULES = {
        "Grants": "._settings",
        "Host": "._host",
        "OpenApi": "._settings",
        "RateLimit": "._settings",
        "RunOptions": "._run_options",
        "Session": "._session",
        "Settings": "._settings",
    }

    # The command imports this package too, and shouldn't wait for asyncio and typing to load.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(_MODULES.get(name, "._types"), __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
