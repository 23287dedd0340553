"""The real embedded model, for tests marked `real_model`."""

import os
from pathlib import Path

import pytest

from sharding.llm.local.names import DEFAULT_REPO, HubModel, on_disk
from sharding.value import LicError


def require_model() -> Path:
    """The cache folder, with the default model in it. Skips only if it cannot be downloaded.

    Call it inside a test or a function-scoped fixture, where LIC_MODEL_CACHE is set.
    """
    cache, model = Path(os.environ["LIC_MODEL_CACHE"]), HubModel(DEFAULT_REPO)
    if on_disk(model, cache) is None:
        from sharding.llm.local import convert, hub

        try:
            hub.fetch(model, cache, lambda *progress: None)
        except convert.UnsupportedError:
            raise
        except LicError as error:
            pytest.skip(f"{DEFAULT_REPO}: {error}")
    return cache
