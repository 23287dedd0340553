"""The process between `lic` and the code. It runs none of the code, and outlives both to tidy."""

import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

from . import linux, walls, worker


def main(sandbox: str, folder: str, lifeline: str, *boot: str) -> None:
    """Exits with the number of the signal that ended the worker, or 0."""
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    if sys.platform == "linux":
        linux.adopt_orphans()
    Path(folder).mkdir(0o700)
    try:
        if (pid := os.fork()) == 0:
            os.close(int(lifeline))
            _become_worker(sandbox, folder, list(boot))
        # Both sides do this, so that the group exists whichever runs first.
        with suppress(OSError):
            os.setpgid(pid, pid)
        os.close(0)
        os.close(1)
        os.read(int(lifeline), 1)
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
        status = os.waitpid(pid, 0)[1]
        with suppress(ChildProcessError):
            while True:
                os.waitpid(-pid, 0)
    finally:
        shutil.rmtree(folder)
    os._exit(os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0)


def _become_worker(sandbox: str, folder: str, boot: list[str]) -> None:
    try:
        os.setpgid(0, 0)
        os.chdir(folder)
        if sys.platform == "linux":
            linux.die_with_parent()
        if wrapper := walls.wrapper(sandbox, folder, boot[0]):
            if not (program := shutil.which(wrapper[0])):
                raise OSError(f"{wrapper[0]} is not installed")
            os.execv(program, [*wrapper, *boot, "worker", sandbox])
        worker.main(sandbox)
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(1)
