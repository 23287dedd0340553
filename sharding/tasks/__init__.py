"""One module a task. Tasks are found through the `lic.tasks` entry-point group."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from sharding.tasks.base import Task
from sharding.value import LicError, Record


@cache
def _entries() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="lic.tasks")}


def task_names() -> list[str]:
    """The installed tasks, without importing any."""
    return sorted(_entries())


@cache
def get_task(name: str) -> Task:
    """The task of that name. An unknown one converses, and leaves scoring to the person."""
    entry = _entries().get(name)
    if entry is None:
        return Task()
    try:
        task = entry.load()()
    except Exception as error:
        raise LicError(f"The task {name!r} ({entry.value}) failed to load: {error}") from error
    if not isinstance(task, Task):
        raise LicError(f"The task {name!r} ({entry.value}) must subclass sharding.tasks.base.Task.")
    return task


def guess_task(record: Record) -> str | None:
    return next((name for name in task_names() if get_task(name).recognises(record)), None)
