import pytest

from lic_tui.commands import run
from sharding.labels import outcome
from sharding.simulation.modes import MODES
from tests.fakes import BAKERY, add_records, simulate, until

SHARDS = [shard["shard"] for shard in BAKERY["shards"]]


@pytest.fixture
def bakery(bench):
    return add_records(bench, BAKERY)[0]


def bullets(turn):
    return [line[2:] for line in turn.user.text.splitlines() if line.startswith("- ")]


def roles(bench):
    return [role for role, _ in bench.models.requests]


def test_the_command_offers_every_mode():
    assert tuple(MODES) == run.MODES


async def test_full_sends_the_original_and_skips_the_classifier(bench, bakery):
    bench.models.script["assistant"] = ["It is 5"]
    held = await simulate(bench, bakery, bench.condition(mode="full"))
    assert [(t.user.text, t.label) for t in held.turns] == [(BAKERY["question"], None)]
    assert (roles(bench), outcome(held).best) == (["assistant", "judge"], 1)


async def test_concat_keeps_the_order_and_shuffle_keeps_only_the_first(bench, bakery):
    assert (
        bullets((await simulate(bench, bakery, bench.condition(mode="concat"))).turns[0]) == SHARDS
    )
    conditions = [bench.condition(mode="shuffle-concat", seed=seed) for seed in range(6)]
    orders = [bullets((await simulate(bench, bakery, c)).turns[0]) for c in conditions]
    assert all(order[0] == SHARDS[0] and sorted(order) == sorted(SHARDS) for order in orders)
    assert len({tuple(order) for order in orders}) > 1


async def test_snowball_repeats_each_earlier_turn_once(bench, bakery):
    held = await simulate(bench, bakery, bench.condition(mode="snowball", user="fixed"))
    assert (bullets(held.turns[3]), held.turns[3].user.own_text) == (SHARDS[:3], SHARDS[3])
    assert "user" not in roles(bench)


async def test_a_recap_reuses_the_sharded_conversation_and_adds_one_turn(bench, bakery):
    sharded = await simulate(bench, bakery)
    bench.models.requests.clear()
    bench.models.script["assistant"] = ["It is 5"]
    recap = await simulate(bench, bakery, bench.condition(mode="recap"))
    assert (recap.parent_id, recap.turns[:4], bullets(recap.turns[4])) == (
        sharded.id,
        sharded.turns,
        SHARDS,
    )
    assert (roles(bench).count("assistant"), outcome(recap).best) == (1, 1)


async def test_a_solved_conversation_is_not_asked_again_in_a_recap(bench, bakery):
    bench.models.script["assistant"] = ["It is 5"]
    recap = await simulate(bench, bakery, bench.condition(mode="recap"))
    assert (recap.condition.mode, outcome(recap).best) == ("recap", 1)
    assert roles(bench).count("assistant") == 1


async def test_settings_reach_the_assistant_and_seeds_differ_between_turns(bench, bakery):
    condition = bench.condition(temperature=0.5, max_tokens=77, seed=3, system="Be brief.")
    await simulate(bench, bakery, condition)
    sent = [request for role, request in bench.models.requests if role == "assistant"]
    assert {(request.temperature, request.max_tokens) for request in sent} == {(0.5, 77)}
    assert sent[0].messages[0]["content"].endswith("Be brief.")
    assert len({request.seed for request in sent}) == 4


async def test_a_fork_asks_a_turn_again_and_leaves_its_parent_alone(bench, bakery):
    parent = await simulate(bench, bakery)
    live = bench.fork(parent, 2, text="four dozen rolls", assistant="other", playing=False)
    await until(lambda: not live.running)
    forked = bench.study.conversations.get(live.conversation.id).conversation
    assert (forked.purpose, forked.parent_id, forked.state) == ("fork", parent.id, "finished")
    assert (forked.turns[1].user.text, forked.condition.assistant) == ("four dozen rolls", "other")
    assert forked.turns[0] == parent.turns[0]
    assert bench.study.conversations.get(parent.id).conversation == parent
