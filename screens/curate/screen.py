"""The Curate screen: the queue, the original, its shards and the five properties."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from textual import on, work
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.widgets import Button, Input, Static, TextArea

from screens.bench import Bench
from screens.curate import keys, type_in
from screens.curate.desk import Desk, Purpose, Typing
from screens.curate.editor import Editor
from screens.curate.importing import ImportDialog
from screens.curate.original import Original
from screens.curate.properties import Properties
from screens.curate.queue import Queue
from screens.curate.shards import ShardList
from screens.curate.welcome import Welcome
from screens.page import (
    BeginConversation,
    Go,
    NewConversation,
    OpenInstruction,
    Page,
    reporting,
    tell,
)
from screens.text import literal
from screens.widgets.paged_list import PagedList
from sharding.curation import edit
from sharding.instruction import Decision, Instruction, Property, Shard
from sharding.value import LicError


class CurateScreen(Page):
    PAGE = "curate"
    GUIDE = (
        "Check that the shards say what the original says, mend them, then accept or reject. "
        "Raised numbers show which shard each part went into; underlined text is in no shard. "
        "Keys 1 to 5 turn a verdict from unset to holds to fails. Every change is saved at once."
        "\n\nQueue: ○ no shards  ● to review  ✓ accepted  ✗ rejected  ≠ disputed  "
        "… being proposed  ! rival revisions"
    )
    CSS_PATH = "curate.tcss"
    AUTO_FOCUS = ""
    BINDINGS = keys.BINDINGS

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.desk = Desk(bench, lambda message: tell(self, message, error=True))
        self.queue, self.original, self.shards = Queue(bench), Original(), ShardList()
        self.properties, self.editor = Properties(classes="panel"), Editor()
        self._proposing: set[str] = set()
        self._proposal_failures: dict[str, str] = {}
        self._save_failure = ""

    def body(self) -> ComposeResult:
        yield Container(Welcome(classes="panel"), id="empty")
        with Horizontal(id="work"):
            yield self.queue
            with Vertical():
                yield self.original
                yield Horizontal(self.shards, self.properties, id="lower")
                yield Static(id="status")
                yield self.editor

    def on_mount(self) -> None:
        with reporting(self):
            if draft := self.desk.recall("typing"):
                typing = Typing.model_validate(draft)
                self._open(typing.instruction_id, typing.revision_id, typing.at)
                self._begin(typing)
            else:
                self._arrive_at(self.desk.recall("current"))
            if (self.desk.recall(type_in.DRAFT) or {}).get("open"):
                self.call_after_refresh(self.action_type_in)

    def on_screen_resume(self) -> None:
        self.desk.clock(running=True)
        self._catch_up()

    def on_screen_suspend(self) -> None:
        self.desk.clock(running=False)

    def arrive(self, request: Any) -> None:
        if isinstance(request, OpenInstruction):
            if self.editor.typing:
                tell(self, "Save or cancel what you are typing first.")
            else:
                self._arrive_at(request.instruction_id)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        instruction, count, at = self.desk.instruction, len(self.desk.shards), self.shards.at
        applies = {
            "type": bool(count or (instruction and parameters in (("add",), ("rejected",)))),
            "merge": at + 1 < count,
            "move": at + 1 < count if parameters == (1,) else at > 0,
            "make_first": at > 0,
            "undo": self.desk.steps.undo is not None,
            "redo": self.desk.steps.redo is not None,
            "propose": bool(
                instruction and instruction.original and instruction.id not in self._proposing
            ),
            "end_search": self.queue.search.display,
            **dict.fromkeys(("delete", "accept", "verdict", "converse"), count > 0),
            "set_up": instruction is not None,
            **dict.fromkeys(("step", "search"), instruction is not None),
            **dict.fromkeys(("import", "type_in", "starter"), True),
        }
        return action not in applies or (applies[action] and not self.editor.typing)

    def action_type(self, purpose: Purpose) -> None:
        held, at = self.desk.held, self.shards.at
        text = held.shards[at].text if purpose in ("edit", "split") else ""
        if purpose == "add":
            at = min(at + 1, len(held.shards))
        place = {"instruction_id": held.id, "revision_id": held.revision.id}
        self._begin(Typing(purpose=purpose, at=at, text=text, **place))

    def action_close_editor(self) -> None:
        self.editor.end()
        self.desk.keep("typing", None)
        self._save_failure = ""
        self._lock_panels(False)
        self.set_focus(self.shards)
        self._catch_up()

    def action_delete(self) -> None:
        self._revise(edit.delete(self.desk.held.shards, self.shards.at), "delete", self.shards.at)

    def action_merge(self) -> None:
        self._revise(edit.merge(self.desk.held.shards, self.shards.at), "merge", self.shards.at)

    def action_move(self, steps: int) -> None:
        to = self.shards.at + steps
        self._revise(edit.move(self.desk.held.shards, self.shards.at, to), "move", to)

    def action_make_first(self) -> None:
        self._revise(edit.make_first(self.desk.held.shards, self.shards.at), "make first", 0)

    def action_undo(self) -> None:
        with self._saving():
            self.desk.undo()

    def action_redo(self) -> None:
        with self._saving():
            self.desk.redo()

    def action_verdict(self, name: Property) -> None:
        self.desk.turn_verdict(name)
        self.properties.explain(name)
        self.properties.show(self.desk.verdicts, self.desk.review)

    def action_accept(self) -> None:
        with self._saving():
            self._decide("accepted", "")

    def action_propose(self) -> None:
        self._proposing.add(self.desk.held.id)
        self._proposal_failures.pop(self.desk.held.id, None)
        self._propose(self.desk.held)
        self._show()

    def action_converse(self, playing: bool) -> None:
        self.post_message(Go("converse", BeginConversation(self.desk.held.id, playing)))

    def action_set_up(self) -> None:
        self.post_message(Go("converse", NewConversation(self.desk.held.id)))

    def action_step(self, steps: int) -> None:
        self.queue.entries.action_move(steps)

    def action_search(self) -> None:
        self.queue.search.display = True
        self.set_focus(self.queue.search)

    def action_end_search(self) -> None:
        self._arrive_at(self.desk.held.id)

    def action_import(self) -> None:
        self.app.push_screen(ImportDialog(self.bench), self._added)

    def action_type_in(self) -> None:
        self.app.push_screen(type_in.TypeInDialog(self.bench, self.desk), self._added)

    def action_starter(self) -> None:
        with reporting(self):
            report = self.bench.add_starter_set()
            tell(self, report.summary())
            self._arrive_at(report.first_instruction_id)

    @on(PagedList.Highlighted)
    def _queue_moved(self, message: PagedList.Highlighted) -> None:
        # A held key outruns the drawing, so rows that the cursor has already left are skipped.
        if message.entry == self.queue.entries.current and not self.editor.typing:
            with reporting(self):
                self.desk.open(message.entry.id)
                self._save_failure = ""
                self._show(0)

    @on(PagedList.Selected)
    @on(Input.Submitted)
    def _focus_shards(self) -> None:
        self.set_focus(self.shards)

    @on(Input.Changed)
    def _search_changed(self, event: Input.Changed) -> None:
        if self.queue.search.display:
            with reporting(self):
                self.queue.find(event.value)
                self.queue.reload()
                self.queue.entries.action_first()

    @on(ShardList.Moved)
    def _shard_moved(self) -> None:
        self._show()

    @on(TextArea.Changed)
    def _keep_typing(self) -> None:
        if typing := self.editor.typing:
            self.desk.keep("typing", dict(typing))

    @on(Editor.Saved)
    def _save_typing(self, message: Editor.Saved) -> None:
        typing = message.typing
        if not self.editor.typing:
            return
        with self._saving():
            if typing.purpose == "accepted" or typing.purpose == "rejected":
                self._decide(typing.purpose, typing.text)
            else:
                self.shards.at = self.desk.write(typing, message.cursor)
            self.action_close_editor()

    @work(group="propose")
    async def _propose(self, instruction: Instruction) -> None:
        try:
            if await self.may_call(["proposer"]):
                await self.bench.propose(instruction)
        except LicError as error:
            self._proposal_failures[instruction.id] = str(error)
            if self.desk.held.id != instruction.id or not self.is_active:
                tell(self, f"No proposal for {instruction.task_id}. {error}", error=True)
        self._proposing.discard(instruction.id)
        self._catch_up()

    def _decide(self, decision: Decision, note: str) -> None:
        self.desk.decide(decision, note)
        if following := self.queue.next_open(self.desk.held.id):
            self._open(following)
        else:
            tell(self, "That was the last open instruction in the queue.")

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

    def _begin(self, typing: Typing) -> None:
        self.editor.begin(typing)
        self._lock_panels(True)
        self.refresh_bindings()

    def _lock_panels(self, locked: bool) -> None:
        """The editor must not be left over another instruction or shard than its own."""
        self.queue.disabled = locked
        self.shards.can_focus = not locked

    def _added(self, instruction_id: str | None) -> None:
        if instruction_id:
            self._arrive_at(instruction_id)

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

    def _catch_up(self) -> None:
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
        desk, instruction = self.desk, self.desk.instruction
        self.query_one("#empty").display = instruction is None
        self.query_one("#work").display = instruction is not None
        if instruction:
            self.shards.show(desk.shards, self.shards.at if at is None else at)
            self.shards.border_title = f"Shards · revision {instruction.revision.number}"
            self.shards.border_subtitle = "d delete J/K move f first" if desk.shards else ""
            self.original.show(instruction, desk.shards, self.shards.at)
            self.properties.show(desk.verdicts, desk.review)
            self._show_status(instruction)
        self.refresh_bindings()

    def _show_status(self, instruction: Instruction) -> None:
        message, style = self._save_failure, "$text-error"
        if not message and instruction.id in self._proposing:
            message = f"… {self.bench.model_for('proposer')} is proposing. You can work on."
            style = "$text-accent"
        elif not message and instruction.id in self._proposal_failures:
            message = f"No proposal; g tries again. {self._proposal_failures[instruction.id]}"
        status = self.query_one("#status", Static)
        status.update(literal(message, style))
        status.display = bool(message)
