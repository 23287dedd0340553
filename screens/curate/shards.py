"""The shards of the instruction in hand, with a cursor."""

from bisect import bisect_right
from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.widgets import Static

from screens.curate.original import shard_colour
from screens.text import literal
from sharding.instruction import Shard

_LONGEST = 1200
_NO_SHARDS = "No shards yet.\n\ng  has the model propose them\nn  writes one by hand"


class ShardList(VerticalScroll):
    BINDINGS = [
        Binding("down,j", "move(1)", "next shard", show=False, id="curate.next_shard"),
        Binding("up,k", "move(-1)", "previous shard", show=False, id="curate.previous_shard"),
        Binding("enter", "screen.type('edit')", show=False),
    ]

    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self._text = Static()
        self._shards: Sequence[Shard] = ()
        self._tops: list[int] = []
        self.at = 0

    def compose(self) -> ComposeResult:
        yield self._text

    def show(self, shards: Sequence[Shard], at: int) -> None:
        self._shards, self.at = shards, max(0, min(at, len(shards) - 1))
        if not shards:
            self._text.update(literal(_NO_SHARDS, "$text-muted"))
            return
        digits = len(str(len(shards)))
        width = max(8, self.scrollable_content_region.width - digits - 2)
        lines: list[Content] = []
        self._tops = []
        for n, shard in enumerate(shards):
            self._tops.append(len(lines))
            lead = f"{'▸' if n == self.at else ' '}{n + 1:>{digits}} "
            for line in _wording(shard).expand_tabs(4).wrap(width):
                padded = line.truncate(width, pad=True)
                row = Content.assemble((lead, f"bold {shard_colour(n)}"), padded)
                lines.append(row.stylize("on $primary 25%") if n == self.at else row)
                lead = " " * len(lead)
        self._text.update(Content("\n").join(lines))
        top, bottom = [*self._tops, len(lines)][self.at : self.at + 2]
        region = Region(0, top, 1, min(bottom - top, self.size.height))
        self.call_after_refresh(self.scroll_to_region, region, animate=False)

    def action_move(self, steps: int) -> None:
        self.show(self._shards, self.at + steps)
        self.post_message(self.Moved())

    def on_resize(self) -> None:
        self.show(self._shards, self.at)

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self._text)
        if offset is not None and self._shards and self.can_focus:
            self.action_move(bisect_right(self._tops, offset.y) - 1 - self.at)
            if event.chain > 1:
                await self.run_action("screen.type('edit')")


def _wording(shard: Shard) -> Content:
    documents = shard.source.get("doc_idxs") if isinstance(shard.source, dict) else None
    notes = [f"documents {documents}"] if documents else ["(empty)"] * shard.blank
    if len(shard.text) > _LONGEST:
        notes.append(f"… {len(shard.text) - _LONGEST:,} more characters; e shows them")
    parts = [literal(shard.text[:_LONGEST]), *(literal(note, "$text-muted") for note in notes)]
    return Content(" ").join(part for part in parts if part)
