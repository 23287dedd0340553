from textual.app import App

from screens.settings import SettingsDialog
from sharding.llm.model import ROLES, ModelError
from sharding.value import LicError


class Choices:
    def __init__(self, problem=None, **roles):
        self.saved = dict.fromkeys(ROLES, "local") | roles
        self.problem, self.probed = problem, []

    def roles(self):
        return dict(self.saved)

    def set_roles(self, roles):
        if self.problem:
            raise LicError(self.problem)
        self.saved = roles

    async def probe(self, name):
        self.probed.append(name)
        if name != "local":
            raise ModelError("no model [/INST] List[int]")
        return "answered in 0.1 s"

    def endpoints(self):
        return ["lab:MODEL · http://[::1]:8000/v1 · no key"]


class Host(App):
    def __init__(self, choices):
        super().__init__()
        self.choices, self.results = choices, []

    def on_mount(self):
        self.push_screen(SettingsDialog(self.choices), self.results.append)

    def text(self):
        return "\n".join(strip.text for strip in self.screen._compositor.render_strips())


async def test_roles_are_chosen_and_saved_by_keyboard_on_a_small_terminal():
    app = Host(Choices())
    async with app.run_test(size=(80, 24)) as pilot:
        await pilot.pause()
        for part in ("the model under study", "no judge for a paper", "[::1]:8000", "Cancel"):
            assert part in app.text()
        await pilot.press("ctrl+n", "down", *"lab:q", "enter")
    assert app.results == [True]
    assert list(app.choices.saved.values()) == ["gpt-4o", "lab:q", "local", "local"]


async def test_the_caution_about_the_embedded_model_is_shown_only_while_a_role_has_it():
    app = Host(Choices(**dict.fromkeys(ROLES, "gpt-4o")))
    async with app.run_test(size=(80, 24)) as pilot:
        await pilot.pause()
        assert "no judge for a paper" not in app.text()
        await pilot.press("down", *"local")
        assert "no judge for a paper" in app.text()
        marked = [x.content for x in app.screen.query("Label") if x.styles.text_style.underline]
        assert marked == ["Assistant"]


async def test_each_model_is_tested_once_and_cancelling_saves_nothing():
    app = Host(Choices(judge="nope"))
    async with app.run_test(size=(80, 24)) as pilot:
        await pilot.click("#test")
        await pilot.pause()
        await app.workers.wait_for_complete()
        await pilot.pause()
        assert app.text().count("✓ answered") == 3
        assert "✗ no model [/INST] List[int]" in app.text()
        await pilot.click("#proposer")
        await pilot.press("x")
        await pilot.pause()
        assert app.text().count("✓ answered") == 2
        await pilot.click("#cancel")
        await pilot.pause()
    assert sorted(app.choices.probed) == ["local", "nope"]
    assert app.results == [None]
    assert app.choices.saved["proposer"] == "local"


async def test_a_failed_save_keeps_the_dialog_and_what_was_typed():
    app = Host(Choices(problem="lic.toml is [read-only]"))
    async with app.run_test(size=(80, 24)) as pilot:
        await pilot.press(*"mine", "ctrl+s")
        await pilot.pause()
        assert "Not saved: lic.toml is [read-only]" in app.text()
        assert "mine" in app.text()
        assert not app.results
