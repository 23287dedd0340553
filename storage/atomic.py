"""Writing a file so that it appears whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from sharding.value import LicError, new_id

_SQLITE_MAGIC = b"SQLite format 3\0"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `target` if the block succeeds."""
    partial = target.parent / f".{new_id()}.partial"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        yield partial
        partial.replace(target)
    except OSError as error:
        raise LicError(f"Could not write {target}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def writing(target: Path) -> Iterator[TextIO]:
    """An export's UTF-8 text file. A lone surrogate is written as JSON would escape it."""
    if target.is_file():
        with target.open("rb") as existing:
            if existing.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC:
                raise LicError(f"{target} is a database, and was left untouched. Name another.")
    with (
        replacing(target) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file
