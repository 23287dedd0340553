"""Hints inside Audit's panes: they name the user's own keys, and can be clicked."""

from textual import events
from textual.content import Content
from textual.dom import DOMNode
from textual.style import Style
from textual.widgets import Static

from screens.audit.keys import BY_ID
from screens.keymap import key_bound
from screens.text import literal

KEY = "bold $text-accent"


class Hints(Static):
    """Textual would restyle whatever can be clicked as a link, and the keys would not stand out."""

    def on_mount(self) -> None:
        self.auto_links = False

    async def on_click(self, event: events.Click) -> None:
        if label := event.style.meta.get("label"):
            await self.screen.run_action(f"label('{label}')")


def key_for(node: DOMNode, action_id: str) -> str:
    return key_bound(node, BY_ID[action_id])


def hint(node: DOMNode, action_id: str, does: str = "") -> Content:
    """The key, and what it does: by default, in the words of the help."""
    binding = BY_ID[action_id]
    said = Content.assemble((key_for(node, action_id), KEY), " ", literal(does or binding.tooltip))
    return said.stylize(Style.from_meta({"@click": f"screen.{binding.action}"}))
