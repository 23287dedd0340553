"""Ending in good order when the terminal closes or the system asks."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import suppress
from types import FrameType
from typing import Any, TypeVar

Result = TypeVar("Result")

_GRACE_SECONDS = 10


def run_until_told(work: Coroutine[Any, Any, Result]) -> Result:
    """SIGTERM and SIGHUP cancel `work` as Ctrl-C does, so that it stores what was paid for."""
    # One that is ignored, as under nohup, stays so.
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    received: list[int] = []

    async def watched() -> Result:
        task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()

        def stop(number: int, _: FrameType | None) -> None:
            # A closing terminal may send its signal twice.
            if not received:
                received.append(number)
                signal.signal(signal.SIGALRM, lambda *_: _die_of(number))
                signal.alarm(_GRACE_SECONDS)
                with suppress(RuntimeError):
                    loop.call_soon_threadsafe(task.cancel)

        for number in numbers:
            signal.signal(number, stop)
        return await task

    try:
        return asyncio.run(watched())
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if received:
            _die_of(received[0])


def _die_of(number: int) -> None:
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
