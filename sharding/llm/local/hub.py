"""Fetching a model from the Hugging Face hub into the cache."""

import contextlib
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub
from filelock import FileLock
from huggingface_hub import errors
from huggingface_hub.utils.tqdm import tqdm

from sharding.llm.local import convert
from sharding.llm.local.names import (
    DEFAULT_FILES,
    DEFAULT_REPO,
    DEFAULT_REVISION,
    HubModel,
    on_disk,
)
from sharding.value import LicError

Report = Callable[[str, int, int | None], None]

_QUANTISATIONS = ("q4_k_m", "q5_k_m", "q4_k", "q8_0", "q6_k", "q4_0", "q5", "q4", "f16")
_PART = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")
_WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")
_TIMEOUT = 30


@dataclass(frozen=True)
class _Plan:
    revision: str | None
    sizes: dict[str, int]
    """In the order of download."""


def choose_files(files: Sequence[str], wanted: str | None = None) -> list[str]:
    """All parts of one GGUF model, or else what the converter needs, with the weights last."""
    models = sorted(f for f in files if f.endswith(".gguf") and "mmproj" not in f.lower())
    if wanted and wanted not in models:
        raise LicError(
            f"the repository has no model {wanted}. "
            + (f"Choose from {', '.join(models)}." if models else "Name one with GGUF files.")
        )
    if models:
        chosen = wanted or next(
            (f for kind in _QUANTISATIONS for f in models if kind in f.lower()), models[0]
        )
        return [f for f in models if _PART.sub("-*", f) == _PART.sub("-*", chosen)]
    weights = sorted(filter(_WEIGHTS.fullmatch, files))
    if not weights or not set(convert.SETTINGS) <= set(files):
        raise convert.UnsupportedError("it lacks safetensors weights or a tokenizer.json")
    return [*convert.SETTINGS, *({convert.TEMPLATE} & set(files)), *weights]


def download_size(model: HubModel) -> int:
    with _explained():
        return sum(_plan(model).sizes.values())


def fetch(model: HubModel, cache: Path, report: Report) -> Path:
    """The model's GGUF file. Its folder appears by one rename, once everything is in it."""
    folder = model.folder(cache)
    staging = folder.with_name(f"{folder.name}.partial")
    with _explained():
        plan = _plan(model)
        report("download", 0, sum(plan.sizes.values()))
        with FileLock(f"{folder}.lock"):
            if path := on_disk(model, cache):
                return path  # Another process fetched it while this one waited.
            shutil.rmtree(staging, ignore_errors=True)
            sources, whole = staging / "sources", staging / "whole"
            whole.mkdir(parents=True)
            try:
                _download(model, plan, sources, report)
                parts = [sources / file for file in plan.sizes if file.endswith(".gguf")]
                for part in parts:
                    part.rename(whole / part.name)
                if not parts:
                    convert.convert(sources, whole / "model-q8_0.gguf", partial(report, "convert"))
                shutil.rmtree(folder, ignore_errors=True)
                whole.rename(folder)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    return min(folder.glob("*.gguf"))


def _plan(model: HubModel) -> _Plan:
    if model == HubModel(DEFAULT_REPO):
        return _Plan(DEFAULT_REVISION, DEFAULT_FILES)
    info = huggingface_hub.model_info(model.repo, files_metadata=True, timeout=_TIMEOUT)
    listed = {file.rfilename: file.size for file in info.siblings or ()}

    def size(file: str) -> int:
        # Mirrors of the hub may list files without their sizes.
        url = huggingface_hub.hf_hub_url(model.repo, file, revision=info.sha)
        return listed[file] or huggingface_hub.get_hf_file_metadata(url).size or 0

    return _Plan(info.sha, {file: size(file) for file in choose_files(list(listed), model.file)})


def _download(model: HubModel, plan: _Plan, into: Path, report: Report) -> None:
    total = sum(plan.sizes.values())
    finished = reported = 0

    class Bar(tqdm):
        received = 0

        def update(self, n: Any = 1) -> None:
            nonlocal reported
            self.received += int(n or 0)
            # A file may have two bars, for bytes received and bytes written.
            reported = max(reported, min(finished + self.received, total))
            report("download", reported, total)

    for file, size in plan.sizes.items():
        if _WEIGHTS.fullmatch(file):
            convert.check(into)
        huggingface_hub.hf_hub_download(
            model.repo, file, revision=plan.revision, local_dir=into, tqdm_class=Bar
        )
        finished += size
    report("download", total, total)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError as error:
        raise LicError(
            "the repository is gated. Accept its terms on the hub, then set HF_TOKEN."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise LicError(
            "no such file here and no such repository on the hub. "
            "Check the name; for a private repository, set HF_TOKEN."
        ) from error
    except (
        httpx2.HTTPError,
        errors.HfHubHTTPError,
        errors.LocalEntryNotFoundError,
        errors.OfflineModeIsEnabled,
    ) as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise LicError(
            f"it could not be downloaded ({cause}). Check the name and the network and try again, "
            "or use a model on disk with local:PATH.gguf, or set OPENAI_API_KEY."
        ) from error
    except OSError as error:
        raise LicError(
            f"it could not be saved ({error}). Free some space, or set LIC_MODEL_CACHE to "
            "another folder, and try again."
        ) from error
