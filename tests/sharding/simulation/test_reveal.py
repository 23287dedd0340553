from hypothesis import given
from hypothesis import strategies as st

from benchmarks.reveal import measure
from sharding.instruction import Shard
from sharding.simulation.reveal import examine, suggest
from tests.fakes import BAKERY

SHARDS = [Shard(id=shard["shard_id"], text=shard["shard"]) for shard in BAKERY["shards"]]


def test_a_number_counts_by_value_however_it_is_written():
    assert suggest("they go 6 to a bag", SHARDS, {"1"}).id == 3
    assert suggest("forty-eight get baked", SHARDS, {"1"}).id == 2


def test_small_talk_and_facts_already_revealed_suggest_nothing():
    assert suggest("no idea, sorry", SHARDS, {"1"}) is None
    assert suggest("as I said, 48 rolls, and I mean bags", SHARDS, {"1", "2"}) is None


def test_a_second_shard_is_reported_with_its_evidence():
    message = "48 rolls each morning, packed six to a bag"
    (leak,) = examine(message, SHARDS[1], SHARDS, {"1"}).leaked
    assert (leak.shard.id, leak.numbers, leak.words) == (3, ("six",), ("packed",))
    assert not examine(message, SHARDS[1], SHARDS, {"1", "3"}).leaked


def test_a_message_without_its_number_gives_only_part():
    assert examine("some bags are given away", SHARDS[3], SHARDS, {"1"}).dropped.numbers == (
        "three",
    )


def test_chinese_is_matched_without_spaces():
    shards = [Shard(id=1, text="面包店每天烤面包"), Shard(id=2, text="有些袋子被送给邻居")]
    assert suggest("我们把袋子送给邻居了", shards, set()).id == 2


@given(st.lists(st.text(max_size=40), min_size=1, max_size=4))
def test_a_shard_sent_verbatim_is_whole_and_alone(texts):
    shards = [Shard(id=n, text=text) for n, text in enumerate(texts)]
    reveal = examine(texts[0], shards[0], shards, set())
    assert (reveal.dropped, reveal.leaked) == (None, ())


def test_the_suggestion_mostly_agrees_with_the_simulator_in_the_public_log(data):
    files = [data / "instructions" / name for name in ("math.json", "logged.json")]
    counts = measure(data / "logs/math.jsonl", files)
    assert counts["turns with a shard: agreed"] > 0.85 * counts["turns with a shard"] > 0
