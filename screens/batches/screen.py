"""Batches: how far each has come, what it has spent, and its running and failed conversations."""

from typing import NamedTuple

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from screens.batches.launcher import Launcher
from screens.bench import Bench
from screens.keymap import key_of
from screens.page import Go, OpenConversation, Page, reporting
from screens.text import literal, one_line
from sharding.conversation import Conversation
from sharding.simulation.batch import Batch

_BAR = 24
_MOST_FAILURES = 200
_EMPTY = "No batch has been started since the app opened. Press {key} to set one up."


class _Row(NamedTuple):
    line: Content
    cause: str
    stored: bool
    """Whether there is a turn to open."""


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
        scrollbar-size-vertical: 1; border-subtitle-color: $text-muted;
        & > .option-list--option-highlighted, &:focus > .option-list--option-highlighted {
            color: $foreground; background: $primary 25%; text-style: bold;
        }
    }
    BatchesScreen #cause { padding: 0 2; max-height: 5; display: none; }
    """
    AUTO_FOCUS = "OptionList"
    BINDINGS = [
        Binding("n", "launch", "New batch", id="batches.new", tooltip="Shows the cost first"),
        Binding("s", "stop", "Stop", id="batches.stop", tooltip="Every ended turn is kept"),
        Binding("o", "open", "Open", id="batches.open", tooltip="The conversation, in Converse"),
    ]

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._rows: dict[str, _Row] = {}
        self._current: str | None = None

    def body(self) -> ComposeResult:
        with VerticalScroll(id="batches") as box:
            box.border_title = "Batches"
            yield Static(
                literal(_EMPTY.format(key=key_of(self, "batches.new", "n"))), id="progress"
            )
        conversations = OptionList()
        conversations.border_title = "Running and failed conversations"
        yield conversations
        yield Static(id="cause")

    def on_mount(self) -> None:
        self.set_interval(0.5, self._draw)
        if not self.bench.batches.started:
            self.action_launch()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "stop":
            return any(batch.running for batch in self.bench.batches.started)
        return action != "open" or self._may_open(self._current)

    @work(group="launch", exclusive=True)
    async def action_launch(self) -> None:
        if chosen := await self.app.push_screen_wait(Launcher(self.bench)):
            todo, experiment, models = chosen
            with reporting(self):
                if await self.may_call([], models):
                    self.bench.batches.start(todo, experiment)
                    self._draw()

    def action_stop(self) -> None:
        for batch in self.bench.batches.started:
            if batch.running:
                batch.halt("Stopped. Start the same batch to go on.")

    def action_open(self) -> None:
        self.query_one(OptionList).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self._may_open(event.option.id):
            self.post_message(Go("converse", OpenConversation(str(event.option.id))))

    def on_option_list_option_highlighted(self) -> None:
        self._mark()

    def on_screen_resume(self) -> None:
        self._draw()

    def _may_open(self, key: str | None) -> bool:
        return key in self._rows and self._rows[key].stored

    def _draw(self) -> None:
        batches = self.bench.batches.started[::-1]
        if not (self.is_current and batches):
            return
        blocks = [_summary(batch) for batch in batches]
        if not any(batch.running for batch in batches) and any(b.settled for b in batches):
            results, new = key_of(self, "app.results", "F5"), key_of(self, "batches.new", "n")
            onward = f"{results} shows the results, and {new} sets up another batch."
            blocks.insert(1, literal(onward, "$foreground-muted"))
        self.query_one("#progress", Static).update(Content("\n\n").join(blocks))
        rows = {held.id: _row(held) for batch in batches for held in batch.active.values()}
        for held, cause in (failure for b in batches for failure in b.failures[:_MOST_FAILURES]):
            rows.setdefault(held.id, _row(held, cause))
        self.query_one(OptionList).border_subtitle = "" if rows else "none now"
        if list(rows.items()) != list(self._rows.items()):
            self._list(rows)
        self.refresh_bindings()

    def _list(self, rows: dict[str, _Row]) -> None:
        """The cursor stays on its conversation while others come and go."""
        listed = self.query_one(OptionList)
        at = listed.highlighted or 0
        current = listed.highlighted_option.id if listed.highlighted_option else None
        self._rows = rows
        listed.set_options(Option(Content("  ") + row.line, id=key) for key, row in rows.items())
        listed.highlighted = list(rows).index(current) if current in rows else at
        self._mark()

    def _mark(self) -> None:
        """Point at the highlighted row, and spell out the cause that its line cuts short."""
        listed, cause = self.query_one(OptionList), self.query_one("#cause", Static)
        current = listed.highlighted_option.id if listed.highlighted_option else None
        for key, mark in ((self._current, "  "), (current, "▸ ")):
            if key in self._rows:
                listed.replace_option_prompt(key, Content(mark) + self._rows[key].line)
        self._current = current
        why = self._rows[current].cause if current else ""
        cause.update(literal(f"✗ {why}", "$text-error"))
        cause.display = bool(why)
        self.refresh_bindings()


def _summary(batch: Batch) -> Content:
    filled = _BAR * batch.settled // max(1, len(batch.plan.slots))
    going, over = ("halting", "halted") if batch.halted else ("running", "done")
    state = going if batch.running else over
    bar = Content.assemble(
        ("█" * filled, "$text-primary"), ("░" * (_BAR - filled), "$foreground-muted")
    )
    lines = [
        Content.assemble(
            bar, " ", (f"{state} · ", "bold"), one_line(batch.title.removeprefix("run "))
        ),
        literal(batch.progress()),
        *(literal(f"! {n:,} {note}", "$text-warning") for note, n in batch.notes.items()),
    ]
    return Content("\n").join(
        lines + [literal(f"■ {batch.halted}", "$text-error")] * bool(batch.halted)
    )


def _row(held: Conversation, cause: str = "") -> _Row:
    state, style = (
        ("✗ failed", "$text-error") if cause else (f"● turn {len(held.turns)}", "$text-accent")
    )
    what = (
        f"{held.task_id} · {held.condition.mode} · {held.condition.assistant} · run {held.run + 1}"
    )
    line = Content.assemble(
        (f"{state:10}", style), one_line(what), "  ", one_line(cause, "$foreground-muted", 400)
    )
    return _Row(line, cause, bool(held.turns))
