"""Lets a Python agent call its tools from code. Start at `Host`."""

from ._native import VERSION

__version__: str = VERSION
__all__ = [
    "AuditRow",
    "Call",
    "CallRecord",
    "Confinement",
    "ErrorKind",
    "Form",
    "Grants",
    "Host",
    "HostError",
    "Outcome",
    "RateLimit",
    "Settings",
    "ToolError",
    "ToolInfo",
    "Via",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._host import Host
    from ._settings import Grants, RateLimit, Settings
    from ._types import (
        AuditRow,
        Call,
        CallRecord,
        Confinement,
        ErrorKind,
        Form,
        HostError,
        Outcome,
        ToolError,
        ToolInfo,
        Via,
    )
else:
    # The command imports this package too, and shouldn't wait for asyncio and typing to load.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        if name == "Host":
            module = "._host"
        elif name in ("Grants", "RateLimit", "Settings"):
            module = "._settings"
        else:
            module = "._types"
        return getattr(import_module(module, __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
