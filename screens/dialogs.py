"""The frame of every dialog, and the small dialogs that all screens use."""

from typing import TypeVar

from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from screens.text import literal
from screens.widgets.key_bar import KeyBar

Result = TypeVar("Result")


class Dialog(ModalScreen[Result]):
    """A titled box over the current screen. Escape gives None. Subclasses write `body`."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 60%; }
    Dialog > #dialog {
        width: 76; max-width: 100%; height: auto; max-height: 100%;
        border: round $primary; border-title-color: $text; border-title-style: bold;
        background: $surface; padding: 0 1;
    }
    Dialog .buttons { height: 1; margin-top: 1; align-horizontal: right; }
    Dialog .buttons Button { margin-left: 2; }
    Dialog Button.-style-default { background: $foreground 12%; }
    Dialog Button.-style-default:hover { background: $foreground 22%; }
    Dialog Button.-textual-compact:ansi:disabled { border: none !important; text-style: dim; }
    Dialog ToastRack { dock: top; align: right top; }
    Dialog Toast { padding: 0 1; }
    Dialog .hint { color: $text-muted; }
    Dialog .error { color: $text-error; }
    """
    BINDINGS = [
        Binding("escape", "cancel", "Cancel", id="dialog.cancel", tooltip="Close this dialog")
    ]

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading = heading

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as box:
            box.border_title = literal(self.heading)
            yield from self.body()
        yield KeyBar()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def action_cancel(self) -> None:
        self.dismiss(None)

    def dismiss(self, result: Result | None = None) -> AwaitComplete:
        # Textual removes the widgets before it stops the workers, which then draw on nothing.
        self.workers.cancel_node(self)
        return super().dismiss(result)


class Confirm(Dialog[bool]):
    """A yes-or-no question."""

    DEFAULT_CSS = "Confirm VerticalScroll { height: auto; max-height: 16; }"
    AUTO_FOCUS = "#yes"
    BINDINGS = [
        Binding("y", "answer(True)", "Yes", id="confirm.yes", tooltip="Go ahead"),
        Binding("n", "answer(False)", "No", id="confirm.no", tooltip="Change nothing"),
    ]

    def __init__(self, heading: str, question: str, yes: str = "Yes", no: str = "Cancel") -> None:
        super().__init__(heading)
        self._question, self._yes, self._no = question, yes, no

    def body(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(literal(self._question))
        with Horizontal(classes="buttons"):
            yield Button(self._yes, "primary", id="yes", compact=True)
            yield Button(self._no, id="no", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.action_answer(event.button.id == "yes")

    def action_answer(self, answer: bool) -> None:
        self.dismiss(answer)
