"""The Curate screen: the queue, the original, its shards and the five properties."""

from typing import Any

from textual import on
from textual.widgets import Input

from screens.curate import keys
from screens.curate.desk import NEW_INSTRUCTION, Typing
from screens.curate.editing import Editing
from screens.curate.inspecting import Inspecting
from screens.curate.proposing import Proposing
from screens.curate.queue import LEGEND
from screens.curate.verifying import Verifying
from screens.page import (
    BeginConversation,
    Go,
    NewConversation,
    OpenInstruction,
    reporting,
    tell,
)
from screens.widgets.paged_list import PagedList


class CurateScreen(Editing, Inspecting, Proposing, Verifying):
    PAGE = "curate"
    GUIDE = (
        "Check that the shards say what the original says, mend them, then accept or reject. "
        "Raised numbers show which shard each part went into; underlined text is in no shard. "
        "A property's key turns its verdict from unset to holds to fails. "
        "Every change is saved at once."
        "\n\nChecks: ✓ found nothing  ! warning  · note. They advise; the verdict is yours."
        f"\n\n{LEGEND}"
    )
    AUTO_FOCUS = ""
    BINDINGS = [*keys.BINDINGS]

    def on_mount(self) -> None:
        with reporting(self):
            if draft := self.desk.recall("typing"):
                typing = Typing.model_validate(draft)
                self._open(typing.instruction_id, typing.revision_id, typing.at)
                self._begin(typing)
            else:
                self._arrive_at(self.desk.recall("current"))
            if (self.desk.recall(NEW_INSTRUCTION) or {}).get("open"):
                self.call_after_refresh(self.action_type_in)

    def on_screen_resume(self) -> None:
        self.desk.clock(running=True)
        self.catch_up()

    def on_screen_suspend(self) -> None:
        self.desk.clock(running=False)

    def arrive(self, request: Any) -> None:
        if isinstance(request, OpenInstruction):
            if self.editor.typing:
                tell(self, "Save or cancel what you are typing first.")
            else:
                self._arrive_at(request.instruction_id)

    def applicable(self, parameters: tuple[object, ...]) -> dict[str, bool]:
        return super().applicable(parameters) | {
            "end_search": self.queue.search.display,
            "keep_search": self.focused is self.queue.search,
            "converse": bool(self.desk.shards),
            **dict.fromkeys(("set_up", "step", "search"), self.desk.instruction is not None),
            **dict.fromkeys(("import", "type_in", "starter"), True),
        }

    def action_converse(self, playing: bool) -> None:
        self.post_message(Go("converse", BeginConversation(self.desk.held.id, playing)))

    def action_set_up(self) -> None:
        self.post_message(Go("converse", NewConversation(self.desk.held.id)))

    def action_step(self, steps: int) -> None:
        self.queue.entries.action_move(steps)

    def action_search(self) -> None:
        self.queue.search.display = True
        self.set_focus(self.queue.search)

    def action_keep_search(self) -> None:
        self._focus_shards()

    def action_end_search(self) -> None:
        self._arrive_at(self.desk.held.id)

    def action_import(self) -> None:
        from screens.curate.importing import ImportDialog

        self.app.push_screen(ImportDialog(self.bench), self._added)

    def action_type_in(self) -> None:
        from screens.curate.type_in import TypeInDialog

        self.app.push_screen(TypeInDialog(self.bench, self.desk), self._added)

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

    def _added(self, instruction_id: str | None) -> None:
        if instruction_id:
            self._arrive_at(instruction_id)
