"""The child process. It reads one order, reports as JSON lines and ends when its input does."""

import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

from sharding.llm.local.names import HubModel, on_disk, source_of
from sharding.value import LicError

SLOTS = 2
CONTEXT = 8192
_PROMPT_CACHE_MIB = 768


def main() -> None:
    # llama.cpp prints to standard output too, so the reports get a descriptor of their own.
    reports = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    order = json.loads(sys.stdin.readline())
    log = Path(order["log"])

    def end_with_parent() -> None:
        try:
            while os.read(0, 1):
                pass
            log.unlink()
        finally:
            os._exit(0)

    def report(**event: object) -> None:
        reports.write(json.dumps(event) + "\n")

    def progress(stage: str, done: int, total: int | None) -> None:
        report(stage=stage, done=done, total=total)

    watcher = threading.Thread(target=end_with_parent, daemon=True)
    watcher.start()
    try:
        source, cache = source_of(order["name"]), Path(order["cache"])
        path = on_disk(source, cache)
        if path is None or order["job"] == "measure":
            from sharding.llm.local import hub

            assert isinstance(source, HubModel)
            if order["job"] == "measure":
                report(result=hub.download_size(source))
                log.unlink()
                return
            path = hub.fetch(source, cache, progress)
        progress("start", 0, None)
        server = _start(path, order["key"], log)
    except LicError as error:
        report(error=str(error))
        return
    report(result=f"{server.listening_address}/v1")
    watcher.join()


def _start(path: Path, key: str, log: Path) -> Any:
    try:
        import xllamacpp
    except ImportError as error:
        raise LicError(
            f"llama.cpp could not be loaded ({error}). On Linux it needs the OpenMP runtime: "
            "install libgomp1 (Debian, Ubuntu) or libgomp (Fedora), or set OPENAI_API_KEY."
        ) from error

    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [key]
    params.ui = False
    params.endpoint_slots = False
    params.n_parallel = SLOTS
    # Each slot has its own share, so one long conversation cannot make another overflow.
    params.n_ctx = SLOTS * CONTEXT
    params.kv_unified = False
    params.ctx_shift = False
    # A prompt that loses its slot waits here, which keeps every role's examples evaluated.
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    params.cpuparams.poll = params.cpuparams_batch.poll = 0
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise LicError(
            f"{path} could not be loaded. Check that it is a whole GGUF language model (delete a "
            f"downloaded one's folder to fetch it again) and that it fits in memory; see {log}."
        ) from error


if __name__ == "__main__":
    main()
