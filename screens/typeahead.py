"""Keys typed faster than the app draws, each delivered to where the one before left the focus."""

import asyncio
from collections import deque

from textual import events, on
from textual.app import App
from textual.message import Message

_PATIENCE = 0.3


class _Follower(Message):
    """Sent after a key. Queues keep their order, so it reaches the app once the key is handled."""


class KeysInOrder(App[None]):
    """Textual hands every key of a burst to the widget that had the focus when the burst began."""

    def __init__(self) -> None:
        super().__init__()
        self._held: deque[events.Event | None] = deque()
        self._follower: _Follower | None = None

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            # None is a round with no key, for a dialog or a message that the key has set off.
            self._held += (event, None)
            if self._follower is None:
                await self._deliver()
        else:
            await super().on_event(event)

    @on(_Follower)
    async def _followed(self, follower: _Follower) -> None:
        if follower is self._follower:
            await self._deliver()

    async def _deliver(self) -> None:
        self._follower = None
        if self._held and self.screen_stack:
            target, follower = self.focused or self.screen, _Follower()
            self._follower = follower
            if event := self._held.popleft():
                await super().on_event(event)
            if not (target.is_attached and target.post_message(follower)):
                self.post_message(follower)
            # It is lost if a widget on its way is removed.
            asyncio.get_running_loop().call_later(_PATIENCE, self._give_up_on, follower)

    def _give_up_on(self, follower: _Follower) -> None:
        if follower is self._follower:
            self.post_message(follower)
