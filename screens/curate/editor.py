"""The box in which a shard or a note is typed, under the text that it is about."""

from dataclasses import dataclass

from textual import events
from textual.binding import Binding
from textual.message import Message

from screens.curate.desk import Typing
from screens.widgets.literal_area import LiteralArea

_TITLES = {
    "edit": "Edit shard {}",
    "add": "New shard {}",
    "split": "Split shard {}: enter cuts at the cursor",
    "accepted": "Accept, with a note",
    "rejected": "Reject, with a note if you wish",
}


class Editor(LiteralArea):
    BINDINGS = [
        Binding("enter,ctrl+s", "save", "Save", id="editor.save", tooltip="Store what I typed"),
        Binding("ctrl+j", "new_line", "New line", id="editor.new_line", tooltip="Without saving"),
        Binding(
            "escape",
            "screen.close_editor",
            "Cancel",
            priority=True,
            id="editor.cancel",
            tooltip="Drop what I typed",
        ),
    ]

    @dataclass
    class Saved(Message):
        typing: Typing
        cursor: int

    def __init__(self) -> None:
        super().__init__(highlight_cursor_line=False)
        self.display = False
        self._began: Typing | None = None
        self._loaded = ""

    @property
    def typing(self) -> Typing | None:
        # Loading evens out line endings, which alone must not count as an edit.
        if self._began is None or self.text == self._loaded:
            return self._began
        return self._began.but(text=self.text)

    def begin(self, typing: Typing) -> None:
        self.load_text(typing.text)
        self._began, self._loaded = typing, self.text
        self.border_title = _TITLES[typing.purpose].format(typing.at + 1)
        self.display = True
        self.screen.set_focus(self)
        self.move_cursor(self.document.end)
        if typing.purpose == "split":
            first = self.document.get_line(0)
            joints = (first.find(joint) for joint in (". ", "; ", ", ", " and "))
            middle = first.rfind(" ", 0, len(first) // 2 + 1)
            self.move_cursor((0, next((at for at in joints if at > 0), middle) + 1))

    def end(self) -> None:
        self._began, self.display = None, False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self._began is not None

    def on_key(self, event: events.Key) -> None:
        # A priority binding would overtake letters that arrived in the same burst, and lose them.
        if event.key == "enter":
            event.prevent_default()

    def action_new_line(self) -> None:
        self.insert("\n")

    def action_save(self) -> None:
        if typing := self.typing:
            before = self.get_text_range((0, 0), self.cursor_location)
            exact = typing.but(text=self.text) if typing.purpose == "split" else typing
            self.post_message(self.Saved(exact, len(before)))
