"""Locks between the processes that share a study. The system drops them when a process dies."""

import errno
import fcntl
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sharding.value import digest

# These locks belong to the process, and closing any descriptor of the file drops them all. So a
# lock file is opened once and kept open, and claims within the process are tracked beside it.
_descriptors: dict[Path, int] = {}
_held: set[tuple[Path, int]] = set()
_guard = threading.Lock()
_TRY = fcntl.LOCK_EX | fcntl.LOCK_NB


class Locks:
    """Each lock is one byte of an empty file beside the study."""

    def __init__(self, study: Path) -> None:
        self._study = study.resolve()
        self._path = self._study.with_name(self._study.name + "-locks")

    def claim(self, name: str) -> Callable[[], None] | None:
        """Take the named lock and return what releases it, or None if it is taken."""
        offset = 1 + int(digest(name)[:15], 16)
        with _guard:
            if (self._path, offset) in _held or not self._lock(offset, _TRY):
                return None
            _held.add((self._path, offset))

        def release() -> None:
            with _guard:
                self._lock(offset, fcntl.LOCK_UN)
                _held.discard((self._path, offset))

        return release

    def _lock(self, offset: int, operation: int) -> bool:
        """False only if another process has it. Where locks cannot be had, work goes on."""
        try:
            descriptor = self._descriptor()
        except OSError:
            return True
        try:
            fcntl.lockf(descriptor, operation, 1, offset)
        except OSError as error:
            return error.errno not in (errno.EACCES, errno.EAGAIN)
        return True

    def _descriptor(self) -> int:
        if self._path not in _descriptors:
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
            with suppress(OSError):
                study = self._study.stat()
                os.fchmod(descriptor, study.st_mode & 0o666)
                os.fchown(descriptor, -1, study.st_gid)
            _descriptors[self._path] = descriptor
        return _descriptors[self._path]
