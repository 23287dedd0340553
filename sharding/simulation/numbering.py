"""Matching the shard ids in an imported log to the shards that they meant."""

from sharding.conversation import Conversation
from sharding.instruction import Instruction
from sharding.simulation.reveal import suggest


def as_logged(instruction: Instruction, conversation: Conversation) -> Instruction:
    """The instruction with its shards numbered as the conversation numbers them.

    Some published logs count shards from 0 although their instruction counts from 1. They log no
    id for the first turn, and what the user wrote tells which way they count.
    """
    if not conversation.turns or conversation.turns[0].user.shard_id is not None:
        return instruction
    shards = instruction.shards
    by_id = by_position = 0
    for user in (turn.user for turn in conversation.turns if turn.user.shard_id is not None):
        if shards and (meant := suggest(user.text, shards, {str(shards[0].id)})):
            by_id += str(meant.id) == str(user.shard_id)
            by_position += str(shards.index(meant)) == str(user.shard_id)
    if by_position <= by_id:
        return instruction
    renumbered = tuple(shard.but(id=position) for position, shard in enumerate(shards))
    return instruction.but(revision=instruction.revision.but(shards=renumbered))
