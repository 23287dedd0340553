"""What the code may read, and how each sandbox is told so."""

import json
import os
import sys
from pathlib import Path

from . import linux, seccomp

_STANDARD = Path(os.__file__).parent
_THIRD_PARTY = ("site-packages", "dist-packages")
_SYSTEM = (
    ("/usr/lib", "/System/Library", "/System/Volumes/Preboot/Cryptexes", "/private/var/db/dyld")
    if sys.platform == "darwin"
    else ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")
)


def wrapper(sandbox: str, folder: str, python: str) -> list[str]:
    """The command that a new interpreter starts under. Empty where this one can wall itself in."""
    if sandbox not in ("bubblewrap", "sandbox-exec"):
        return []
    readable = [*_libraries(), str(_STANDARD), python, str(Path(__file__).parent)]
    hidden = [str(_STANDARD / name) for name in _THIRD_PARTY if (_STANDARD / name).is_dir()]
    if sandbox == "sandbox-exec":
        return ["/usr/bin/sandbox-exec", "-p", _profile(readable, hidden, folder)]
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    for path in readable:
        command += ["--ro-bind", path, path]
    for path in hidden:
        command += ["--tmpfs", path, "--remount-ro", path]
    for path in ("/dev/null", "/dev/urandom"):
        command += ["--dev-bind", path, path]
    # An interpreter may look for its own library beside /proc/self/exe, which is not there.
    libraries = [str(_STANDARD.parent), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    command += ["--setenv", "LD_LIBRARY_PATH", ":".join(filter(None, libraries))]
    return [*command, "--bind", folder, folder, "--chdir", folder, "--remount-ro", "/"]


def close(sandbox: str) -> None:
    """Gives up, for good, whatever the wrapper has not taken away."""
    if sandbox not in ("landlock", "bubblewrap"):
        return
    linux.drop_privileges()
    if sandbox == "landlock":
        modules = [str(path) for path in _STANDARD.iterdir() if path.name not in _THIRD_PARTY]
        linux.landlock([*_libraries(), *modules, "/dev/urandom"], listable=str(_STANDARD))
    linux.filter_calls(seccomp.program(os.uname().machine, os.getpid()))


def _libraries() -> list[str]:
    # conda and uv keep the libraries of extension modules beside the standard library.
    beside = _STANDARD.parent.glob("*.dylib" if sys.platform == "darwin" else "*.so*")
    own = [] if str(_STANDARD.parent) in _SYSTEM else list(map(str, beside))
    extensions = [path for path in sys.path if path.endswith("lib-dynload")]
    return [path for path in (*_SYSTEM, *own, *extensions) if Path(path).exists()]


def _profile(readable: list[str], hidden: list[str], folder: str) -> str:
    def under(*paths: str) -> str:
        quoted = (json.dumps(os.path.realpath(path), ensure_ascii=False) for path in paths)
        return " ".join(f"(subpath {path})" for path in quoted)

    # A framework build starts a second program, and loads a library, from its own prefix.
    framework = [str(Path(sys.base_prefix, name)) for name in ("Python", "Resources")]
    package = json.dumps(str(Path(__file__).parent.parent), ensure_ascii=False)
    return f"""(version 1)
        (deny default)
        (allow process-exec file-map-executable file-read* {under(*readable, *framework)})
        (allow file-read* (literal "/") (literal "/dev/urandom") (literal {package}))
        (deny file-read-data {under(*hidden, str(_STANDARD / "site-packages"))})
        (allow file-read-metadata sysctl-read)
        (deny sysctl-read (sysctl-name-prefix "kern.proc"))
        (allow signal (target self))
        (allow file-read* file-write-data (literal "/dev/null") {under(folder)})
        (allow file-write-unlink {under(folder)})
        (allow file-write-create (require-all {under(folder)} (vnode-type REGULAR-FILE)))"""
