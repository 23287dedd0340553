"""The keys that make new shards: a proposal, a critique with its repair, gradual variants."""

from functools import partial

from textual import work
from textual.content import Content

from screens.bench import Bench
from screens.curate.frame import Frame
from screens.curate.keys import key
from screens.dialogs import Confirm
from screens.page import reporting, tell
from screens.text import literal
from sharding.curation.critique import Critique, can_critique
from sharding.curation.edit import numbered
from sharding.instruction import Instruction
from sharding.value import LicError

_CRITIQUE = "critique_and_repair"


class Proposing(Frame):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._asked: dict[str, str] = {}
        """What the proposer is doing, by instruction."""
        self._failures: dict[str, str] = {}

    def applicable(self, parameters: tuple[object, ...]) -> dict[str, bool]:
        held = self.desk.instruction
        free = held and held.id not in self._asked and not self.bench.proposing(held.id)
        return super().applicable(parameters) | {
            "propose": bool(held and free and held.original),
            "critique": bool(held and free and can_critique(held)),
            "variants": len(self.desk.shards) > 2,
        }

    def news(self) -> list[Content]:
        news, held = super().news(), self.desk.held
        if held.id in self._asked:
            doing = f"… {self.bench.model_for('proposer')} is {self._asked[held.id]}."
            news.append(literal(f"{doing} You can work on.", "$text-accent"))
        elif held.id in self._failures:
            news.append(literal(self._failures[held.id], "$text-error"))
        elif self.desk.recall(f"critique/{held.id}"):
            news.append(
                literal(f"A critique is waiting; {key(_CRITIQUE)} shows it.", "$text-accent")
            )
        return news

    def action_propose(self) -> None:
        self._ask("proposing")
        self._propose(self.desk.held)

    def action_critique(self) -> None:
        with reporting(self):
            if kept := self.desk.recall(f"critique/{self.desk.held.id}"):
                seen = self.bench.study.instructions.get(self.desk.held.id, kept["revision_id"])
                self._offer(seen, Critique.model_validate(kept["critique"]))
            else:
                self._ask("writing a critique")
                self._critique(self.desk.held)

    @work(group="variants", exclusive=True)
    async def action_variants(self) -> None:
        held = self.desk.held
        question = (
            f"Add variants of {held.task_id} with fewer shards, from 2 up, made by merging its "
            f"{len(held.shards)}? Each is an instruction of its own, to review and run."
        )
        if await self.app.push_screen_wait(Confirm("Gradual sharding", question, "Add")):
            with reporting(self):
                names = [variant.task_id for variant in self.bench.curation.add_variants(held)]
                tell(self, f"In the queue: {', '.join(names)}." if names else "Nothing to add.")
                self.catch_up()

    def _ask(self, doing: str) -> None:
        self._asked[self.desk.held.id] = doing
        self._failures.pop(self.desk.held.id, None)
        self._show()

    @work(group="propose")
    async def _propose(self, instruction: Instruction) -> None:
        try:
            if await self.may_call(["proposer"]):
                await self.bench.propose(instruction)
        except LicError as error:
            self._failed(instruction, "proposal", "propose", error)
        del self._asked[instruction.id]
        self.catch_up()

    @work(group="critique")
    async def _critique(self, seen: Instruction) -> None:
        # The critique must name shards by the numbers that are on screen.
        shown = seen.but(revision=seen.revision.but(shards=numbered(seen.shards)))
        try:
            if await self.may_call(["proposer"]):
                critique = await self.bench.curation.critique(shown)
                kept = {"revision_id": seen.revision.id, "critique": critique.model_dump()}
                self.desk.keep(f"critique/{seen.id}", kept)
                if self._watching(seen) and self.desk.held.revision.id == seen.revision.id:
                    self._offer(seen, critique)
                else:
                    way = f"{key(_CRITIQUE)} shows it there"
                    tell(self, f"The critique of {seen.task_id} is ready; {way}.")
        except LicError as error:
            self._failed(seen, "critique", _CRITIQUE, error)
        del self._asked[seen.id]
        self.catch_up()

    def _watching(self, instruction: Instruction) -> bool:
        typing = self.editor.typing or self.queue.search.has_focus
        return self.is_active and self.desk.held.id == instruction.id and not typing

    def _failed(self, instruction: Instruction, what: str, action: str, error: LicError) -> None:
        self._failures[instruction.id] = f"No {what}; {key(action)} tries again. {error}"
        if not self._watching(instruction):
            tell(self, f"No {what} for {instruction.task_id}. {error}", error=True)

    def _offer(self, seen: Instruction, critique: Critique) -> None:
        from screens.curate.repair import RepairDialog

        stale = self.bench.study.instructions.get(seen.id).revision.content != seen.revision.content
        dialog = RepairDialog(seen, critique, stale)
        self.app.push_screen(dialog, partial(self._answered, seen, critique))

    def _answered(self, seen: Instruction, critique: Critique, take: bool | None) -> None:
        if take is not None:
            with self._saving():
                if take:
                    self.desk.repair(seen, critique.shards)
                self.desk.keep(f"critique/{seen.id}", None)
