"""Importing files and folders, whose kind is told by their content."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sharding.value import LicError
from storage.importing.files import read_rows
from storage.importing.instructions import InstructionIntake
from storage.importing.report import ImportReport
from storage.study import Study

_SUFFIXES = (".json", ".jsonl")
# Short transactions let other people keep saving during a long import.
_CHUNK = 200


@dataclass(frozen=True)
class ImportOptions:
    task: str | None = None
    """For records that name no task."""
    id_prefix: str | None = None
    """For records that have no id, in place of the file's stem."""


def import_sources(
    study: Study,
    sources: Iterable[str | Path],
    author: str,
    options: ImportOptions | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> ImportReport:
    """Keep every good record, and report the rest. `on_progress` gets the records read so far."""
    options = options or ImportOptions()
    report = ImportReport()
    done = 0
    for path in _files(sources, report):
        intake = InstructionIntake(
            path.name, options.id_prefix or path.stem, author, report, options.task
        )
        rows = enumerate(read_rows(path))
        before = done
        try:
            while chunk := list(islice(rows, _CHUNK)):
                with study.database.write() as connection:
                    for position, row in chunk:
                        try:
                            if row.fault or not isinstance(row.record, dict):
                                raise LicError(row.fault or "a record must be a JSON object")
                            warnings = intake.add(connection, row.record, position)
                        except LicError as error:
                            report.errors.append(f"{path}, {row.place}: {error}.")
                        else:
                            report.warnings += [f"{path}, {row.place}: {w}." for w in warnings]
                done += len(chunk)
                if on_progress:
                    on_progress(done)
            if done == before:
                raise LicError("It holds no records.")
        except LicError as error:
            report.errors.append(f"{path}: {error}")
    return report


def _files(sources: Iterable[str | Path], report: ImportReport) -> Iterator[Path]:
    for source in sources:
        path = Path(source).expanduser()
        if not path.is_dir():
            yield path
        elif found := sorted(p for p in path.rglob("*") if p.suffix.lower() in _SUFFIXES):
            yield from found
        else:
            report.errors.append(f"{path}: the folder has no {' or '.join(_SUFFIXES)} file.")
