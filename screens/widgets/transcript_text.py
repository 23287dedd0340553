"""What a transcript says about a turn, and what it may not say."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textual.content import Content

from screens.text import literal, one_line
from sharding.answers import FINE, latest
from sharding.conversation import Conversation, Evaluation, Turn
from sharding.labels import UNSURE, WHOLE, Kind, Label, about, standing
from sharding.simulation.loop import prompt_was_cut

ANSWER_STYLE = "bold underline $text-accent on $accent 20%"
_MUTED = "$text-muted"
QUESTION_NAMES: dict[Kind, str] = {
    "one_shard": "one shard",
    "fitted": "fitted",
    "distorted": "distorted",
    "label": "label",
    "extraction": "answer",
    "score": "score",
    "valid": "valid",
}
_FINISHES = {
    "truncated": "cut off at the token cap",
    "refused": "refused by the model",
    "filtered": "withheld by the provider's filter",
    "overflow": "the conversation does not fit the model's context",
}


@dataclass(frozen=True)
class Shown:
    """What may be drawn. Whatever is withheld never reaches a widget."""

    machine: bool = True
    """The machine's labels and extractions."""
    scores: bool = True
    models: bool = True
    """The names of models."""
    only_author: str | None = None
    """If set, other people's labels are withheld."""

    @classmethod
    def blind(cls, annotator: str) -> "Shown":
        return cls(machine=False, scores=False, models=False, only_author=annotator)

    def turn(self, turn: Turn) -> Turn:
        return turn if self.machine else turn.but(label=None, extraction=None, evaluation=None)

    def labels(self, labels: Sequence[Label]) -> list[Label]:
        return [
            label
            for label in labels
            if (
                self.machine
                if label.role == "machine"
                else self.only_author in (None, label.author)
            )
        ]


EVERYTHING = Shown()


class TurnText(NamedTuple):
    writer: Content
    message: Content
    assistant: Content
    reply: Content
    verdict: Content


def turn_text(
    conversation: Conversation, turn: Turn, labels: Sequence[Label], shown: Shown
) -> TurnText:
    turn, labels = shown.turn(turn), shown.labels(labels)
    in_force, disputed = standing(turn, labels)
    span = in_force.extraction.span if in_force.extraction else None
    marks = [(span, ANSWER_STYLE)] if span else []
    reply = literal(turn.reply.text, marks=marks) if turn.reply else Content()
    if turn.reply and not turn.reply.text.strip():
        reply = literal("(empty reply)", f"italic {_MUTED}")

    lines = [literal(f"! {note}", "$text-warning") for note in _warnings(conversation, turn)]
    if judged := judgement(in_force, shown):
        lines.append(Content.assemble(("◆ ", "$text-primary"), judged))
    if shown.scores and in_force.evaluation and in_force.evaluation.detail:
        lines.append(literal(f"  {in_force.evaluation.detail}", _MUTED))
    kinds: list[Kind] = ["label", "extraction", "score"]
    if corrections := _answers(labels, turn.number, kinds if shown.scores else kinds[:2]):
        lines += corrections
        if machine := judgement(turn, shown):
            lines.append(literal(f"◇ machine: {machine.plain}", _MUTED))
    if disputed:
        lines.append(literal("≠ disputed: annotators differ", "bold $text-warning"))
    lines += _answers(labels, turn.number, ["note"])
    if turn.number == len(conversation.turns):
        lines += _answers(labels, WHOLE, ["valid", "note"])

    model = f" {conversation.condition.assistant}" if shown.models else ""
    assistant = Content.assemble(("assistant", "bold $text-secondary"), literal(model, _MUTED))
    message = Content("\n").join([literal(turn.user.text), *_answers(labels, turn.number, FINE)])
    return TurnText(_writer(turn, shown), message, assistant, reply, Content("\n").join(lines))


def score_text(score: float | None) -> Content:
    if score is None:
        return literal("? not scored", "$text-warning")
    if score >= 1:
        return literal("✓ correct", "bold $text-success")
    return literal("✗ wrong" if score <= 0 else f"◐ {100 * score:.1f} of 100", "$text-error")


def label_name(label: str) -> str:
    return label.replace("_", " ")


def _writer(turn: Turn, shown: Shown) -> Content:
    user = turn.user
    name = {"person": user.author or "person", "simulator": "simulator"}.get(user.by, "user")
    shard = "no shard" if user.shard_id is None else f"shard {user.shard_id}"
    if user.claimed_id is not None:
        shard += f" (claimed {user.claimed_id})"
    return Content.assemble(
        (f"{turn.number} ", _MUTED),
        one_line(name, "bold $text-primary"),
        literal(f" · {shard}", _MUTED),
    )


def _warnings(conversation: Conversation, turn: Turn) -> list[str]:
    notes = [_FINISHES[turn.reply.finish]] if turn.reply and turn.reply.finish != "stop" else []
    if prompt_was_cut(conversation, turn.number):
        notes.append("the prompt did not grow: the server may have cut earlier turns")
    return notes


def judgement(turn: Turn, shown: Shown) -> Content:
    parts = [one_line(label_name(turn.label), "bold")] if turn.label else []
    if turn.extraction:
        failed = literal("no answer found", "$text-warning")
        parts.append(failed if turn.extraction.failed else _quoted(turn.extraction.text))
    if turn.attempted and shown.scores and turn.extraction:
        parts.append(score_text((turn.evaluation or Evaluation(score=None)).score))
    return Content(" · ").join(parts)


def _quoted(answer: str) -> Content:
    return Content.assemble('"', one_line(answer, limit=40), '…"' if len(answer) > 40 else '"')


def _answers(labels: Sequence[Label], turn: int, kinds: Iterable[Kind]) -> list[Content]:
    """A line for each person, with their present answers."""
    said: dict[str, list[str]] = {}
    for kind in kinds:
        given = [label for label in about(labels, turn, kind) if label.role != "machine"]
        for author, role in dict.fromkeys((label.author, label.role) for label in given):
            if label := latest(given, turn, kind, author, role):
                who = author if role == "annotator" else f"{author} (adjudicator)"
                said.setdefault(who, []).append(answer_text(label))
    return [literal(f"✎ {who}: {' · '.join(what)}", "$text-accent") for who, what in said.items()]


def answer_text(label: Label) -> str:
    if label.kind == "note":
        return f"note: {label.value}"
    if label.value == UNSURE or label.kind in (*FINE, "valid"):
        return f"{QUESTION_NAMES[label.kind]} {label.value}"
    if label.kind == "score" and label.extraction and label.evaluation:
        return f"{_quoted(label.extraction.text).plain} {score_text(label.evaluation.score).plain}"
    if label.extraction:
        return "no answer here" if label.extraction.failed else _quoted(label.extraction.text).plain
    return label_name(label.value or "")
