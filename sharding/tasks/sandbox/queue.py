"""One run a core at a time, off the event loop."""

import asyncio
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

T = TypeVar("T")

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
_threads = ThreadPoolExecutor(CORES, thread_name_prefix="sandbox")


async def on_a_free_core(run: Callable[[Event], T]) -> T:
    """Cancelling sets the event that `run` is given, and waits until `run` has tidied up."""
    cancelled = Event()
    job = _threads.submit(run, cancelled)
    result = asyncio.wrap_future(job)
    try:
        return await asyncio.shield(result)
    except asyncio.CancelledError:
        cancelled.set()
        if not job.cancel():
            await asyncio.gather(result, return_exceptions=True)
        raise
