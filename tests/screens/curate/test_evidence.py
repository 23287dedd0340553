from lic_tui.app import LicApp
from screens.curate.diff import shard_diff
from sharding.instruction import Shard
from tests.fakes import BAKERY, add_records, screen_text, until
from tests.screens.curate.test_curate import TEXTS, shows, stored, texts

ONE, TWO, THREE, FOUR = TEXTS


def bakery(*shards):
    """Ids from 0, as some files have them, while the screen counts from 1."""
    return BAKERY | {"shards": [{"shard_id": n, "shard": text} for n, text in enumerate(shards)]}


def marked(widget):
    content = widget.query_one("Static").content
    return [content.plain[s.start : s.end] for s in content.spans if "reverse" in str(s.style)]


async def test_findings_follow_the_typing_and_go_when_it_is_cancelled(bench):
    add_records(bench, BAKERY)
    async with LicApp(bench).run_test() as pilot:
        await shows(pilot, "5 Wording     ✓")
        await pilot.press("j", "e", "space", "7", "7")
        await shows(pilot, "5 Wording     !")
        assert texts(bench) == TEXTS
        await pilot.press("escape")
        await shows(pilot, "5 Wording     ✓")


async def test_a_key_or_a_click_jumps_to_a_finding_and_marks_its_words(bench):
    add_records(bench, bakery(ONE, TWO.replace("48", "84"), THREE, FOUR))
    async with LicApp(bench).run_test() as pilot:
        screen = pilot.app.screen
        await pilot.press("full_stop")
        await shows(pilot, "Finding 1/")
        assert marked(screen.original) == ["48"]
        await pilot.press("escape", "k")
        await until(lambda: "Finding 1/" not in screen_text(pilot.app), pilot)
        await pilot.click("#P5-findings", offset=(3, 0))
        await shows(pilot, "Wording · warning · shard 2")
        assert (screen.shards.at, marked(screen.shards)) == (1, ["84"])
        assert screen.desk.verdicts == {}
        await pilot.press("c")
        await shows(pilot, "-48 +84")


async def test_one_key_takes_a_better_first_shard(bench):
    add_records(bench, bakery(TWO, ONE, THREE, FOUR))
    async with LicApp(bench).run_test() as pilot:
        await shows(pilot, "y fix")
        await pilot.press("y")
        await until(lambda: texts(bench) == TEXTS, pilot)


async def test_one_key_takes_a_suggested_split(bench):
    add_records(bench, bakery(ONE, THREE, f"{TWO}. {FOUR}"))
    async with LicApp(bench).run_test() as pilot:
        await pilot.press("y")
        await until(lambda: texts(bench) == [ONE, THREE, f"{TWO}.", FOUR], pilot)
        assert stored(bench).revision.action == "split"


async def test_shuffling_keeps_the_first_shard_first_and_saves_nothing(bench):
    add_records(bench, bakery(ONE, TWO, THREE))
    async with LicApp(bench).run_test() as pilot:
        await pilot.press("o")
        await shows(pilot, "another order")
        shown = pilot.app.screen.query_one("VerticalScroll Static").content.plain
        assert shown.splitlines() == [f"1 {ONE}", f"3 {THREE}", f"2 {TWO}"]
    assert stored(bench).revision.number == 1


async def test_a_review_of_other_shards_is_shown_as_stale(bench):
    add_records(bench, BAKERY)
    async with LicApp(bench).run_test(size=(120, 40)) as pilot:
        await pilot.press("a", "j", "J")
        await shows(pilot, "stale: you accepted other shards")
        await pilot.press("u")
        await shows(pilot, "accepted by ana")


def test_a_diff_numbers_each_side_and_marks_only_the_changed_words():
    before, after = (
        [Shard(id=0, text=text) for text in side]
        for side in (["a", "[b] c and d"], ["a", "[b] c", "d e"])
    )
    diff = shard_diff(before, after)(80)
    assert diff.plain.splitlines() == ["  1 a", "- 2 [b] c and d", "+ 2 [b] c", "+ 3 d e"]
    changed = [s for s in diff.spans if "strike" in s.style or "underline" in s.style]
    assert [diff.plain[s.start : s.end] for s in changed] == ["and", "e"]


async def test_two_clicks_on_one_spot_turn_one_verdict_twice(bench):
    add_records(bench, BAKERY)
    async with LicApp(bench).run_test() as pilot:
        await pilot.press("1")
        await shows(pilot, "needs is lost")
        spot = pilot.app.screen.query_one("#P2").region.offset
        for _ in range(2):
            await pilot.click(offset=spot)
            await pilot.pause()
        assert pilot.app.screen.desk.verdicts == {"P1": True, "P2": False}
