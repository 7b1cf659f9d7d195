"""Plays the person at a Windows console: at_console.py STEPS WORD...

Runs the command with its stderr on this process's console. Each step is [text to wait for, keys],
and the key "^C" stands for Ctrl-C. Prints the command's status, its stdout and the screen.
"""

import ctypes
import json
import msvcrt
import signal
import struct
import subprocess
import sys
import time
from ctypes import wintypes

KERNEL = ctypes.WinDLL("kernel32", use_last_error=True)
KEY_EVENT = 1
SCREEN_CHARACTERS = 8000


def handle(file):
    return wintypes.HANDLE(msvcrt.get_osfhandle(file.fileno()))


def read_screen(screen):
    text = ctypes.create_unicode_buffer(SCREEN_CHARACTERS + 1)
    count = ctypes.byref(wintypes.DWORD())
    assert KERNEL.ReadConsoleOutputCharacterW(handle(screen), text, SCREEN_CHARACTERS, 0, count)
    return " ".join(text.value.split())


def press(keyboard, keys):
    if keys == "^C":
        assert KERNEL.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0)
        return
    for key in keys:
        for is_down in True, False:
            event = struct.pack("HiHHHHI", KEY_EVENT, is_down, 1, 0, 0, ord(key), 0)
            count = ctypes.byref(wintypes.DWORD())
            assert KERNEL.WriteConsoleInputW(handle(keyboard), event, 1, count)


def main(steps, *command):
    # A test runner may have turned Ctrl-C off, which its descendants inherit.
    KERNEL.SetConsoleCtrlHandler(None, False)
    signal.signal(signal.SIGINT, lambda *_: None)
    screen, keyboard = (open(rf"\\.\{name}$", "r+b", 0) for name in ("CONOUT", "CONIN"))  # noqa: SIM115
    process = subprocess.Popen(command, stdin=keyboard, stdout=subprocess.PIPE, stderr=screen)
    try:
        deadline = time.monotonic() + 45
        for text, keys in json.loads(steps):
            while text not in read_screen(screen):
                assert time.monotonic() < deadline, f"no {text!r} in {read_screen(screen)!r}"
                time.sleep(0.02)
            press(keyboard, keys)
        stdout = process.communicate(timeout=45)[0].decode()
    finally:
        process.kill()
    print(json.dumps([process.returncode, stdout, read_screen(screen)]))


main(*sys.argv[1:])
