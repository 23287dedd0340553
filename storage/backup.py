"""Consistent copies of a study, safe to take while others work in it."""

import shutil
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

from sharding.value import LicError
from storage.atomic import replacing


def back_up(study: Path, target: Path | None = None, tag: str = "backup") -> Path:
    """Copy the study to `target`, or to a dated name beside it. Never overwrites a file."""
    stamp = datetime.now().strftime("%Y%m%d-%H%M%S-%f")[:-3]
    target = target or study.with_name(f"{study.stem}.{tag}-{stamp}{study.suffix}")
    if target.exists():
        raise LicError(f"{target} already exists. Name a new file for the backup.")
    try:
        with (
            replacing(target) as partial,
            closing(sqlite3.connect(study, timeout=60)) as source,
            closing(sqlite3.connect(partial)) as copy,
        ):
            shutil.copymode(study, partial)
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise LicError(f"Could not back up {study} to {target}: {error}.") from error
    return target
