"""Curate's panels, and keeping them in step with the desk. Each group of keys builds on this."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.content import Content
from textual.widgets import Button, Static

from screens.bench import Bench
from screens.curate.desk import Desk
from screens.curate.detail import Detail
from screens.curate.editor import Editor
from screens.curate.evidence import Evidence
from screens.curate.keys import key
from screens.curate.original import Original
from screens.curate.properties import Properties
from screens.curate.queue import Queue
from screens.curate.shards import ShardList
from screens.curate.team.keys import TeamPage
from screens.page import reporting, tell
from screens.text import literal
from sharding.instruction import Shard
from sharding.value import LicError


class Frame(TeamPage):
    VERTICAL_BREAKPOINTS = [(0, "-short"), (40, "-tall")]

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.desk = Desk(bench, lambda message: tell(self, message, error=True))
        self.evidence = Evidence()
        self.queue, self.original, self.shards = Queue(bench), Original(), ShardList()
        self.properties, self.detail = Properties(classes="panel"), Detail(classes="panel")
        self.editor = Editor()
        self._save_failure = ""

    def body(self) -> ComposeResult:
        if not self.bench.study.instructions.page(limit=1):
            from screens.curate.welcome import Welcome

            yield Container(Welcome(classes="panel"), id="empty")
        with Horizontal(id="work"):
            yield self.queue
            with Vertical():
                yield self.original
                yield Horizontal(self.shards, self.properties, id="lower")
                yield self.detail
                yield Static(id="status")
                yield self.editor

    def applicable(self, parameters: tuple[object, ...]) -> dict[str, bool]:
        """Which actions apply now. Each group of keys adds its own."""
        return {}

    def news(self) -> list[Content]:
        """Lines on the jobs that concern the instruction in hand. Each group adds its own."""
        return [literal(self._save_failure, "$text-error")] if self._save_failure else []

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        applies = self.applicable(parameters)
        if action in applies:
            return applies[action] and not self.editor.typing
        return super().check_action(action, parameters)

    @on(ShardList.Moved)
    def _shard_moved(self) -> None:
        self.evidence.chosen = None
        self._show()

    def _revise(self, shards: Sequence[Shard], action: str, at: int) -> None:
        with self._saving():
            self.desk.revise(shards, action)
            self.shards.at = at

    @contextmanager
    def _saving(self) -> Iterator[None]:
        """Show what the block has committed, or else why it could not."""
        self._save_failure = ""
        try:
            yield
            self.queue.reload(self.desk.held.id)
        except LicError as error:
            self._save_failure = f"Not saved. {error}"
        self._show()

    def _arrive_at(self, instruction_id: str | None) -> None:
        """Open an instruction in the whole queue: by default, the first that awaits work."""
        self.queue.search.display, self.queue.search.value = False, ""
        self.queue.find("")
        with reporting(self):
            first = self.bench.study.instructions.page(limit=1)
            if first:
                self._open(instruction_id or self.queue.next_open() or first[0].id)
            else:
                self._show()
            self.set_focus(self.shards if first else self.query_one(Button))

    def catch_up(self) -> None:
        """Show what jobs and other people have stored, but change nothing under the editor."""
        with reporting(self):
            if self.desk.instruction is None:
                self._arrive_at(None)
            elif self.editor.typing:
                self._show()
            else:
                self._open(self.desk.held.id, at=self.shards.at)

    def _open(self, instruction_id: str, revision_id: str | None = None, at: int = 0) -> None:
        self.desk.open(instruction_id, revision_id)
        self.queue.reload(instruction_id)
        self._show(at)

    def _show(self, at: int | None = None) -> None:
        desk, evidence, instruction = self.desk, self.evidence, self.desk.instruction
        self.query("#empty").set(display=instruction is None)
        self.query_one("#work").display = instruction is not None
        if instruction:
            evidence.examine(instruction, desk.shards, self.editor.typing)
            shards, chosen = evidence.shards, evidence.chosen
            self.shards.marked = evidence.marked
            self.shards.show(shards, self.shards.at if at is None else at)
            self.shards.border_title = f"Shards · revision {instruction.revision.number}"
            hints = f"{key('delete')} delete  {key('move_down')}/{key('move_up')} move"
            self.shards.border_subtitle = literal(
                hints if shards and not self.editor.typing else ""
            )
            self.original.show(instruction, shards, self.shards.at, chosen.span if chosen else None)
            self.properties.show(desk.verdicts, evidence)
            self.properties.show_review(desk.review, desk.stale_review)
            self.properties.show_verification(self.bench.study.verifications.of(instruction))
            self.detail.show(instruction, evidence, self.shards.at)
            self._show_news()
        self.refresh_bindings()

    def _show_news(self) -> None:
        news, status = self.news(), self.query_one("#status", Static)
        status.update(Content("\n").join(news))
        status.display = bool(news)
