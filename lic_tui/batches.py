"""Planning experiments against the study, and running them as the workbench's jobs."""

import asyncio
from typing import TYPE_CHECKING

from sharding.simulation.batch import Batch
from sharding.simulation.estimate import Estimate, estimate
from sharding.simulation.modes import MODES
from sharding.simulation.plan import Experiment, Plan, plan
from sharding.value import LicError
from storage.instructions import InstructionFilter

if TYPE_CHECKING:
    from lic_tui.workbench import Workbench


class Batches:
    def __init__(self, bench: "Workbench") -> None:
        self._bench = bench
        self.started: list[Batch] = []

    async def plan(self, experiment: Experiment) -> tuple[Plan, Estimate]:
        """What the study lacks and what it would take. Makes no call."""
        return await asyncio.to_thread(self._plan, experiment)

    def prepare(self, todo: Plan, experiment: Experiment) -> Batch:
        """A batch to await `run` on. Refuses a budget that could not be kept."""
        if experiment.budget is not None and (unpriced := self._estimate(todo).unpriced):
            raise LicError(
                f"A budget needs prices, and none is set for {', '.join(sorted(unpriced))}. "
                "Add them under [prices] in lic.toml, or run with no budget."
            )
        concurrency = experiment.concurrency
        batch = Batch(
            self._bench.stage, todo, self._bench.annotator, concurrency, experiment.budget
        )
        self.started.append(batch)
        return batch

    def start(self, todo: Plan, experiment: Experiment) -> Batch:
        """Run in the background, whichever screen is shown."""
        batch = self.prepare(todo, experiment)
        batch.running = batch.followed = True
        self._bench.jobs.start(self._run(batch))
        return batch

    async def _run(self, batch: Batch) -> None:
        try:
            await batch.run()
        except ExceptionGroup as errors:
            # A task from another package can raise anything, and nobody awaits this job.
            batch.halted = f"It broke down: {errors.exceptions[0]!r}"

    def _plan(self, experiment: Experiment) -> tuple[Plan, Estimate]:
        bench = self._bench
        if unknown := set(experiment.modes) - MODES.keys():
            raise LicError(f"There is no mode {min(unknown)!r}. Choose from {', '.join(MODES)}.")
        # FULL needs no shards, but a source is run only when asked for: there may be thousands.
        statuses = experiment.statuses or ("pending", "accepted", "disputed")
        where = InstructionFilter(experiment.tasks, statuses, starter=experiment.starter)
        entries = bench.study.instructions.page(where, limit=experiment.limit)
        if not entries:
            raise LicError(
                "No sharded instruction matches. Import some, or widen the task and status."
            )
        instructions = [bench.study.instructions.get(entry.id) for entry in entries]
        conditions = [
            bench.condition(assistant, mode, experiment.user, **experiment.settings)
            for assistant in experiment.assistants or [bench.model_for("assistant")]
            for mode in experiment.modes
        ]
        todo = plan(bench.stage, instructions, conditions, experiment.runs)
        return todo, self._estimate(todo)

    def _estimate(self, todo: Plan) -> Estimate:
        bench = self._bench
        usual = bench.study.calls.mean_reply_tokens(
            {slot.condition.assistant for slot in todo.slots}
        )
        return estimate(todo, bench.prompts, bench.models.gateway.price, usual)
