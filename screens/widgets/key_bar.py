"""The last line of every screen and dialog: the keys that apply now."""

from textual.app import ComposeResult
from textual.widgets import Footer
from textual.widgets._footer import FooterKey

_QUIT = "app.quit"


class KeyBar(Footer):
    """Keys come most useful first, so those that do not fit are left off whole, from the end."""

    DEFAULT_CSS = "KeyBar FooterKey.-quit { dock: right; margin-right: 0; }"

    def __init__(self, *, offer_quit: bool = False) -> None:
        super().__init__(compact=True, show_command_palette=False)
        self._offer_quit = offer_quit
        self._width = 0

    def compose(self) -> ComposeResult:
        keys = [key for key in super().compose() if isinstance(key, FooterKey)]
        # A dialog inherits its way out, which would otherwise stand before its own keys.
        keys.sort(key=lambda key: key.action == "cancel")
        if self._offer_quit and self._bindings_ready:
            keys += self._quit()
        self._width = self.app.size.width
        room = self._width + 1
        for key in keys:
            key.key_display = key.key_display.replace("⏎", "enter")
            room -= len(f"{key.key_display} {key.description} ")
            if room >= 0:
                yield key

    def on_resize(self) -> None:
        # New keys change the virtual size, which is a resize too, and must not set off a loop.
        if self._width != self.app.size.width:
            self.call_after_refresh(self.recompose)

    def _quit(self) -> list[FooterKey]:
        bound = (active.binding for active in self.screen.active_bindings.values())
        return [
            FooterKey(
                x.key, self.app.get_key_display(x), x.description, x.action, classes="-quit"
            ).data_bind(compact=Footer.compact)
            for x in bound
            if x.id == _QUIT
        ][:1]
