"""Lets a Python agent call its tools from code. Start at `Host`."""

from ._native import VERSION

__version__: str = VERSION
__all__ = [
    "AuditRow",
    "Call",
    "CallRecord",
    "Confinement",
    "Host",
    "HostError",
    "Outcome",
    "Settings",
    "ToolError",
    "ToolInfo",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._host import Host
    from ._settings import Settings
    from ._types import (
        AuditRow,
        Call,
        CallRecord,
        Confinement,
        HostError,
        Outcome,
        ToolError,
        ToolInfo,
    )
else:
    # The command imports this package too, and shouldn't wait for asyncio and typing to load.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        module = {"Host": "._host", "Settings": "._settings"}.get(name, "._types")
        return getattr(import_module(module, __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
