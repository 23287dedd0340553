"""Opening the study's file safely, and transactions on it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError
from sqlmodel import SQLModel

from sharding.value import LicError
from storage.filesystem import supports_wal
from storage.locks import Locks
from storage.tables import FORMAT_VERSION

APPLICATION_ID = int.from_bytes(b"LiC1")
_LOCK_WAIT_SECONDS = 60
_ADVICE = {
    "SQLITE_FULL": "The disk is full. Free some space and try again",
    "SQLITE_READONLY": "It is read-only. Get write access to it and its folder, or use a copy",
    "SQLITE_CANTOPEN": "Check that its folder exists and that you may write there",
    "SQLITE_BUSY": "Another program is holding it locked. Close that program and try again",
    "SQLITE_IOERR": "The disk refused. Check its free space and your quota, and try again",
    "SQLITE_CORRUPT": "The file is damaged. Restore a backup",
    "SQLITE_NOTADB": "It is not a lic study, and was left untouched. Name another file with --db",
}


class StudyError(LicError):
    """The study could not be opened, read or written. Nothing was half done."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.locks = Locks(path)
        self._watcher: sqlite3.Connection | None = None
        self._watching = threading.Lock()
        self._writing = threading.RLock()
        self._engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            max_overflow=-1,
            hide_parameters=True,
        )
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A consistent view of the study."""
        with self._explained("read"), self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends. Never hold it across a model call."""
        with self._writing, self._explained("save to"), self._engine.connect() as connection:
            # The driver's own deferred transactions lose contended updates without an error.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def version(self) -> int:
        """A number that changes with every commit, from whichever process."""
        with self._watching, self._explained("read"):
            # SQLite counts other connections' commits, so this one never writes.
            self._watcher = self._watcher or self._connect()
            return int(self._watcher.execute("PRAGMA data_version").fetchone()[0])

    def journal_mode(self) -> str:
        """`wal`, or `delete` for the rollback journal."""
        with self.read() as connection:
            return str(connection.exec_driver_sql("PRAGMA journal_mode").scalar_one())

    def check(self) -> list[str]:
        """What is wrong with the file's pages and foreign keys. Empty if it is sound."""
        try:
            with self.read() as connection:
                pages = connection.exec_driver_sql("PRAGMA quick_check(20)").scalars().all()
                if pages != ["ok"]:
                    return list(pages)
                orphans = connection.exec_driver_sql(
                    'SELECT "table", parent, count(*) FROM pragma_foreign_key_check GROUP BY 1, 2'
                )
                return [f"rows of {t} without their {parent}: {n}" for t, parent, n in orphans]
        except StudyError as error:
            return [str(error)]

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
            self._watcher = None
        self._engine.dispose()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA cache_size = -65536")
        return connection

    def _prepare(self) -> None:
        if self.path.is_dir():
            raise StudyError(f"{self.path} is a folder. Name a study file with --db.")
        with self._explained("open"):
            version = self._inspect() if self.path.exists() else None
            if version is None:
                with self.write() as connection:
                    if self._version(driver_of(connection)) is None:
                        _create(connection)
            elif version < FORMAT_VERSION:
                from storage.migrate import migrate

                migrate(self.path, version)
            mode = "WAL" if supports_wal(self.path) else "DELETE"
            # A study that is read-only, or open elsewhere, keeps the mode that it has.
            with closing(self._connect()) as raw, suppress(sqlite3.OperationalError):
                raw.execute(f"PRAGMA journal_mode = {mode}")

    def _inspect(self) -> int | None:
        """The file's format version, found without changing the file where that is possible."""
        uri = f"{self.path.resolve().as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(uri, uri=True, timeout=_LOCK_WAIT_SECONDS)) as reader:
                return self._version(reader)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
                raise
        # A killed writer left a journal, which only a writer can roll back.
        with closing(self._connect()) as writer:
            return self._version(writer)

    def _version(self, connection: sqlite3.Connection) -> int | None:
        application, version, tables = connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not application and not tables:
            return None
        if application != APPLICATION_ID:
            raise StudyError(f"Could not open {self.path}. {_ADVICE['SQLITE_NOTADB']}.")
        if version > FORMAT_VERSION:
            raise StudyError(
                f"{self.path} was saved by a newer lic (format {version}; this one reads up to "
                f"{FORMAT_VERSION}), and was left untouched. Upgrade lic to open it."
            )
        return int(version)

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            code = "_".join(str(getattr(cause, "sqlite_errorname", "")).split("_")[:2])
            if code not in _ADVICE:
                raise
            raise StudyError(f"Could not {verb} {self.path} ({cause}). {_ADVICE[code]}.") from error


def driver_of(connection: Connection) -> sqlite3.Connection:
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver


def _create(connection: Connection) -> None:
    """Make the newest format directly, which spares loading Alembic. A test compares the two."""
    SQLModel.metadata.create_all(connection)
    for statement in (
        "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)",
        f"INSERT INTO alembic_version VALUES ('{FORMAT_VERSION}')",
        f"PRAGMA application_id = {APPLICATION_ID}",
        f"PRAGMA user_version = {FORMAT_VERSION}",
    ):
        connection.exec_driver_sql(statement)
