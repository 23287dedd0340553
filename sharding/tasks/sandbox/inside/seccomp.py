"""The system calls that the code may make, as a seccomp program.

What is not listed fails: sockets of every family, new processes, signals to others, and changes
to a file's mode, owner, times or length by path. Landlock alone stops few of these.
"""

import errno
import os
import struct

_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
"""Each processor's column in the tables below, and the kernel's number for it."""
_FREE: dict[str, tuple[int, int | None]] = {
    "read": (0, 63),
    "write": (1, 64),
    "readv": (19, 65),
    "writev": (20, 66),
    "pread64": (17, 67),
    "pwrite64": (18, 68),
    "close": (3, 57),
    "lseek": (8, 62),
    "stat": (4, None),
    "fstat": (5, 80),
    "lstat": (6, None),
    "newfstatat": (262, 79),
    "statx": (332, 291),
    "access": (21, None),
    "faccessat": (269, 48),
    "faccessat2": (439, 439),
    "readlink": (89, None),
    "readlinkat": (267, 78),
    "getdents64": (217, 61),
    "getcwd": (79, 17),
    "dup": (32, 23),
    "dup2": (33, None),
    "dup3": (292, 24),
    "ftruncate": (77, 46),
    "fsync": (74, 82),
    "unlink": (87, None),
    "unlinkat": (263, 35),
    "rename": (82, None),
    "renameat": (264, 38),
    "mmap": (9, 222),
    "mprotect": (10, 226),
    "munmap": (11, 215),
    "mremap": (25, 216),
    "madvise": (28, 233),
    "brk": (12, 214),
    "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135),
    "rt_sigreturn": (15, 139),
    "sigaltstack": (131, 132),
    "restart_syscall": (219, 128),
    "alarm": (37, None),
    "setitimer": (38, 103),
    "poll": (7, None),
    "ppoll": (271, 73),
    "select": (23, None),
    "pselect6": (270, 72),
    "futex": (202, 98),
    "set_robust_list": (273, 99),
    "rseq": (334, 293),
    "sched_yield": (24, 124),
    "sched_getaffinity": (204, 123),
    "nanosleep": (35, 101),
    "clock_nanosleep": (230, 115),
    "clock_gettime": (228, 113),
    "clock_getres": (229, 114),
    "gettimeofday": (96, 169),
    "times": (100, 153),
    "getrusage": (98, 165),
    "getrlimit": (97, 163),
    "getrandom": (318, 278),
    "getpid": (39, 172),
    "gettid": (186, 178),
    "getuid": (102, 174),
    "geteuid": (107, 175),
    "getgid": (104, 176),
    "getegid": (108, 177),
    "uname": (63, 160),
    "sysinfo": (99, 179),
    "exit": (60, 93),
    "exit_group": (231, 94),
}
_CHECKED: dict[str, tuple[int, int | None]] = {
    "open": (2, None),
    "openat": (257, 56),
    "clone": (56, 220),
    "clone3": (435, 435),
    "kill": (62, 129),
    "tgkill": (234, 131),
    "prlimit64": (302, 261),
    "fcntl": (72, 25),
    "ioctl": (16, 29),
}

_LOAD, _AND, _IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_CLONE_THREAD = 0x10000
_DESCRIPTOR_COMMANDS = (0, 1, 2, 3, 4, 1030)
"""Duplicating and flags. Not F_SETOWN, which would aim signals at another process."""
_IOCTLS = (0x5401, 0x5450, 0x5451)
"""TCGETS, FIONCLEX and FIOCLEX."""


def program(machine: str, pid: int) -> bytes:
    if machine not in _MACHINES:
        raise OSError(f"there is no system-call filter for {machine}")
    column, architecture = _MACHINES[machine]
    allow, refuse = _step(_RETURN, _ALLOW), _step(_RETURN, _FAIL | errno.EPERM)

    def only(argument: int, values: tuple[int, ...], mask: int = 0xFFFFFFFF) -> bytes:
        tests = b"".join(_when(value, allow) for value in values)
        return _step(_LOAD, 16 + 8 * argument) + _step(_AND, mask) + tests + refuse

    # Before its third version, Landlock lets a file that may be read be truncated on opening.
    modes = (0, os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_TRUNC, os.O_RDWR | os.O_TRUNC)
    rules = dict.fromkeys(_FREE, allow) | {
        "open": only(1, modes, os.O_ACCMODE | os.O_TRUNC),
        "openat": only(2, modes, os.O_ACCMODE | os.O_TRUNC),
        "clone": only(0, (_CLONE_THREAD,), _CLONE_THREAD),
        # Its flags are out of a filter's sight. This error makes libc use `clone`.
        "clone3": _step(_RETURN, _FAIL | errno.ENOSYS),
        "kill": only(0, (pid,)),
        "tgkill": only(0, (pid,)),
        "prlimit64": only(0, (0,)),
        "fcntl": only(1, _DESCRIPTOR_COMMANDS),
        "ioctl": only(1, _IOCTLS),
    }
    calls = _step(_LOAD, 0)
    for name, numbers in (_FREE | _CHECKED).items():
        if (number := numbers[column]) is not None:
            calls += _when(number, rules[name])
    return _step(_LOAD, 4) + _step(_IF_EQUAL, architecture, 1) + refuse + calls + refuse


def _when(value: int, steps: bytes) -> bytes:
    return _step(_IF_EQUAL, value, 0, len(steps) // 8) + steps


def _step(code: int, value: int, if_so: int = 0, if_not: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_so, if_not, value)
