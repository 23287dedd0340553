import asyncio

from lic_tui.app import LicApp
from sharding.llm.model import ModelError
from tests.fakes import BAKERY, HOSTILE, add_records, screen_text, until
from tests.screens.curate.test_curate import SECOND, TEXTS, UNSHARDED, shows, stored, texts

REPAIRED = [*TEXTS[:3], "the bakery gives three bags away"]
CRITIQUE = {
    "critique": f"Shard 4 names nobody. {HOSTILE}",
    "shards": [{"from": n, "shard": text} for n, text in enumerate(REPAIRED, 1)],
}


def only_full_is_right(request):
    return "5" if BAKERY["question"] in request.messages[-1]["content"] else "6"


async def test_a_repair_is_shown_as_a_diff_kept_for_later_and_taken(bench):
    add_records(bench, BAKERY)
    bench.models.script["proposer"] = [ModelError("Down."), CRITIQUE]
    async with LicApp(bench).run_test() as pilot:
        await pilot.press("r")
        await shows(pilot, "r tries again. Down.")
        await pilot.press("r")
        await shows(pilot, "+ 4 the bakery gives")
        await pilot.press("escape")
    async with LicApp(bench).run_test() as pilot:
        await shows(pilot, "A critique is waiting")
        assert texts(bench) == TEXTS
        await pilot.press("r", "y")
        await until(lambda: texts(bench) == REPAIRED, pilot)
        assert stored(bench).revision.action == "repair"


async def test_a_repair_cannot_be_taken_over_shards_that_changed_meanwhile(bench):
    add_records(bench, BAKERY)
    bench.models.gate["proposer"] = gate = asyncio.Event()
    bench.models.script["proposer"] = [CRITIQUE]
    async with LicApp(bench).run_test() as pilot:
        await pilot.press("r", "j", "d")
        gate.set()
        await shows(pilot, "A critique is waiting")
        await pilot.press("r", "y")
        await shows(pilot, "have changed since")
        await pilot.press("n")
        await until(lambda: "critique is waiting" not in screen_text(pilot.app), pilot)
    assert stored(bench).revision.action == "delete"


async def test_an_edit_by_somebody_else_while_the_diff_is_open_is_not_replaced(bench):
    [seen] = add_records(bench, BAKERY)
    bench.models.script["proposer"] = [CRITIQUE]
    async with LicApp(bench).run_test() as pilot:
        await pilot.press("r")
        await shows(pilot, "Take the repair")
        bench.study.instructions.revise(seen, seen.shards[:2], "delete", "bo")
        await pilot.press("y")
        await shows(pilot, "Not saved. The shards have changed")
    assert texts(bench) == TEXTS[:2]


async def test_verification_is_counted_overridden_made_stale_and_opened(bench):
    add_records(bench, BAKERY)
    bench.models.script["assistant"] = [only_full_is_right] * 30
    async with LicApp(bench).run_test() as pilot:
        await pilot.press("v")
        await shows(pilot, "✗ failed")
        await until(lambda: "Verifying" not in screen_text(pilot.app), pilot)
        for counts in bench.study.verifications.of(stored(bench)).counts.split(" shuf"):
            assert counts in screen_text(pilot.app)
        await pilot.press("V", "tab", "tab", "enter")
        await shows(pilot, "needs a reason")
        await pilot.press("o", "k", "enter", "enter")
        await shows(pilot, "✓ passed by override")
        await pilot.press("j", "J")
        await shows(pilot, "stale: v verifies again")
        await pilot.press("V", "enter")
        await until(lambda: pilot.app.current_mode == "converse", pilot)


async def test_bulk_verification_shows_its_size_first_keeps_to_the_search_and_stops(bench):
    add_records(bench, BAKERY, SECOND)
    bench.models.gate["assistant"] = asyncio.Event()
    async with LicApp(bench).run_test() as pilot:
        await pilot.press("slash", "slash", "2", "enter", "B")
        await shows(pilot, "1 of 1 instructions need runs. At most 30")
        assert not bench.models.requests
        await pilot.press("v")
        await shows(pilot, "Verifying: 0 of 30")
        await pilot.press("B", "s")
        await until(lambda: "Verifying:" not in screen_text(pilot.app), pilot)
        assert bench.batches.started[0].halted


async def test_a_bulk_proposal_lands_on_the_open_instruction(bench):
    add_records(bench, UNSHARDED)
    bench.models.script["proposer"] = [
        {"segments": ["bakes 48 rolls", "six to a bag", "How many bags"]},
        {"shards": [{"segment": n, "shard": f"piece {n}"} for n in (3, 1, 2)]},
    ]
    async with LicApp(bench).run_test() as pilot:
        await pilot.press("B")
        await shows(pilot, "1 without shards")
        await pilot.press("g")
        await shows(pilot, "1 piece 3")


async def test_variants_join_the_queue(bench):
    add_records(bench, BAKERY)
    async with LicApp(bench).run_test() as pilot:
        await pilot.press("G")
        await shows(pilot, "Gradual sharding")
        await pilot.press("y")
        await until(lambda: len(bench.study.instructions.page()) > 1, pilot)
    assert {2, 3} <= {len(other.shards) for other in bench.study.instructions.each()}


async def test_the_hint_beside_a_verification_names_the_users_own_key(bench):
    add_records(bench, BAKERY)
    bench.models.script["assistant"] = ["5"] * 30
    async with LicApp(bench).run_test() as pilot:
        pilot.app.set_keymap({"curate.verification": "Z"})
        await pilot.press("v")
        await shows(pilot, "Z more")
