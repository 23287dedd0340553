"""The Linux calls that confine a process, which Python does not wrap."""

import ctypes
import os
import signal
import stat
import struct

_libc = ctypes.CDLL(None, use_errno=True)

_SET_PDEATHSIG, _SET_DUMPABLE, _SET_SECCOMP, _SET_SUBREAPER, _SET_NO_NEW_PRIVS = 1, 4, 22, 36, 38
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE, _READ, _LIST, _REMOVE, _CREATE, _TRUNCATE = (1 << bit for bit in (1, 2, 3, 5, 8, 14))
_RIGHTS_KNOWN = {1: 13, 2: 14, 3: 15, 4: 15}
"""How many file rights each version of Landlock has. Later ones have at least 16."""


def adopt_orphans() -> None:
    _prctl(_SET_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(_SET_PDEATHSIG, signal.SIGKILL)


def drop_privileges() -> None:
    """Without its capabilities, not even root can raise a limit again."""
    _prctl(_SET_NO_NEW_PRIVS, 1)
    # A system that pipes core dumps to a collector ignores RLIMIT_CORE.
    _prctl(_SET_DUMPABLE, 0)
    _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))


def landlock(readable: list[str], listable: str) -> None:
    """Leaves these paths to read, and plain files in the working folder to write."""
    try:
        version = _call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError as error:
        raise OSError(f"this kernel does not offer Landlock: {error.strerror}") from error
    known = (1 << _RIGHTS_KNOWN.get(version, 16)) - 1
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("Q", known), 8, 0)
    rules = dict.fromkeys(readable, _READ | _LIST) | {
        listable: _LIST,
        os.devnull: _READ | _WRITE,
        ".": _READ | _LIST | _WRITE | _REMOVE | _CREATE | _TRUNCATE,
    }
    for path, rights in rules.items():
        try:
            place = os.open(path, os.O_PATH)
        except FileNotFoundError:
            continue
        if not stat.S_ISDIR(os.fstat(place).st_mode):
            rights &= ~_LIST
        _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & known, place), 0)
        os.close(place)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def filter_calls(program: bytes) -> None:
    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    _prctl(_SET_SECCOMP, 2, header)


def _prctl(option: int, value: int, data: int | bytes = 0) -> None:
    _call("prctl", option, value, data, 0, 0)


def _call(name: str, *arguments: int | bytes) -> int:
    result = getattr(_libc, name)(
        *(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    )
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return int(result)
