"""The words that say where a conversation stands."""

from collections.abc import Sequence

from textual.content import Content

from screens.text import literal, money, one_line
from screens.widgets.transcript_text import score_text
from sharding.conversation import STARTER_AUTHOR, Conversation
from sharding.instruction import Instruction
from sharding.labels import Label, outcome
from sharding.simulation.live import Live
from sharding.tasks import get_task
from storage.calls import Spend

_PHASES = {
    "person": "Your turn",
    "paused": "Paused",
    "user": "The simulator is writing…",
    "assistant": "The assistant is replying…",
    "judge": "Labelling the reply…",
}


def title(conversation: Conversation) -> Content:
    condition = conversation.condition
    model = condition.assistant
    if conversation.author == STARTER_AUTHOR:
        model = "recorded from the local model"
    return one_line(f"{conversation.task_id} · {condition.mode} · {model}")


def status(
    conversation: Conversation,
    instruction: Instruction | None,
    labels: Sequence[Label],
    live: Live | None,
) -> Content:
    if live and live.running:
        doing = _PHASES[live.phase]
        if live.queued:
            doing += " Your message goes next."
        elif live.paused and not live.playing and live.phase != "paused":
            doing += " Then it pauses."
        return Content.assemble(("● ", "$text-accent"), (doing, "$text-muted"))
    if conversation.state == "finished":
        return _result(conversation, instruction, labels)
    if (live and live.error) or conversation.state == "failed":
        cause = live.error if live and live.error else conversation.ending
        heading = ("! Failed, so not scored. Retry goes on from here.\n", "bold $text-error")
        return Content.assemble(heading, literal(cause))
    how = "Stopped" if conversation.state == "stopped" else "Interrupted"
    return literal(f"■ {how}, so not scored. Resume goes on from here.", "$text-warning")


def spent(spend: Spend) -> Content:
    cost = money(spend.cost, spend.unknown_calls)
    return literal(f"{spend.tokens:,} tokens · {cost}" if spend.calls else "")


def _result(
    conversation: Conversation, instruction: Instruction | None, labels: Sequence[Label]
) -> Content:
    result = outcome(conversation, labels)
    score = score_text(result.best) if result.attempts else literal("✗ no attempt", "$text-error")
    if result.unknown:
        score = literal("? unknown: the answer that ended it was overturned", "$text-warning")
    parts = [literal(f"Ended: {conversation.ending}" if conversation.ending else "Ended"), score]
    if result.disputed:
        parts.append(literal("≠ disputed", "$text-warning"))
    if instruction and (reference := get_task(instruction.task).reference(instruction)):
        parts.append(Content.assemble("reference ", one_line(reference, "bold")))
    return Content(" · ").join(parts)
