"""What an empty study shows."""

from dataclasses import replace

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.widgets import Button, Static

from screens.curate import keys
from screens.text import literal

_WAYS = (
    ("starter_set", "examples of all seven tasks, ready to try"),
    ("import", "a file of instructions or of problems"),
    ("type_one_in", "a problem of your own, with its answer"),
)
_BY_ID = {binding.id: binding for binding in keys.BINDINGS}


class Welcome(Vertical):
    BORDER_TITLE = "This study is empty"
    BINDINGS = [
        *(
            replace(binding, action=f"screen.{binding.action}", show=True)
            for binding in (_BY_ID[f"curate.{name}"] for name, _ in _WAYS)
        ),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]

    def compose(self) -> ComposeResult:
        yield Static(
            "Here you cut instructions into shards and review them. Then you play or watch a "
            "conversation that reveals one shard a turn. Begin with some instructions:"
        )
        for name, detail in _WAYS:
            binding = _BY_ID[f"curate.{name}"]
            label = literal(f"{keys.key(name)}  {binding.description}")
            with Horizontal():
                yield Button(label, action=f"screen.{binding.action}", compact=True)
                yield Static(detail, classes="hint")
        yield Static("The starter set stays out of reports and exports.", classes="hint last")
