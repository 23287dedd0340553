"""The panes of Converse, kept in step with the open conversation."""

from contextlib import suppress

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from screens.bench import Bench
from screens.converse.checklist import Checklist
from screens.converse.composer import Composer
from screens.converse.feed import lineage
from screens.converse.history import History
from screens.converse.legend import Legend
from screens.converse.reader import Reader
from screens.keymap import key_of
from screens.page import Page, reporting
from sharding.conversation import Conversation
from sharding.instruction import Instruction
from sharding.simulation.live import Live
from sharding.value import LicError

_OPEN = "open conversation"
_THREE_PANES_FROM = 140
_EMPTY = (
    "[b]No conversation is open.[/]\n\n"
    "Press [b]$curate[/] for Curate and pick an instruction with shards. There, [b]$play[/] plays "
    "it with you as the user, [b]$watch[/] watches the simulator, and [b]$new[/] offers every mode."
    "\n\n[b]$read[/] opens a past conversation from the list, and [b]$batches[/] goes to batches."
)
_EMPTY_KEYS = {
    "curate": ("app.curate", "F2"),
    "play": ("curate.play", "p"),
    "watch": ("curate.watch", "w"),
    "new": ("curate.new_conversation", "W"),
    "read": ("converse.read", "Enter"),
    "batches": ("converse.batches", "b"),
}


class Panes(Page):
    CSS_PATH = "converse.tcss"
    AUTO_FOCUS = ""

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.history = History(bench)
        self.main = Reader(bench, self.redraw, id="main")
        self.beside = Reader(bench, self.redraw, id="beside")
        self.transcript = self.main.transcript
        self.composer = Composer(bench)
        self._checklist = Checklist()
        self._legend = Legend()
        self._talk = Vertical(self.main, self.composer, id="talk")
        keys = {name: key_of(self, *action) for name, action in _EMPTY_KEYS.items()}
        self._empty = Static(Content.from_markup(_EMPTY, **keys), id="empty")
        self._remembered: str | None = None

    def body(self) -> ComposeResult:
        panes = (self.history, self._empty, self._talk, self.beside, self._checklist)
        yield Horizontal(*panes, id="panes")
        yield self._legend

    @property
    def conversation(self) -> Conversation | None:
        return self.main.feed.conversation

    @property
    def instruction(self) -> Instruction | None:
        return self.main.feed.instruction

    @property
    def live(self) -> Live | None:
        return self.main.feed.live

    @property
    def playing(self) -> bool:
        return self.main.feed.playing

    @property
    def writing(self) -> bool:
        """Whether the box is wanted. Text that waits for a retry must not seem to be gone."""
        return self.playing or (self.main.feed.halted and self.composer.unsent)

    @property
    def paired(self) -> bool:
        return self.beside.feed.conversation is not None

    @property
    def reader(self) -> Reader:
        """The side that has the focus."""
        return self.beside if self.focused is self.beside.transcript else self.main

    @property
    def listing(self) -> bool:
        return self.focused in (self.history.entries, self.history.search)

    def on_mount(self) -> None:
        self.enter(self.history.entries)
        with suppress(LicError):
            last = self.bench.study.drafts.get(self.bench.annotator, _OPEN)
            if last and not self.awaits_audit(last):
                self.open(last)

    def on_screen_resume(self) -> None:
        self.history.note_audits()
        self.history.catch_up()
        self.redraw()

    def on_resize(self) -> None:
        self._arrange(self.focused)

    def on_descendant_focus(self) -> None:
        self.composer.display = self.writing or self.focused is self.composer.box
        self._arrange(self.focused)
        if self.main.feed.halted:
            self.redraw()

    def on_composer_aimed(self) -> None:
        self._draw_checklist()

    def on_correctable_transcript_corrected(self) -> None:
        self.redraw()

    def awaits_audit(self, conversation_id: str) -> bool:
        """Whether opening it would show turns that are mine to audit blind."""
        study = self.bench.study
        awaiting = study.samples.awaiting_blind(self.bench.annotator)
        if not awaiting:
            return False
        conversation = study.conversations.get(conversation_id).conversation
        return any(shown.id in awaiting for shown in lineage(self.bench, conversation))

    def open(self, conversation_id: str) -> None:
        """The one beside stays if it shares the instruction, and changes sides if it is this."""
        before, other = self.conversation, self.beside.feed.conversation
        self.main.feed.open(conversation_id)
        if other and before and self.conversation:
            if other.id == conversation_id:
                self.beside.feed.open(before.id)
            elif other.task_id != self.conversation.task_id:
                self.beside.feed.close()
        self.redraw()
        self.enter(self.composer.box if self.playing else self.transcript)

    def open_beside(self, conversation_id: str | None) -> None:
        if conversation_id:
            self.beside.feed.open(conversation_id)
        else:
            self.beside.feed.close()
        self.redraw()
        self.enter(self.transcript)

    def enter(self, widget: Widget) -> None:
        """Focus a widget at once, bringing its pane into view."""
        self._arrange(widget)
        self.set_focus(widget)

    def redraw(self) -> None:
        conversation, readers = self.main.feed.catch_up(), (self.main, self.beside)
        if conversation is None:
            return
        self.beside.feed.catch_up()
        spoilers = not any(reader.feed.unfinished_play for reader in readers)
        for reader in readers:
            reader.draw(spoilers=spoilers, paired=self.paired)
        with reporting(self):
            self._remember(conversation)
            self._checklist.show_spend(self.bench.study.calls.spend(conversation.id))
            self.composer.show(conversation, self.instruction)
        # Taking the focus from somebody who is typing would turn their next digit into a label.
        typing = self.focused is self.composer.box and self.composer.unsent
        if not (self.playing or typing) and self.focused is self.composer.box:
            self.set_focus(self.transcript)
        self.composer.display = self.writing or typing
        self.composer.box.awaited = self.playing
        self._draw_checklist()
        if self.history.display:
            self.history.reload()
        self.refresh_bindings()

    def _remember(self, conversation: Conversation) -> None:
        if self._remembered != conversation.id and self.main.feed.stored():
            self._remembered = conversation.id
            if self.live:
                self.history.reload(newest=True)
            with suppress(LicError):
                self.bench.study.drafts.put(self.bench.annotator, _OPEN, conversation.id)

    def _draw_checklist(self) -> None:
        if self.conversation:
            aimed = self.composer.shard if self.playing else None
            self._checklist.show(self.conversation, self.instruction, aimed)

    def _arrange(self, focused: Widget | None) -> None:
        """Panes that do not fit side by side take turns, and the focus says whose turn it is."""
        listing = focused in (self.history.entries, self.history.search)
        typing, opened = focused is self.composer.box, self.conversation is not None
        crowded = opened and self.app.size.width < _THREE_PANES_FROM
        talking = opened and not (crowded and listing)
        self.set_class(crowded, "-crowded")
        self.history.display = listing or not (crowded or self.paired)
        self._talk.display = talking
        self.beside.display = talking and self.paired and not (crowded and typing)
        self._checklist.display = talking and (typing or not self.paired)
        self.set_class(self.beside.display, "-paired")
        self._empty.display = not opened
        self._legend.display = focused in (self.transcript, self.beside.transcript)
