"""Semaphores for `multiprocessing` that need no /dev/shm, which all of a machine's processes share.

Each lives in a page of anonymous memory, so threads and forked children share it, and nothing else.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MODULE = "_multiprocessing"


def replace_if_refused() -> bool:
    """Replaces Python's own if the sandbox refuses them, and says whether it did."""
    try:
        module: Any = __import__(MODULE)
        module.SemLock(1, 1, 1, f"/protoagent-{os.urandom(8).hex()}", True)
    except PermissionError:
        module.SemLock = unnamed_variant(module.SemLock)
    except (ImportError, AttributeError, OSError):
        pass  # This Python, or this machine, has none for a reason of its own.
    return are_replaced()


def are_replaced() -> bool:
    semaphore = getattr(sys.modules.get(MODULE), "SemLock", None)
    return getattr(semaphore, "__module__", None) == __name__


def unnamed_variant(named: Any) -> type:
    class SemLock:
        """Keeps the memory for as long as any method of the semaphore can be called.

        It is no subclass, since freeing an instance of one crashes Python 3.9.
        """

        SEM_VALUE_MAX = named.SEM_VALUE_MAX
        _rebuild = named._rebuild

        def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
            if unlink:
                self.semaphore, self.memory = create(named, kind, value, maxvalue)
            else:
                # Another interpreter is to open it by its name, so the refusal stands.
                self.semaphore = named(kind, value, maxvalue, name, unlink)

        def __getattr__(self, name: str) -> Any:
            attribute = getattr(self.semaphore, name)
            if not callable(attribute):
                return attribute
            return lambda *values, **options: getattr(self.semaphore, name)(*values, **options)

    return SemLock


def create(semaphore_class: Any, kind: int, value: int, maxvalue: int) -> tuple[Any, object]:
    """A semaphore, and the memory that it lives in."""
    import ctypes
    import mmap

    libc = ctypes.CDLL(None, use_errno=True)
    memory = mmap.mmap(-1, mmap.PAGESIZE)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    is_shared_between_processes = 1
    if libc.sem_init(ctypes.c_void_p(address), is_shared_between_processes, value) != 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    # This is how Python wraps a semaphore that it inherited, so all else is Python's own code.
    semaphore = semaphore_class._rebuild(address, kind, maxvalue, None)
    if not hasattr(libc, "gnu_get_libc_version"):
        # Freeing it calls `sem_close`, which only glibc is known to refuse without harm.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(semaphore))
    return semaphore, memory
