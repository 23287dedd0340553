"""Converse: play or watch a conversation, correct its labels, and reopen past ones."""

from typing import Any

from screens.bench import Bench
from screens.converse import keys
from screens.converse.branching import Branching
from screens.converse.checklist import ShardLine
from screens.converse.feed import has_user
from screens.converse.legend import Legend
from screens.converse.starting import may_hold
from screens.keymap import key_of
from screens.page import (
    BeginConversation,
    Go,
    NewConversation,
    OpenConversation,
    OpenInstruction,
    reporting,
    tell,
)
from screens.widgets.paged_list import PagedList
from sharding.conversation import Conversation
from sharding.simulation.live import Live
from sharding.simulation.modes import SINGLE_TURN
from sharding.tasks import get_task


class ConverseScreen(Branching):
    PAGE = "converse"
    GUIDE = keys.GUIDE
    BINDINGS = keys.BINDINGS

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._drafting = False

    def arrive(self, request: Any) -> None:
        if isinstance(request, BeginConversation):
            self._begin(request.instruction_id, request.playing)
        elif isinstance(request, NewConversation):
            self.ask_new(request.instruction_id)
        elif isinstance(request, OpenConversation):
            self.visit(request.conversation_id, request.turn)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        live, conversation = self.live, self.conversation
        running = live is not None and live.running
        playing = self.playing
        watching, paused = running and not playing, live is not None and live.paused
        known = conversation is not None and self.instruction is not None
        halted, failed = self.main.feed.halted, self.main.feed.failed
        seat = conversation and has_user(conversation)
        turns = conversation and not conversation.condition.mode.startswith(SINGLE_TURN)
        focused = self.reader.feed
        typing, listing = self.focused is self.composer.box, self.listing
        applies = {
            "type": self.writing and not typing and not listing,
            "read": self.focused is self.history.entries and self.history.entries.current,
            "search": not typing,
            "retry": halted and failed,
            "resume": halted and not failed,
            "draft": playing and typing and live and live.may_say and not self._drafting,
            "next_shard": playing and typing,
            "transcript": conversation and self.focused is not self.reader.transcript,
            "pause": watching and turns and not paused,
            "go_on": watching and paused,
            "step": watching and turns,
            "take_over": watching and seat,
            "hand_back": playing,
            "stop": running,
            "play": known and not running and not halted,
            "watch": known and not running and not halted,
            "new": known and not running,
            "fork": focused.instruction and self.reader.transcript.turn and not listing,
            "parent": focused.conversation and focused.conversation.parent_id,
            "beside": conversation and not self.paired and not listing,
            "alone": self.paired,
            "swap": self.paired and not listing,
            "list": not listing,
            "curate": known,
        }
        return bool(applies.get(action, True))

    def action_type(self) -> None:
        self.set_focus(self.composer.box)

    def action_read(self) -> None:
        self.history.entries.action_select()

    def action_transcript(self) -> None:
        self.enter(self.transcript)

    def action_list(self) -> None:
        self.history.catch_up()
        self.enter(self.history.entries)

    def action_search(self) -> None:
        self.enter(self.history.search)

    def action_batches(self) -> None:
        self.post_message(Go("batches"))

    def action_curate(self) -> None:
        if self.instruction:
            self.post_message(Go("curate", OpenInstruction(self.instruction.id)))

    def action_play(self) -> None:
        if self.instruction:
            self._begin(self.instruction.id, playing=True)

    def action_watch(self) -> None:
        if self.instruction:
            self._begin(self.instruction.id, playing=False)

    def action_resume(self) -> None:
        async def resume(conversation: Conversation, playing: bool) -> None:
            simulated = has_user(conversation) and not playing
            with reporting(self):
                if await may_hold(self, conversation.condition, simulated=simulated):
                    self.open(self.bench.resume(conversation.id, playing=playing).conversation.id)

        if self.conversation:
            resuming = resume(self.conversation, self.main.feed.unfinished_play)
            self.run_worker(resuming, group="start", exclusive=True)

    def action_retry(self) -> None:
        self.action_resume()

    def action_pause(self) -> None:
        if self.live:
            self.live.pause(True)

    def action_go_on(self) -> None:
        if self.live:
            self.live.pause(False)

    def action_step(self) -> None:
        if self.live:
            self.live.step()

    def action_take_over(self) -> None:
        if self.live:
            self.live.hand_to(person=True)
            self.redraw()
            self.enter(self.composer.box)

    def action_hand_back(self) -> None:
        async def hand_back(live: Live) -> None:
            if await may_hold(self, live.conversation.condition, simulated=True):
                live.hand_to(person=False)

        if self.live:
            self.run_worker(hand_back(self.live), group="controls")

    def action_stop(self) -> None:
        async def stop(live: Live) -> None:
            with reporting(self):
                await live.stop()

        if self.live:
            self.run_worker(stop(self.live), group="controls")

    def action_next_shard(self) -> None:
        self.composer.choose_next()

    def action_draft(self) -> None:
        if self.live:
            self._drafting = True
            self.run_worker(self._draft(self.live), group="controls")

    def on_message_box_sent(self) -> None:
        if self.main.feed.halted:
            self.action_resume()
        elif not self.playing:
            key = key_of(self, "converse.transcript", "Escape")
            tell(self, f"The conversation is not waiting for you. {key} goes to the transcript.")
        elif self.live:
            with reporting(self):
                self.composer.send(self.live)
                self.transcript.action_follow()

    def on_shard_line_clicked(self, message: ShardLine.Clicked) -> None:
        if self.playing:
            self.composer.choose(message.shard.id)
            self.set_focus(self.composer.box)

    def on_legend_clicked(self, message: Legend.Clicked) -> None:
        transcript = self.reader.transcript
        if transcript.check_action("label", ()):
            transcript.action_label(message.label)

    def on_paged_list_selected(self, message: PagedList.Selected) -> None:
        self.visit(message.entry.id)

    async def _draft(self, live: Live) -> None:
        turns = len(live.conversation.turns)
        self.composer.border_title = "drafting…"
        self.refresh_bindings()
        with reporting(self):
            if await may_hold(self, live.conversation.condition, simulated=True):
                draft = await live.draft()
                if self.live is live and len(live.conversation.turns) == turns and not live.queued:
                    self.composer.offer(draft)
        self._drafting, self.composer.border_title = False, ""
        self.redraw()

    def _begin(self, instruction_id: str, playing: bool) -> None:
        async def begin() -> None:
            with reporting(self):
                instruction = self.bench.study.instructions.get(instruction_id)
                simulated = not (playing or get_task(instruction.task).scripted)
                if await may_hold(self, self.bench.condition(), simulated=simulated):
                    self.open(self.bench.begin(instruction, playing=playing).conversation.id)

        self.run_worker(begin(), group="start", exclusive=True)
