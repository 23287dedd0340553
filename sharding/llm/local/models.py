"""Starting, reusing and ending the embedded servers."""

import asyncio
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import platformdirs

from sharding.llm.local.child import Child
from sharding.llm.local.names import (
    DEFAULT_FILES,
    DEFAULT_REPO,
    HubModel,
    Source,
    is_compact,
    on_disk,
    source_of,
)
from sharding.llm.model import FatalModelError
from sharding.value import Record

Stage = Literal["download", "convert", "start", "ready", "failed"]


@dataclass(frozen=True)
class Progress:
    """`done` and `total` count bytes while downloading and tensors while converting."""

    model: str
    stage: Stage
    done: int = 0
    total: int | None = None


class LocalModels:
    """One server a model, shared by all roles. `on_progress` is called from other threads."""

    def __init__(
        self, cache: Path | None = None, on_progress: Callable[[Progress], None] | None = None
    ) -> None:
        self.cache = (cache or platformdirs.user_cache_path("lic") / "models").absolute()
        self.api_key = secrets.token_urlsafe(32)
        self._on_progress = on_progress
        self._children: dict[tuple[str, Source], Child] = {}
        self._lock = threading.Lock()

    async def serve(self, name: str) -> str:
        """The base URL, which changes if the server has died. Cancelling stops only the wait."""
        return str(await self._child("serve", name).result())

    def compact(self, name: str) -> bool:
        try:
            return is_compact(source_of(name), self.cache)
        except FatalModelError:
            return False  # The first call reports the bad name.

    async def download_size(self, name: str) -> int | None:
        """Bytes to download before the model can start, or None if it is on disk."""
        source = source_of(name)
        if on_disk(source, self.cache):
            return None
        if source == HubModel(DEFAULT_REPO):
            return sum(DEFAULT_FILES.values())
        return int(await self._child("measure", name).result())

    async def aclose(self) -> None:
        with self._lock:
            children, self._children = list(self._children.values()), {}
        for child in children:
            child.dismiss()
        for child in children:
            await asyncio.to_thread(child.join)

    def _child(self, job: str, name: str) -> Child:
        def report(event: Record) -> None:
            if self._on_progress and job == "serve":
                self._on_progress(Progress(name, **event))

        key = job, source_of(name)
        with self._lock:
            child = self._children.get(key)
            if child is None or not child.usable:
                order = {"job": job, "name": name, "cache": str(self.cache), "key": self.api_key}
                child = self._children[key] = Child(order, self.cache / "logs", report)
            return child
