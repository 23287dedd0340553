"""One sandboxed interpreter, as `lic` sees it: ask, wait within the limits, and end it."""

import json
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any, Self

import psutil

from sharding.tasks.sandbox.inside import limits
from sharding.value import Record, new_id

UNSANDBOXED = "none"
_TICK = 0.05
_START_SECONDS = 20
_STARVED = 10
"""However busy the machine, a request ends after this many times its seconds on the clock."""
_BOOT = (
    "import sys; sys.path.append(sys.argv[1]); import importlib; "
    "importlib.import_module('inside.' + sys.argv[2]).main(*sys.argv[3:])"
)


class StoppedError(Exception):
    """The code broke a limit or ended its process. The message says which."""


class StartError(Exception):
    """The sandbox did not start, which says nothing about the code."""


class Sandboxed:
    """Blocks while it waits, so use it within `on_a_free_core`."""

    def __init__(self, sandbox: str, cancelled: Event | None = None) -> None:
        self._cancelled = cancelled or Event()
        self._folder = Path(tempfile.gettempdir()).resolve() / f"lic-sandbox-{new_id()}"
        self._workers: list[psutil.Process] = []
        self._started = False
        # Outside its virtual environment, which the sandbox cannot read.
        python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
        boot = [str(python), "-sSP", "-Xutf8", "-c", _BOOT, str(Path(__file__).resolve().parent)]
        # The keeper tidies up once this pipe closes, as it does even when lic is killed.
        watched, self._lifeline = os.pipe()
        try:
            self._keeper = subprocess.Popen(
                [*boot, "keeper", sandbox, str(self._folder), str(watched), *boot],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[watched],
                cwd="/",
                # A fixed order of sets gives the same answer the same score every time.
                env={"PYTHONHASHSEED": "0"} | _launch_environment(),
                start_new_session=True,
            )
        except OSError as error:
            os.close(self._lifeline)
            raise StartError(str(error)) from error
        finally:
            os.close(watched)
        assert self._keeper.stdin and self._keeper.stdout
        self._requests, self._replies = self._keeper.stdin.fileno(), self._keeper.stdout.fileno()
        os.set_blocking(self._requests, False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end()

    def ask(self, request: Record, seconds: float) -> Record:
        """The reply is the code's own word: never take it for a verdict."""
        if not self._started:
            try:
                self._exchange(b"", _START_SECONDS)
            except StoppedError as error:
                raise StartError(self._end() or str(error)) from error
            self._started = True
            self._workers = []
        line = self._exchange(json.dumps(request).encode() + b"\n", seconds)
        reply: Any = None
        with suppress(ValueError, RecursionError):
            reply = json.loads(line)
        if not isinstance(reply, dict):
            raise StoppedError("it wrote to the sandbox's own channel")
        return reply

    def _exchange(self, request: bytes, seconds: float) -> bytearray:
        unsent, received = memoryview(request), bytearray()
        began = looked = time.monotonic()
        spent, processor = 0.0, None
        with selectors.DefaultSelector() as selector:
            selector.register(self._replies, selectors.EVENT_READ)
            if unsent:
                selector.register(self._requests, selectors.EVENT_WRITE)
            while not received.endswith(b"\n"):
                if self._cancelled.is_set():
                    raise StoppedError("it was cancelled")
                for key, _ in selector.select(_TICK):
                    if key.fd == self._replies:
                        if not (chunk := os.read(self._replies, 1 << 16)):
                            raise self._ended()
                        received += chunk
                        continue
                    try:
                        unsent = unsent[os.write(self._requests, unsent) :]
                    except BrokenPipeError:
                        raise self._ended() from None
                    if not unsent:
                        selector.unregister(self._requests)
                if len(received) > limits.OUTPUT:
                    raise StoppedError(f"its output is over {limits.OUTPUT >> 20} MB")
                if (now := time.monotonic()) - looked >= _TICK:
                    used, runnable = self._inspect()
                    # Time spent waiting for a core is not the code's doing. Sleeping is.
                    worked = 0.0 if processor is None else used - processor
                    spent += worked if worked > 0 or runnable else now - looked
                    looked, processor = now, used
                    if spent > seconds or now - began > seconds * _STARVED:
                        raise StoppedError(f"it took more than {seconds:g} s")
        return received

    def _inspect(self) -> tuple[float, bool]:
        """Processor seconds so far, and whether it wants more. Raises where a limit is broken."""
        used, runnable, memory, threads = 0.0, False, 0, 0
        with suppress(psutil.Error):
            self._workers = self._workers or psutil.Process(self._keeper.pid).children(True)
            for worker in self._workers:
                with worker.oneshot():
                    used += sum(worker.cpu_times()[:2])
                    runnable |= worker.status() == psutil.STATUS_RUNNING
                    memory += worker.memory_info().rss
                    threads += worker.num_threads()
        if memory > limits.MEMORY:
            raise StoppedError(f"it used more than {limits.MEMORY >> 20} MB of memory")
        if threads > limits.THREADS:
            raise StoppedError(f"it started more than {limits.THREADS} threads")
        with suppress(FileNotFoundError):
            files = list(self._folder.iterdir())
            if len(files) > limits.FILES or sum(f.lstat().st_size for f in files) > limits.FOLDER:
                raise StoppedError("it filled its folder")
        return used, runnable

    def _ended(self) -> StoppedError:
        if not self._started:
            return StoppedError("it ended at once")
        self._end()
        number = self._keeper.returncode
        crashed = number > 0 and number != signal.SIGKILL
        cause = f" ({signal.strsignal(number)})" if crashed else ""
        return StoppedError(f"it ended its process without a result{cause}")

    def _end(self) -> str:
        """Gives the last line of any complaint from before the code ran."""
        if self._lifeline < 0:
            return ""
        os.close(self._lifeline)
        self._lifeline = -1
        with self._keeper as keeper:
            assert keeper.stderr
            return keeper.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]


def _launch_environment() -> dict[str, str]:
    """What finds bwrap and the interpreter's own libraries. It is cleared before code runs."""
    return {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
