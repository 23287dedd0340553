"""The findings on the shards as they are on screen, half-typed text included."""

from collections.abc import Sequence

from screens.curate.desk import Typing
from sharding.curation import edit
from sharding.curation.align import aligned
from sharding.curation.checks import Finding, check
from sharding.curation.edit import numbered
from sharding.curation.fixes import Fix, evident_fix, position
from sharding.instruction import Instruction, Shard
from sharding.value import Span


class Evidence:
    def __init__(self) -> None:
        self.shards: Sequence[Shard] = ()
        self.findings: list[Finding] = []
        self.fixes: dict[Finding, Fix] = {}
        self.chosen: Finding | None = None
        self._examined: tuple[str, edit.Shards] | None = None

    def examine(
        self, instruction: Instruction, placed: Sequence[Shard], typing: Typing | None
    ) -> None:
        """`placed` are the saved shards with their guessed spans."""
        typed = _as_typed(instruction.shards, typing)
        shards = typed or numbered(instruction.shards)
        if self._examined != (instruction.revision.id, shards):
            self._examined, self.chosen = (instruction.revision.id, shards), None
            self.shards = aligned(instruction.original, typed) if typed else numbered(placed)
            self.findings = check(instruction, shards)
            fixes = {f: evident_fix(f, shards, instruction.original) for f in self.findings}
            self.fixes = {finding: fix for finding, fix in fixes.items() if fix}

    @property
    def in_turn(self) -> list[Finding]:
        return sorted(self.findings, key=lambda finding: finding.severity != "warning")

    @property
    def marked(self) -> tuple[int, Span] | None:
        """The position of the chosen finding's shard, and its words there."""
        at = self.position(self.chosen) if self.chosen else None
        span = self.chosen.shard_span if self.chosen else None
        return (at, span) if at is not None and span else None

    @property
    def fix(self) -> Fix | None:
        """That of the chosen finding, or with none chosen, of the first warning that has one."""
        if self.chosen:
            return self.fixes.get(self.chosen)
        return next((fix for f, fix in self.fixes.items() if f.severity == "warning"), None)

    def position(self, finding: Finding) -> int | None:
        return position(self.shards, finding.shard_id)

    def following(self, steps: int) -> Finding:
        order = self.in_turn
        if self.chosen is None:
            return order[0 if steps > 0 else -1]
        return order[(order.index(self.chosen) + steps) % len(order)]


def _as_typed(shards: Sequence[Shard], typing: Typing | None) -> edit.Shards | None:
    if typing is None or typing.purpose in ("accepted", "rejected") or not typing.text.strip():
        return None
    return (edit.add if typing.purpose == "add" else edit.edit)(shards, typing.at, typing.text)
