"""A terminal that closes under a running `lic`, as when an ssh connection drops."""

import errno
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

CLOSED = 129
"""The exit code that SIGHUP gives."""

_LOOK_SECONDS = 1.0


class _Screen(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            return len(data)


def outlive() -> None:
    """Drop what is written to the terminal once it has closed.

    The error would end Textual's output thread, whose full queue then blocks the event loop
    before anything is stored. It can come before SIGHUP does, or with no signal at all.
    """
    for name in ("stdout", "stderr"):
        old = getattr(sys, name)
        if old and old is getattr(sys, f"__{name}__") and old.isatty():
            raw = _Screen(old.fileno(), "w", closefd=False)
            new = io.TextIOWrapper(
                io.BufferedWriter(raw), old.encoding, old.errors, line_buffering=True
            )
            setattr(sys, name, new)
            # Textual draws on the original stream.
            setattr(sys, f"__{name}__", new)


@contextmanager
def when_closed(end: Callable[[], None]) -> Iterator[None]:
    """Call `end` if the terminal goes with no SIGHUP. Textual would read it for ever."""
    import asyncio

    async def watch() -> None:
        while sys.stdin.isatty():
            await asyncio.sleep(_LOOK_SECONDS)
        end()

    watching = asyncio.create_task(watch())
    try:
        yield
    finally:
        watching.cancel()
