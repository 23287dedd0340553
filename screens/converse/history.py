"""The list of past conversations, newest first."""

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input

from screens.bench import Bench
from screens.page import reporting
from screens.text import literal, one_line
from screens.widgets.paged_list import PagedList
from sharding.conversation import STARTER_AUTHOR
from storage.conversations import ConversationEntry, ConversationFilter


class History(Vertical):
    """It shows no score: that would count as seeing the machine's labels before a blind audit."""

    def __init__(self, bench: Bench) -> None:
        super().__init__()
        self._bench = bench
        self.search = Input(placeholder="/ search ids and text", compact=True)
        self.entries = PagedList(self._fetch, self._draw, newest_first=True, row_height=2)
        self.border_title = "Conversations"

    def compose(self) -> ComposeResult:
        yield self.search
        yield self.entries

    def reload(self, *, newest: bool = False) -> None:
        self.entries.empty = "Nothing matches." if self.search.value else "None yet."
        if newest:
            self.entries.current = None
        self.entries.reload()

    def on_input_changed(self) -> None:
        self.reload(newest=True)

    def on_input_submitted(self) -> None:
        self.screen.set_focus(self.entries)

    def _fetch(
        self, *, limit: int, after: int | None = None, before: int | None = None
    ) -> list[ConversationEntry]:
        where = ConversationFilter(text=self.search.value.strip())
        with reporting(self):
            return self._bench.study.conversations.page(
                where, after=after, before=before, limit=limit, newest_first=before is not None
            )
        return []

    def _draw(self, entry: ConversationEntry, width: int) -> Content:
        live = self._bench.live(entry.id)
        state: str = "interrupted" if entry.state == "open" else entry.state
        state = "live" if live and live.running else state
        turns = f"{entry.turn_count} turn{'s' * (entry.turn_count != 1)}"
        note = literal(turns, "$text-muted")
        if state != "finished":
            note = literal(state, "$text-error" if state == "failed" else "$text-warning")
        name = one_line(f"{'≠ ' if entry.disputed else '✎ ' * entry.labelled}{entry.task_id}")
        name = name.truncate(max(1, width - note.cell_length - 1), ellipsis=True, pad=True)
        how = entry.purpose if entry.purpose in ("play", "watch") else entry.mode
        recorded = entry.starter and entry.author == STARTER_AUTHOR
        detail = "recorded from the local model" if recorded else f"{how} · {entry.assistant}"
        return Content.assemble(name, " ", note, "\n", one_line(detail, "$text-muted"))
