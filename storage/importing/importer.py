"""Importing files and folders, whose kind is told by their content."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from sharding.log_reader import is_log
from sharding.value import LicError
from storage.database import StudyError
from storage.importing.companions import Companions
from storage.importing.files import Row, read_rows
from storage.importing.instructions import InstructionIntake
from storage.importing.logs import LogIntake
from storage.importing.report import ImportReport
from storage.linking import relink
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
    report = ImportReport()
    files = list(_files(sources, report))
    companions = Companions(files)
    importer = _Importer(study, author, options or ImportOptions(), on_progress, report, companions)
    for path in files:
        try:
            importer.take_file(path)
        except StudyError:
            raise
        except LicError as error:
            report.errors.append(f"{path}: {error}")
    companions.complete_study(study.database, author, report)
    importer.check_links()
    return report


class _Importer:
    def __init__(
        self,
        study: Study,
        author: str,
        options: ImportOptions,
        on_progress: Callable[[int], None] | None,
        report: ImportReport,
        companions: Companions,
    ) -> None:
        self.report, self._companions = report, companions
        self._study, self._author, self._options = study, author, options
        self._on_progress = on_progress
        self._logs = LogIntake(self.report, options.task)
        self._keys: set[str] = set()
        self._done = 0

    def take_file(self, path: Path) -> None:
        prefix = self._options.id_prefix or path.stem
        intake = InstructionIntake(path.name, prefix, self._author, self.report, self._options.task)
        intake.complete = partial(self._companions.complete, path)
        rows, before = enumerate(read_rows(path)), self._done
        while chunk := list(islice(rows, _CHUNK)):
            self._take_chunk(path, chunk, intake)
            self._done += len(chunk)
            if self._on_progress:
                self._on_progress(self._done)
        self.report.warnings += [f"{path}: {warning}." for warning in intake.closing_warnings()]
        if self._done == before:
            raise LicError("It holds no records.")

    def _take_chunk(
        self, path: Path, chunk: list[tuple[int, Row]], intake: InstructionIntake
    ) -> None:
        errors: dict[int, str] = {}
        instructions = []
        for position, row in chunk:
            try:
                if row.fault or not isinstance(row.record, dict):
                    raise LicError(row.fault or "a record must be a JSON object")
                if is_log(row.record):
                    self._logs.read(row.record)
                elif not self._companions.take(path, row.record):
                    instructions.append((position, row))
            except LicError as error:
                errors[position] = f"{path}, {row.place}: {error}."
        with self._study.database.write() as connection:
            for position, row in instructions:
                try:
                    warnings = intake.add(connection, row.record, position)
                except LicError as error:
                    errors[position] = f"{path}, {row.place}: {error}."
                else:
                    self.report.warnings += [f"{path}, {row.place}: {w}." for w in warnings]
            self._keys |= relink(connection, intake.take_keys()).keys()
            self._logs.store(connection)
        self.report.errors += [errors[position] for position in sorted(errors)]

    def check_links(self) -> None:
        keys = sorted(self._keys | self._logs.links.keys())
        unlinked: dict[str, int] = {}
        for start in range(0, len(keys), _CHUNK):
            with self._study.database.write() as connection:
                unlinked |= relink(connection, keys[start : start + _CHUNK])
        for key, matches in unlinked.items():
            if matches:
                self.report.warnings.append(
                    f"The logs of {key} stay unlinked: {matches} instructions have that id."
                )
        if missing := [key or "(no id)" for key, matches in unlinked.items() if not matches]:
            named = ", ".join(missing[:5]) + (
                f" and {len(missing) - 5:,} more" * (len(missing) > 5)
            )
            self.report.warnings.append(
                f"The study has no instruction for the logs of {named}. They are kept, and will "
                "be linked when you import it."
            )


def _files(sources: Iterable[str | Path], report: ImportReport) -> Iterator[Path]:
    for source in sources:
        path = Path(source).expanduser()
        if not path.is_dir():
            yield path
        elif found := sorted(p for p in path.rglob("*") if p.suffix.lower() in _SUFFIXES):
            yield from found
        else:
            report.errors.append(f"{path}: the folder has no {' or '.join(_SUFFIXES)} file.")
