"""The report of a crash: where it happened, with no variable's value and no key."""

import os
import platform
import re
import tempfile
import traceback
from contextlib import suppress
from datetime import datetime
from importlib import metadata
from pathlib import Path

import platformdirs

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH", re.IGNORECASE)
_SECRET_SHAPE = re.compile(r"\bsk-[\w-]{6,}|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)")
_SHORTEST_SECRET = 6

key_variables: set[str] = set()
"""The variables that the settings name as holding keys, whatever they are called."""


def without_keys(text: str) -> str:
    named = (name for name in os.environ if name in key_variables or _SECRET_NAME.search(name))
    for value in sorted((os.environ[name].strip() for name in named), key=len, reverse=True):
        if len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, "***")
    return _SECRET_SHAPE.sub("***", text)


def report_crash(error: BaseException) -> str:
    """Write the report, and return what to tell the user."""
    versions = ", ".join(
        f"{name} {metadata.version(name)}" for name in ("lic", "textual", "openai")
    )
    system = f"Python {platform.python_version()} on {platform.platform()}"
    report = without_keys(f"{versions}\n{system}\n\n{''.join(traceback.format_exception(error))}")
    cause = without_keys(f"{type(error).__name__}: {error}")[:300]
    told = f"lic stopped on a fault of its own ({cause}). All that it confirmed is in the study."
    prefix = f"crash-{datetime.now():%Y%m%d-%H%M%S}-"
    for folder in (platformdirs.user_log_path("lic"), Path(tempfile.gettempdir())):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            descriptor, path = tempfile.mkstemp(".txt", prefix, folder)
            with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
                file.write(report)
            return f"{told}\nPlease report it with this file, which holds no key: {path}"
    return f"{told}\n{report}"
