"""Every action that has a key, by the id under which a user can give it another."""

import pkgutil
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from textual.binding import Binding
from textual.dom import DOMNode

import screens


def key_of(node: DOMNode, action_id: str, default: str) -> str:
    """The key to name in a hint: the user's own for this action, or else `default`."""
    own = node.app._keymap.get(action_id)
    return node.app.get_key_display(Binding(own.split(",")[0].strip(), "")) if own else default


def remappable(app: type[Any]) -> dict[str, Binding]:
    """Loads every screen, so it is not for the way to the first one."""
    found: dict[str, Binding] = {}
    for owner in (app, *_classes()):
        for binding in vars(owner).get("BINDINGS", ()):
            if isinstance(binding, Binding) and binding.id:
                found.setdefault(binding.id, binding)
    return dict(sorted(found.items()))


def unknown_actions(app: type[Any], keys: Mapping[str, str]) -> str | None:
    """A complaint about remapped ids that no action has."""
    unknown = sorted(keys.keys() - remappable(app).keys()) if keys else []
    return (
        f"[keys] names no action {', '.join(unknown)}. `lic keys` lists them." if unknown else None
    )


def _classes() -> Iterator[type[Any]]:
    for module in pkgutil.walk_packages(screens.__path__, "screens."):
        for member in vars(import_module(module.name)).values():
            if isinstance(member, type) and member.__module__ == module.name:
                yield member
