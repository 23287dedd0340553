"""A checkbox whose state does not rest on colour."""

from textual.content import Content
from textual.widgets import Checkbox


class Tick(Checkbox):
    DEFAULT_CSS = "Tick:focus > .toggle--label { text-style: bold underline; }"

    @property
    def _button(self) -> Content:
        return Content.styled("[x]", "bold $text-success") if self.value else Content("[ ]")
