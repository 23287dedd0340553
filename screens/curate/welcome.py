"""What an empty study shows."""

from dataclasses import replace

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.widgets import Button, Static

from screens.curate import keys

_WAYS = (
    ("starter", "b  Starter set", "examples of all seven tasks, ready to try"),
    ("import", "i  Import", "a file of instructions or of problems"),
    ("type_in", "t  Type one in", "a problem of your own, with its answer"),
)


class Welcome(Vertical):
    BORDER_TITLE = "This study is empty"
    BINDINGS = [
        *(
            replace(key, action=f"screen.{key.action}", show=True)
            for action, _, _ in _WAYS
            for key in keys.BINDINGS
            if isinstance(key, Binding) and key.action == action
        ),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]

    def compose(self) -> ComposeResult:
        yield Static(
            "Here you cut instructions into shards and review them. Then you play or watch a "
            "conversation that reveals one shard a turn. Begin with some instructions:"
        )
        for action, label, detail in _WAYS:
            with Horizontal():
                yield Button(label, action=f"screen.{action}", compact=True)
                yield Static(detail, classes="hint")
        yield Static("The starter set stays out of reports and exports.", classes="hint last")
