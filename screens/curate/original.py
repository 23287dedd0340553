"""The original text, marked with the shard that each part went into."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from screens.text import literal, one_line
from sharding.curation.align import uncovered
from sharding.instruction import Instruction, Shard
from sharding.value import Span

_COLOURS = ("$text-primary", "$text-success", "$text-accent", "$text-secondary", "$text-error")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def shard_colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


class Original(VerticalScroll):
    def __init__(self) -> None:
        super().__init__(classes="panel")
        self._text = Static()
        self._revision_id = ""
        self._lost: list[Span] = []

    def compose(self) -> ComposeResult:
        yield self._text

    def show(self, instruction: Instruction, shards: Sequence[Shard], current: int) -> None:
        original = instruction.original
        if instruction.revision.id != self._revision_id:
            self._revision_id = instruction.revision.id
            # Shards that are documents say nothing of the original, so nothing is lost from it.
            worded = any(shard.text.strip() for shard in shards)
            self._lost = uncovered(original, shards) if worded else []
            self.scroll_home(animate=False)
        name = f"Original · {instruction.task_id} · {instruction.task}"
        self.border_title = one_line(name + " · starter set" * instruction.starter)
        self.border_subtitle = "underlined: in no shard" if self._lost else ""
        if not original:
            self._text.update(literal("This record came with no original text.", "$text-muted"))
            return
        marks = [(span, "underline") for span in self._lost]
        starts = []
        for n, shard in enumerate(shards):
            style = shard_colour(n) + " bold on $primary 25%" * (n == current)
            marks += [(span, style) for span in shard.spans]
            starts += [(span[0], n) for span in shard.spans]
        text, parts, done = literal(original, marks=marks), [], 0
        for start, n in sorted(starts):
            number = literal(str(n + 1).translate(_RAISED), f"bold {shard_colour(n)}")
            parts += [text[done:start], number]
            done = start
        self._text.update(Content().join([*parts, text[done:]]))
        if shards and shards[current].spans:
            self.call_after_refresh(self._reveal, text[: shards[current].spans[0][0] + 1])

    def _reveal(self, lead: Content) -> None:
        if self.max_scroll_y and (width := self._text.size.width):
            line = lead.get_height(self._text.styles.get_rules(), width) - 1
            if not self.scroll_y <= line < self.scroll_y + self.size.height - 1:
                self.scroll_to(y=line - 1, animate=False)
