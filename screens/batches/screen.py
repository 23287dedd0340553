"""Batches: how far each has come, what it has spent, and its running and failed conversations."""

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from screens.batches.launcher import Launcher
from screens.page import Go, OpenConversation, Page, reporting
from screens.text import literal, one_line
from sharding.conversation import Conversation
from sharding.simulation.batch import Batch

_BAR = 24
_MOST_FAILURES = 200
_EMPTY = "No batch has been started since the app opened. Press n to set one up."


class BatchesScreen(Page):
    PAGE = "batches"
    GUIDE = (
        "A batch holds many conversations at once, and goes on while you work on other screens. "
        "Each turn is stored as it ends. Starting the same batch again runs only what is missing."
    )
    DEFAULT_CSS = """
    BatchesScreen #batches, BatchesScreen OptionList {
        border: round $foreground 30%; padding: 0 1; background: $background;
        border-title-color: $text; border-title-style: bold;
        &:focus { border: heavy $primary; }
    }
    BatchesScreen #batches { height: auto; max-height: 50%; }
    BatchesScreen OptionList {
        height: 1fr; max-height: 100%; text-wrap: nowrap; text-overflow: ellipsis;
    }
    """
    AUTO_FOCUS = "OptionList"
    BINDINGS = [
        Binding("n", "launch", "New batch", id="batches.new", tooltip="Shows the cost first"),
        Binding("s", "stop", "Stop", id="batches.stop", tooltip="Every ended turn is kept"),
        Binding("o", "open", "Open", id="batches.open", tooltip="The conversation, in Converse"),
    ]

    def body(self) -> ComposeResult:
        with VerticalScroll(id="batches") as box:
            box.border_title = "Batches"
            yield Static(_EMPTY, id="progress")
        conversations = OptionList()
        conversations.border_title = "Running and failed conversations"
        yield conversations

    def on_mount(self) -> None:
        self._rows: dict[str, Content] = {}
        self.set_interval(0.5, self._draw)
        if not self.bench.batches.started:
            self.action_launch()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "stop":
            return any(batch.running for batch in self.bench.batches.started)
        return action != "open" or bool(self.query(OptionList).first().option_count)

    @work(group="launch", exclusive=True)
    async def action_launch(self) -> None:
        if chosen := await self.app.push_screen_wait(Launcher(self.bench)):
            todo, experiment, models = chosen
            with reporting(self):
                if await self.may_call([], models):
                    self.bench.batches.start(todo, experiment)

    def action_stop(self) -> None:
        for batch in self.bench.batches.started:
            if batch.running:
                batch.halt("Stopped. Start the same batch to go on.")

    def action_open(self) -> None:
        self.query_one(OptionList).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.post_message(Go("converse", OpenConversation(str(event.option.id))))

    def _draw(self) -> None:
        batches = self.bench.batches.started[::-1]
        if not (self.is_current and batches):
            return
        self.query_one("#progress", Static).update(Content("\n\n").join(map(_summary, batches)))
        rows = {
            held.id: _row("●", held, f"turn {len(held.turns)}", "$text-accent")
            for batch in batches
            for held in batch.active.values()
        }
        for held, cause in (failure for b in batches for failure in b.failures[:_MOST_FAILURES]):
            if held.turns:
                rows.setdefault(held.id, _row("✗", held, cause, "$text-error"))
        if list(rows.items()) != list(self._rows.items()):
            self._list(rows)
        self.refresh_bindings()

    def _list(self, rows: dict[str, Content]) -> None:
        """The cursor stays on its conversation while others come and go."""
        listed = self.query_one(OptionList)
        at = listed.highlighted or 0
        current = listed.highlighted_option.id if listed.highlighted_option else None
        self._rows = rows
        listed.set_options(Option(row, id=key) for key, row in rows.items())
        listed.highlighted = list(rows).index(current) if current in rows else at


def _summary(batch: Batch) -> Content:
    filled = _BAR * batch.settled // max(1, len(batch.plan.slots))
    state = "running" if batch.running else "halted" if batch.halted else "done"
    bar = Content.assemble(
        ("█" * filled, "$text-primary"), ("░" * (_BAR - filled), "$foreground-muted")
    )
    lines = [
        Content.assemble(bar, " ", (f"{state} · ", "bold"), one_line(batch.title)),
        literal(batch.progress()),
        *(literal(f"! {n:,} {note}", "$text-warning") for note, n in batch.notes.items()),
    ]
    return Content("\n").join(lines + [literal(batch.halted, "$text-error")] * bool(batch.halted))


def _row(mark: str, held: Conversation, state: str, style: str) -> Content:
    what = (
        f" {held.task_id} · {held.condition.mode} · {held.condition.assistant} · run {held.run + 1}"
    )
    return Content.assemble((mark, style), literal(what), "  ", one_line(state, style, 400))
