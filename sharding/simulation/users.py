"""Who writes the user's turns."""

from dataclasses import dataclass
from typing import Literal, Protocol

from sharding.conversation import Conversation, UserMessage
from sharding.instruction import Instruction, Shard, ShardId
from sharding.llm.model import Model, Request, object_of
from sharding.prompts import Prompts
from sharding.simulation import compact
from sharding.tasks import get_task
from sharding.value import digest

NO_SHARD = -1
# A simulator that repeats or invents an id has still spoken; the turn just reveals nothing.
_ANY_ID = object_of(response={"type": "string"}, shard_id={"type": ["integer", "string"]})


class User(Protocol):
    async def speak(self, conversation: Conversation, instruction: Instruction) -> UserMessage:
        """The next message. Called only while a shard is still hidden."""


def hidden_shards(conversation: Conversation, instruction: Instruction) -> list[Shard]:
    revealed = conversation.revealed
    return [s for s in instruction.shards if str(s.id) not in revealed and not s.blank]


def message_revealing(
    text: str,
    claimed: ShardId | None,
    hidden: list[Shard],
    by: Literal["simulator", "person"],
    author: str,
) -> UserMessage:
    """An unknown or repeated id is kept as a claim, and never counts as revealed."""
    message = UserMessage(text=text, by=by, author=author)
    if claimed is None:
        return message
    if shard := next((shard for shard in hidden if str(shard.id) == str(claimed)), None):
        return message.but(shard_id=shard.id)
    return message if str(claimed) == str(NO_SHARD) else message.but(claimed_id=claimed)


def turn_seed(conversation: Conversation, role: str, turn: int) -> int | None:
    """One seed for all calls would make every run of an instruction the same run."""
    seed = conversation.condition.seed
    if seed is None:
        return None
    return int(digest([seed, conversation.task_id, conversation.run, role, turn])[:7], 16)


@dataclass(frozen=True)
class FixedOrder:
    """Sends the shards as they are, in order. Needs no model."""

    prompts: Prompts

    async def speak(self, conversation: Conversation, instruction: Instruction) -> UserMessage:
        shard = hidden_shards(conversation, instruction)[0]
        text = get_task(instruction.task).shard_message(instruction, shard, self.prompts)
        return UserMessage(text=text, shard_id=shard.id)


@dataclass(frozen=True)
class Simulator:
    """A model that picks the hidden shard that best fits the last reply, and rephrases it."""

    model: Model
    prompts: Prompts

    async def speak(self, conversation: Conversation, instruction: Instruction) -> UserMessage:
        if get_task(instruction.task).scripted:
            return await FixedOrder(self.prompts).speak(conversation, instruction)
        hidden = hidden_shards(conversation, instruction)
        turns = [turn for turn in conversation.turns if turn.reply]
        temperature = conversation.condition.user_temperature
        seed = turn_seed(conversation, "user", len(turns) + 1)
        if self.model.compact:
            last_reply = turns[-1].reply.text if turns and turns[-1].reply else ""
            text, shard = await compact.speak(
                self.model, self.prompts, last_reply, hidden, temperature, seed
            )
            return message_revealing(text, shard.id, hidden, "simulator", self.model.name)

        revealed = [s for s in instruction.shards if str(s.id) in conversation.revealed]
        prompt = self.prompts.render(
            "simulation/user", turns=turns, revealed=revealed, hidden=hidden
        )
        ids = [*(shard.id for shard in hidden), NO_SHARD]
        choice = (
            {"type": "integer", "enum": ids}
            if all(isinstance(shard_id, int) for shard_id in ids)
            else {"type": "string", "enum": [str(shard_id) for shard_id in ids]}
        )
        said = await self.model.structured(
            Request(
                messages=({"role": "user", "content": prompt},), temperature=temperature, seed=seed
            ),
            object_of(response={"type": "string"}, shard_id=choice),
            _ANY_ID,
        )
        return message_revealing(
            said["response"], said["shard_id"], hidden, "simulator", self.model.name
        )
