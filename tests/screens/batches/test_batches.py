import asyncio

from lic_tui.app import LicApp
from sharding.llm.model import ModelError
from tests.fakes import BAKERY, add_records, screen_text, until


async def test_a_batch_shows_its_cost_first_and_goes_on_behind_other_screens(bench):
    add_records(bench, BAKERY)
    bench.models.script["assistant"] = [ModelError("[/INST] broke")]
    bench.models.gate["judge"] = held = asyncio.Event()
    app = LicApp(bench)
    async with app.run_test(size=(80, 24)) as pilot:

        async def see(text):
            await until(lambda: text in screen_text(app), pilot)

        await pilot.press("f8")
        await see("1 conversation to run")
        await pilot.click("#runs")
        await pilot.press("x")
        await see("Runs: Input should be a valid integer")
        await pilot.press("backspace", "2")
        await see("2 conversations to run, with up to about 30 calls")
        assert not bench.models.requests
        await pilot.press("ctrl+s")
        await see("[/INST] broke")
        await see("● bakery/1")
        await pilot.press("home", "enter")
        await see("how many bags are left")
        held.set()
        await see("three bags are given away")
        await pilot.press("f8")
        await see("1 of 2 finished, 1 failed")
