"""The embedded model: fetched once, then served on 127.0.0.1 by a child process.

Only the child imports huggingface_hub, gguf, numpy and xllamacpp.
"""

from sharding.llm.local.models import LocalModels, Progress
from sharding.llm.routes import is_local

__all__ = ["LocalModels", "Progress", "is_local"]
