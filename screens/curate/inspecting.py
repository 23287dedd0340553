"""The keys that go through the findings, take their fixes, and show the shards another way."""

from random import shuffle

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from screens.curate.detail import can_compare
from screens.curate.evidence import Evidence
from screens.curate.frame import Frame
from screens.curate.keys import key
from screens.curate.original import shard_colour
from screens.curate.properties import FindingLines
from screens.dialogs import Dialog
from screens.page import reporting, tell
from screens.text import literal, one_line
from sharding.curation.checks import Finding
from sharding.tasks import get_task


class Inspecting(Frame):
    def applicable(self, parameters: tuple[object, ...]) -> dict[str, bool]:
        held, count = self.desk.instruction, len(self.desk.shards)
        return super().applicable(parameters) | {
            "finding": bool(self.evidence.findings),
            "close_finding": self.evidence.chosen is not None,
            "fix": self.evidence.fix is not None,
            "compare": bool(held and count and can_compare(held)),
            "shuffle": bool(held and count > 2 and not get_task(held.task).scripted),
        }

    def action_finding(self, steps: int) -> None:
        self._choose(self.evidence.following(steps))

    def action_close_finding(self) -> None:
        self.evidence.chosen = None
        self._show()

    def action_fix(self) -> None:
        if fix := self.evidence.fix:
            self._revise(fix.shards, fix.action, fix.at)
            if not self._save_failure:
                tell(self, f"Done: {fix.description}. {key('undo')} takes it back.")

    def action_compare(self) -> None:
        self.detail.toggle_comparing()
        self._show()

    def action_shuffle(self) -> None:
        self.app.push_screen(Shuffled(self.evidence))

    def on_resize(self) -> None:
        self.call_after_refresh(self._fit)

    def _fit(self) -> None:
        if self.desk.instruction:
            with reporting(self):
                self._show()

    @on(FindingLines.Clicked)
    def _finding_clicked(self, message: FindingLines.Clicked) -> None:
        if message.finding in self.evidence.findings:
            self._choose(message.finding)

    def _choose(self, finding: Finding) -> None:
        self.evidence.chosen = finding
        self._show(None if self.editor.typing else self.evidence.position(finding))


class Shuffled(Dialog[None]):
    """The shards in an order in which a conversation might reveal them. Nothing is saved."""

    DEFAULT_CSS = "Shuffled VerticalScroll { height: auto; max-height: 70vh; margin-bottom: 1; }"
    BINDINGS = [
        Binding(
            "o,space",
            "again",
            "Shuffle again",
            id="curate.shuffled.again",
            tooltip="Read them in another order",
        ),
        Binding(
            "escape", "cancel", "Close", id="curate.shuffled.close", tooltip="Nothing is saved"
        ),
    ]

    def __init__(self, evidence: Evidence) -> None:
        super().__init__("The shards in another order")
        self._evidence, self._text = evidence, Static()
        self._order = list(range(1, len(evidence.shards)))

    def body(self) -> ComposeResult:
        yield VerticalScroll(self._text)
        yield Static("Does each still make sense where it stands?", classes="hint")

    def on_mount(self) -> None:
        self.action_again()

    def action_again(self) -> None:
        shown = list(self._order)
        while self._order == shown:
            shuffle(self._order)
        self._text.update(Content("\n").join(map(self._line, [0, *self._order])))

    def _line(self, at: int) -> Content:
        leaning = [
            (finding.shard_span, "bold underline $text-warning")
            for finding in self._evidence.findings
            if finding.property == "P3"
            and finding.shard_span
            and self._evidence.position(finding) == at
        ]
        number = one_line(str(at + 1), f"bold {shard_colour(at)}")
        return Content.assemble(number, " ", literal(self._evidence.shards[at].text, marks=leaning))
