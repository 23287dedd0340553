"""The keys that verify shards and start bulk jobs, and following those jobs as they run."""

from textual import work
from textual.content import Content

from screens.bench import Bench
from screens.curate.bulk import BulkDialog
from screens.curate.frame import Frame
from screens.curate.keys import key
from screens.curate.verification import VerificationDialog
from screens.page import Go, OpenConversation, reporting, tell
from screens.text import literal
from sharding.simulation.batch import Batch
from sharding.simulation.estimate import Estimate
from sharding.simulation.plan import Plan

_FOLLOW_SECONDS = 0.5


class Verifying(Frame):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._batches: list[Batch] = []
        """Those whose end has not been announced."""
        self._proposals_unannounced = False
        self._progress: list[str] = []

    def on_mount(self) -> None:
        self.set_interval(_FOLLOW_SECONDS, self._follow)

    def applicable(self, parameters: tuple[object, ...]) -> dict[str, bool]:
        return super().applicable(parameters) | {
            "verify": bool(self.desk.shards),
            "verification": self.properties.verified,
            "bulk": self.desk.instruction is not None,
        }

    def news(self) -> list[Content]:
        jobs = [literal(f"… {job} · {key('bulk')} stops", "$text-accent") for job in self._jobs()]
        return super().news() + jobs

    @work(group="verify")
    async def action_verify(self) -> None:
        held = self.desk.held
        with reporting(self):
            plan, estimate = await self.bench.curation.plan_verification([held])
            if any(s.instruction.id == held.id for b in self._batches for s in b.plan.slots):
                tell(self, f"{held.task_id} is being verified already.")
            elif plan.barred:
                tell(self, plan.barred[0], error=True)
            else:
                await self._verify(plan, estimate)

    def action_verification(self) -> None:
        with reporting(self):
            if found := self.bench.study.verifications.of(self.desk.held):
                dialog = VerificationDialog(self.bench, self.desk.held, found)
                self.app.push_screen(dialog, self._open_conversation)

    @work(group="bulk")
    async def action_bulk(self) -> None:
        where = self.queue.where
        dialog = BulkDialog(self.bench, where, self._jobs())
        choice = await self.app.push_screen_wait(dialog)
        with reporting(self):
            if choice == "propose" and await self.may_call(["proposer"]):
                self.bench.curation.propose_all(where)
                self._proposals_unannounced = True
            elif choice == "verify" and dialog.planned:
                await self._verify(*dialog.planned)
            elif choice == "stop":
                if proposals := self.bench.curation.proposals:
                    proposals.stop()
                for batch in self._batches:
                    batch.halt("Stopped. Verifying again goes on from here.")

    async def _verify(self, plan: Plan, estimate: Estimate) -> None:
        if await self.may_call([], list(estimate.calls)):
            self._batches.append(self.bench.curation.verify(plan))
            self._show()

    def _open_conversation(self, conversation_id: str | None) -> None:
        if conversation_id:
            self.post_message(Go("converse", OpenConversation(conversation_id)))

    def _jobs(self) -> list[str]:
        jobs = [f"Verifying: {batch.progress()}" for batch in self._batches]
        if (proposals := self.bench.curation.proposals) and self._proposals_unannounced:
            jobs.append(f"Proposing: {proposals.progress()}")
        return jobs

    def _follow(self) -> None:
        before = self._jobs()
        self._announce_ends()
        if before == self._jobs() == self._progress or not self.is_active:
            return
        self._progress, held = self._jobs(), self.desk.held
        with reporting(self):
            # A whole redraw would scroll the panels back under somebody who is reading.
            if self.bench.study.instructions.get(held.id).revision.id != held.revision.id:
                self.catch_up()
            self.queue.reload(held.id)
            self.properties.show_verification(self.bench.study.verifications.of(self.desk.held))
            self._show_news()
            self.refresh_bindings()

    def _announce_ends(self) -> None:
        for batch in [batch for batch in self._batches if not batch.running]:
            self._batches.remove(batch)
            lines = [batch.halted or "Verification ended.", batch.progress()]
            tell(self, "\n".join(lines + batch.failure_lines()[:2]), error=bool(batch.failures))
        proposals = self.bench.curation.proposals
        if proposals and self._proposals_unannounced and not proposals.running:
            self._proposals_unannounced = False
            lines = [proposals.halted or "Proposing ended.", proposals.progress()]
            tell(self, "\n".join(lines + proposals.failures[:2]), error=bool(proposals.failures))
