"""The queue of instructions: status marks, progress and search."""

from dataclasses import replace

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input

from screens.bench import Bench
from screens.text import one_line
from screens.widgets.paged_list import PagedList
from sharding.instruction import Status
from storage.instructions import InstructionEntry, InstructionFilter

_OPEN: tuple[Status, ...] = ("pending", "unsharded")
_MARKS: dict[Status, tuple[str, str]] = {
    "unsharded": ("○", "$text-muted"),
    "pending": ("●", "$text-primary"),
    "accepted": ("✓", "$text-success"),
    "rejected": ("✗", "$text-error"),
    "disputed": ("≠", "$text-warning"),
}


class Search(Input):
    BINDINGS = [
        Binding("enter", "submit", "keep"),
        Binding("escape", "screen.end_search", "clear"),
    ]


class Queue(Vertical):
    BORDER_SUBTITLE = "/ find i import"

    def __init__(self, bench: Bench) -> None:
        super().__init__(classes="panel")
        self._bench, self._store = bench, bench.study.instructions
        self.where = InstructionFilter()
        self.search = Search(placeholder="id or text", compact=True)
        self.entries = PagedList(self._fetch, self._draw, empty="Nothing matches.")

    def compose(self) -> ComposeResult:
        self.search.display = False
        yield self.search
        yield self.entries

    def reload(self, instruction_id: str | None = None) -> None:
        entry = self._store.entry(instruction_id) if instruction_id else None
        self.entries.reload(entry.seq if entry else None)
        counts = self._store.counts(self.where)
        done = counts.get("accepted", 0) + counts.get("rejected", 0)
        self.border_title = f"Queue {done}/{sum(counts.values())}"

    def find(self, text: str) -> None:
        self.where = replace(self.where, text=text.strip())

    def next_open(self, instruction_id: str | None = None) -> str | None:
        """The next instruction that awaits work, going round from the end to the start."""
        entry = self._store.entry(instruction_id) if instruction_id else None
        where = replace(self.where, statuses=_OPEN)
        found = self._store.page(where, after=entry.seq if entry else None, limit=1)
        found = found or self._store.page(where, limit=1)
        return next((other.id for other in found if other.id != instruction_id), None)

    def _fetch(self, **page: int) -> list[InstructionEntry]:
        return self._store.page(self.where, **page)

    def _draw(self, entry: InstructionEntry, width: int) -> Content:
        mark = ("…", "$text-accent") if self._bench.proposing(entry.id) else _MARKS[entry.status]
        name = one_line(entry.task_id + " !" * entry.conflict)
        # Ids of one file differ at their ends.
        if name.cell_length > width - 2:
            name = Content("…") + name[max(0, len(name) - width + 3) :]
        return Content.assemble(mark, " ", name)
