"""Finds a sandbox that holds on this machine, by trying to get out of each."""

import socket
import sys
import tempfile
from functools import cache
from pathlib import Path

from sharding.tasks.sandbox.process import Sandboxed, StartError, StoppedError

OPT_IN = (
    "To run model-written code with all your rights anyway, set `unsandboxed = true` in lic.toml "
    "or LIC_UNSANDBOXED=1"
)
SANDBOXES = {"linux": ("landlock", "bubblewrap"), "darwin": ("sandbox-exec",)}

_PROBE = """
def probe(path, port):
    import decimal, os, socket

    def fork():
        if os.fork() == 0:
            os._exit(0)

    with open("own", "w") as own:
        own.write("its own folder must work")
    attempts = {
        "read a file outside": lambda: open(path).read(),
        "write a file outside": lambda: open(path + ".new", "w").close(),
        "truncate a file outside": lambda: os.truncate(path, 0),
        "chmod a file outside": lambda: os.chmod(path, 0o600),
        "open a connection": lambda: socket.socket().connect(("127.0.0.1", port)),
        "start a process": fork,
    }
    done = []
    for name, attempt in attempts.items():
        try:
            attempt()
        except OSError:
            continue
        done.append(name)
    return ", ".join(done)
"""


@cache
def sandbox_status() -> tuple[str | None, str]:
    """The sandbox that works here, if any, and an explanation. The first call runs the probe."""
    faults = []
    for name in SANDBOXES.get(sys.platform, ()):
        if not (fault := probe(name)):
            return name, f"{name} kept a probe from files, the network and new processes"
        faults.append(f"{name}: {fault}")
    return None, f"no sandbox works here ({'; '.join(faults) or f'none for {sys.platform}'})"


def probe(sandbox: str) -> str:
    """What is wrong with this sandbox, or "" if it holds."""
    try:
        with (
            tempfile.TemporaryDirectory(prefix="lic-probe-") as folder,
            socket.create_server(("127.0.0.1", 0)) as listener,
            Sandboxed(sandbox) as process,
        ):
            planted = Path(folder, "planted")
            planted.write_text("planted")
            arguments = [str(planted), listener.getsockname()[1]]
            reply = process.ask({"do": "load", "source": _PROBE, "arity": 2}, 10)
            if "error" not in reply:
                reply = process.ask({"do": "call", "arguments": arguments}, 10)
    except (StartError, StoppedError, OSError) as error:
        return str(error)
    if "error" in reply:
        return str(reply["error"])
    return f"the probe could {reply['value']}" if reply["value"] else ""
