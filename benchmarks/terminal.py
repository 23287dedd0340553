"""A program in a pseudo-terminal, timed from a key to the text that the key should bring."""

import codecs
import os
import pty
import re
import select
import subprocess
import termios
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

import psutil

_SIZE = (50, 160)
_PATIENCE, _SETTLING = 60, 2
_CONTROL = re.compile(r"\x1b\[[0-9;?<>=$ ]*[A-Za-z]")


class Terminal:
    def __init__(self, descriptor: int, pid: int, began: float) -> None:
        self._process = psutil.Process(pid)
        self._descriptor, self._began, self._drawn = descriptor, began, ""
        self._decoder = codecs.getincrementaldecoder("utf-8")()

    def press(self, keys: str, expected: str) -> float:
        """Seconds until text that matches `expected` is drawn. The last key may finish first."""
        settled_by = perf_counter() + _SETTLING
        while perf_counter() < settled_by and (self._read(0.06) or self._working()):
            pass
        self._drawn, self._began = "", perf_counter()
        os.write(self._descriptor, keys.encode())
        return self.until(expected)

    def until(self, expected: str) -> float:
        """Seconds from the last key, or from the start, until `expected` is drawn."""
        while not re.search(expected, text := _CONTROL.sub("", self._drawn)):
            if perf_counter() > self._began + _PATIENCE:
                raise SystemExit(f"{expected!r} was never drawn. The last was:\n{text[-8000:]}")
            self._read(1)
        return perf_counter() - self._began

    def _working(self) -> bool:
        return bool(self._process.status() == psutil.STATUS_RUNNING)

    def _read(self, seconds: float) -> bool:
        if ready := select.select([self._descriptor], [], [], seconds)[0]:
            self._drawn += self._decoder.decode(os.read(self._descriptor, 1 << 20))
        return bool(ready)


@contextmanager
def terminal(command: Sequence[str], folder: Path, env: Mapping[str, str]) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, _SIZE)
    began = perf_counter()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, cwd=folder, env=env, text=True, **streams) as process:  # type: ignore[call-overload]
        try:
            yield Terminal(ours, process.pid, began)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def pasted(text: str) -> str:
    """Arrives as one change, as the last letter of a typed word does."""
    return f"\x1b[200~{text}\x1b[201~"
