"""Turning a file into records, each with its place."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sharding.value import LicError


class Row(NamedTuple):
    place: str
    """Such as `line 3`."""
    record: Any = None
    fault: str = ""
    """Why there is no record here."""


def read_rows(path: Path) -> Iterator[Row]:
    """The records of a JSON or JSON Lines file, told apart by content."""
    try:
        with path.open(encoding="utf-8-sig", newline="\n") as file:
            first = next((line for line in file if line.strip()), "")
            file.seek(0)
            if first.lstrip().startswith("[") or first.strip() == "{":
                yield from _document(file.read())
                return
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield _line(number, line)
    except OSError as error:
        raise LicError(f"{error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise LicError("It is not UTF-8 text. Save it as JSON or JSON Lines in UTF-8.") from error


def _document(text: str) -> Iterator[Row]:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise LicError(f"line {error.lineno}: not valid JSON ({error.msg}).") from error
    for number, record in enumerate(content if isinstance(content, list) else [content], 1):
        yield Row(f"record {number}", record)


def _line(number: int, line: str) -> Row:
    try:
        return Row(f"line {number}", json.loads(line))
    except json.JSONDecodeError as error:
        return Row(f"line {number}", fault=f"not valid JSON ({error.msg}, column {error.colno})")
