"""The panes of Converse, kept in step with the open conversation."""

from collections.abc import Callable
from contextlib import suppress

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from screens.bench import Bench
from screens.converse import status
from screens.converse.checklist import Checklist
from screens.converse.composer import Composer
from screens.converse.history import History
from screens.page import Page, reporting
from screens.widgets.transcript_keys import CorrectableTranscript
from sharding.conversation import LABELS, Conversation
from sharding.instruction import Instruction
from sharding.simulation.live import Live
from sharding.value import LicError

_OPEN = "open conversation"
_FRAME = 1 / 20
_LIST_BESIDE_FROM = 140
_EMPTY = (
    "[b]No conversation is open.[/]\n\n"
    "Press [b]F2[/] for Curate and pick an instruction with shards. There, [b]p[/] plays it with "
    "you as the user, and [b]w[/] watches the simulator.\n\n"
    "[b]Enter[/] opens a past conversation from the list."
)


class Panes(Page):
    CSS_PATH = "converse.tcss"
    AUTO_FOCUS = ""

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.conversation: Conversation | None = None
        self.instruction: Instruction | None = None
        self.live: Live | None = None
        self.history = History(bench)
        self.transcript = CorrectableTranscript(bench, id="transcript")
        self.composer = Composer(bench)
        self._checklist = Checklist()
        self._status, self._legend = Static(id="status"), Static(_legend(), id="legend")
        self._talk = Vertical(self.transcript, self._status, self.composer, id="talk")
        self._empty = Static(_EMPTY, id="empty")
        self._unlisten: Callable[[], None] | None = None
        self._due = False
        self._drawn: object = None
        self._seen: str | None = None

    def body(self) -> ComposeResult:
        yield Horizontal(self.history, self._empty, self._talk, self._checklist, id="panes")
        yield self._legend

    @property
    def listing(self) -> bool:
        return self.focused in (self.history.entries, self.history.search)

    @property
    def playing(self) -> bool:
        return self.live is not None and self.live.running and self.live.playing

    def on_mount(self) -> None:
        self.enter(self.history.entries)
        with suppress(LicError):
            if last := self.bench.study.drafts.get(self.bench.annotator, _OPEN):
                self.open(last)

    def on_unmount(self) -> None:
        self._follow(None)

    def on_screen_resume(self) -> None:
        self.history.reload()
        self.redraw()

    def on_resize(self) -> None:
        self._arrange(self.listing)

    def on_descendant_focus(self) -> None:
        self.composer.display = self.playing or self.focused is self.composer.box
        self._arrange(self.listing)

    def on_composer_aimed(self) -> None:
        self._draw_checklist()

    def on_correctable_transcript_corrected(self) -> None:
        self.redraw()

    def open(self, conversation_id: str) -> None:
        live, study = self.bench.live(conversation_id), self.bench.study
        if live and not (live.running or live.error):
            live = None
        conversation = live.conversation if live else study.conversations.get(conversation_id)[0]
        self.instruction = live.instruction if live else self.bench.instruction_of(conversation)
        self.conversation = conversation
        self._follow(live)
        self.redraw()
        self.enter(self.composer.box if self.playing else self.transcript)

    def enter(self, widget: Widget) -> None:
        """Focus a widget at once, bringing its pane into view."""
        self._arrange(widget in (self.history.entries, self.history.search))
        self.set_focus(widget)

    def redraw(self) -> None:
        live, study = self.live, self.bench.study
        if self.conversation is None:
            return
        conversation = self.conversation = live.conversation if live else self.conversation
        self._drawn = self._state()
        with reporting(self):
            # A conversation that has just begun may not be in the study yet.
            labels = study.conversations.get(conversation.id).labels if conversation.turns else []
            self._note_seen(conversation)
            self.transcript.show(conversation, labels)
            self.transcript.border_title = status.title(conversation)
            self._status.update(status.status(conversation, self.instruction, labels, live))
            self._checklist.border_subtitle = status.spent(study.calls.spend(conversation.id))
            self.composer.show(conversation, self.instruction)
        self.transcript.stream(live.partial if live else "")
        # Taking the focus from somebody who is typing would turn their next digit into a label.
        typing = self.focused is self.composer.box and self.composer.unsent
        if not (self.playing or typing) and self.focused is self.composer.box:
            self.set_focus(self.transcript)
        self.composer.display = self.playing or typing
        self._draw_checklist()
        if self.history.display:
            self.history.reload()
        self.refresh_bindings()

    def _note_seen(self, conversation: Conversation) -> None:
        if conversation.turns and self._seen != conversation.id:
            self._seen = conversation.id
            if self.live and len(conversation.turns) == 1:
                self.history.reload(newest=True)
            # A read-only study can still be read, and takes no label that could pass for blind.
            with suppress(LicError):
                self.bench.study.labels.mark_seen(conversation.id, self.bench.annotator)
                self.bench.study.drafts.put(self.bench.annotator, _OPEN, conversation.id)

    def _draw_checklist(self) -> None:
        if self.conversation:
            aimed = self.composer.shard if self.playing else None
            self._checklist.show(self.conversation, self.instruction, aimed)

    def _arrange(self, listing: bool) -> None:
        """Where the list does not fit beside the conversation, they take turns."""
        opened = self.conversation is not None
        crowded = opened and self.app.size.width < _LIST_BESIDE_FROM
        self.set_class(crowded, "-crowded")
        self.history.display = listing or not crowded
        self._talk.display = self._checklist.display = opened and not (crowded and listing)
        self._empty.display = not opened
        self._legend.display = self.focused is self.transcript

    def _follow(self, live: Live | None) -> None:
        if self._unlisten:
            self._unlisten()
        self.live, self._unlisten = live, live.listen(self._live_changed) if live else None

    def _live_changed(self) -> None:
        if not self._due:
            self._due = True
            self.call_later(self.set_timer, _FRAME, self._catch_up)

    def _catch_up(self) -> None:
        """However fast a reply streams, it is drawn once a frame and nothing else is."""
        self._due = False
        if self._drawn != self._state():
            self.redraw()
        elif self.live:
            self.transcript.stream(self.live.partial)

    def _state(self) -> object:
        live = self.live
        return live and (live.conversation, live.phase, live.playing, live.paused, live.queued)


def _legend() -> Content:
    keys = [
        Content.assemble((str(key), "bold $text-accent"), " ", label.partition("_")[0])
        for key, label in enumerate(LABELS, 1)
    ]
    return Content(" ").join(keys)
