"""The queue of suspects over a whole study."""

import asyncio
from collections.abc import Callable
from functools import lru_cache
from itertools import islice

from sharding.analysis.suspects import Suspect, SuspectFinder
from sharding.tasks.base import Scoring
from storage.conversations import ConversationFilter
from storage.study import Study

_BATCH = 200
_INSTRUCTIONS = 2048


async def find_suspects(
    study: Study,
    scoring: Scoring,
    on_progress: Callable[[int], object] | None = None,
    *,
    starter: bool = False,
) -> list[Suspect]:
    """Open suspects, the most pressing first. `on_progress` gets the conversations read so far."""
    finder = SuspectFinder(scoring)
    instruction_of = lru_cache(_INSTRUCTIONS)(study.instructions.get)
    stream = study.conversations.each(ConversationFilter(starter=starter))
    suspects: list[Suspect] = []
    done = 0
    while batch := await asyncio.to_thread(lambda: list(islice(stream, _BATCH))):
        for conversation, labels in batch:
            linked = conversation.instruction_id
            instruction = instruction_of(linked, conversation.revision_id) if linked else None
            suspects += await finder.find(conversation, instruction, labels)
            # Most evaluators never wait, so nothing else would let the screen draw.
            await asyncio.sleep(0)
        done += len(batch)
        if on_progress:
            on_progress(done)
    return sorted(suspects, key=lambda suspect: suspect.rank)
