"""The help, the palette and remapping all rest on what a binding says about itself."""

import pkgutil
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import screens
from lic_tui.app import LicApp
from screens.keymap import displaced_actions

MOVING = {"up", "down", "left", "right", "j", "k", "home", "end", "pageup", "pagedown", "enter"}


def every_binding():
    root = Path(screens.__file__).parent
    for found in pkgutil.walk_packages([str(root)], "screens."):
        for name, value in vars(import_module(found.name)).items():
            if isinstance(value, type) and value.__module__ == found.name:
                for binding in vars(value).get("BINDINGS", ()):
                    yield f"{found.name}.{name}: {binding.key}", binding


def actions():
    """All but the unnamed keys that move a cursor or choose what is under it."""
    return [
        (place, binding)
        for place, binding in every_binding()
        if binding.id or binding.show or not set(binding.key.split(",")) <= MOVING
    ]


def test_every_action_has_an_id_a_description_and_a_tooltip():
    assert len(actions()) > 150
    assert [at for at, x in actions() if not (x.id and x.description and x.tooltip)] == []


def test_descriptions_begin_with_a_capital():
    assert [at for at, x in actions() if x.description[:1].islower()] == []


def test_an_id_names_one_action():
    named = defaultdict(set)
    for _, binding in actions():
        if binding.id:
            named[binding.id].add(binding.action.removeprefix("screen."))
    assert {name: does for name, does in named.items() if len(does) > 1} == {}


def test_a_remapping_that_takes_another_actions_only_key_is_pointed_out():
    assert displaced_actions(LicApp, {"curate.accept": "e"}) == [
        "[keys] leaves curate.edit with no key. Give it another."
    ]
    assert displaced_actions(LicApp, {"curate.accept": "e", "curate.edit": "a"}) == []
