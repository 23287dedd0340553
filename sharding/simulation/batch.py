"""Many conversations at once, of which only the missing ones are run."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import NamedTuple

from sharding.conversation import Condition, Conversation, Purpose
from sharding.instruction import Instruction
from sharding.llm.model import Call, FatalModelError
from sharding.simulation.cast import Stage
from sharding.simulation.loop import barrier, begin, converse, prompt_was_cut
from sharding.tasks import get_task
from sharding.value import LicError


class Slot(NamedTuple):
    """The place of one conversation in an experiment."""

    instruction: Instruction
    condition: Condition
    run: int


@dataclass
class Plan:
    slots: list[Slot] = field(default_factory=list)
    """What the study lacks, first runs first, so that a batch cut short is still balanced."""
    done: int = 0
    barred: list[str] = field(default_factory=list)
    """Why some instructions cannot be run."""
    purpose: Purpose = "run"


def plan(
    stage: Stage,
    instructions: Sequence[Instruction],
    conditions: Sequence[Condition],
    runs: int,
    purpose: Purpose = "run",
) -> Plan:
    made = Plan(purpose=purpose)
    for instruction in instructions:
        task = get_task(instruction.task)
        if reason := barrier(instruction) or task.obstacle(instruction, stage.scoring):
            made.barred.append(f"{instruction.task_id} is not run: {reason}.")
            continue
        for condition in dict.fromkeys(conditions):
            stored = stage.recorder.runs(instruction, condition, purpose)
            finished = {run for run, (_, state) in stored.items() if state == "finished"}
            missing = [run for run in range(runs) if run not in finished]
            made.slots += [Slot(instruction, condition, run) for run in missing]
            made.done += runs - len(missing)
    made.slots.sort(key=lambda slot: slot.run)
    return made


class Batch:
    """Runs a plan, storing each turn as it ends. Its attributes are its progress."""

    def __init__(
        self,
        stage: Stage,
        plan: Plan,
        author: str,
        concurrency: int,
        on_change: Callable[[], None] = lambda: None,
    ) -> None:
        self.plan = plan
        self.finished = 0
        self.elsewhere = 0
        """Slots that another process took."""
        self.failures: list[str] = []
        self.notes: Counter[str] = Counter()
        """Things that could make a score misleading, with how many conversations had each."""
        self.halted = ""
        """Why the batch stopped before its end."""
        self.calls = 0
        self.cost = 0.0
        self.unknown_calls = 0
        self._stage = stage
        self._author = author
        self._concurrency = concurrency
        self._on_change = on_change
        self._workers: list[asyncio.Task[None]] = []

    @property
    def settled(self) -> int:
        return self.finished + len(self.failures) + self.elsewhere

    async def run(self) -> None:
        slots = iter(self.plan.slots)
        async with asyncio.TaskGroup() as group:
            count = min(self._concurrency, len(self.plan.slots))
            self._workers = [group.create_task(self._work(slots)) for _ in range(count)]

    def halt(self, reason: str) -> None:
        """Stop at once. Every ended turn is stored, so the same plan goes on from there."""
        if not self.halted:
            self.halted = reason
            for worker in self._workers:
                worker.cancel()

    def admit(self) -> None:
        pass

    def record(self, call: Call) -> None:
        self.calls += 1
        self.cost += call.cost or 0
        self.unknown_calls += call.cost is None and call.error is None

    async def _work(self, slots: Iterator[Slot]) -> None:
        for slot in slots:
            try:
                await self._fill(slot)
            except LicError as error:
                self.halt(str(error))
            self._on_change()
            if self.halted:
                return

    async def _fill(self, slot: Slot) -> None:
        instruction, condition, run = slot
        recorder, purpose = self._stage.recorder, self.plan.purpose
        prompts = self._stage.scoring.prompts
        fresh = begin(
            instruction, condition, prompts, purpose=purpose, run=run, author=self._author
        )
        release = recorder.claim(fresh)
        if release is None:
            self.elsewhere += 1
            return
        try:
            # Another process may have begun or finished it since the plan was made.
            stored = recorder.runs(instruction, condition, purpose).get(run)
            if stored and stored[1] == "finished":
                self.elsewhere += 1
            else:
                await self._converse(recorder.load(stored[0]) if stored else fresh, instruction)
        finally:
            release()

    async def _converse(self, conversation: Conversation, instruction: Instruction) -> None:
        cast, recorder = self._stage.cast(conversation.condition, self), self._stage.recorder
        error = None
        try:
            async with aclosing(converse(conversation, instruction, cast)) as events:
                async for event in events:
                    conversation, error = event.conversation, event.error
                    if event.kind == "judged":
                        await cast.ledger.save(recorder, conversation)
                        self._on_change()
        finally:
            # Also on Ctrl-C: a reply that was paid for is kept, even if it is not judged yet.
            if conversation.state == "open":
                conversation = conversation.but(state="stopped", ending="stopped")
            await asyncio.shield(cast.ledger.save(recorder, conversation))
        if isinstance(error, FatalModelError):
            raise error
        if error:
            self.failures.append(f"{conversation.task_id}, run {conversation.run + 1}: {error}")
            return
        self.finished += 1
        if any(prompt_was_cut(conversation, turn.number) for turn in conversation.turns):
            self.notes["the prompt stopped growing, so the server may be cutting it"] += 1
