import itertools
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sharding.curation.gradual import merged_down, variants
from sharding.curation.verification import MODES, Tally
from sharding.instruction import Shard
from sharding.simulation.plan import Experiment
from tests.command import lic, lic_json, write_json
from tests.fakes import BAKERY, add_records
from tests.loopback import schema_of

SOURCE = {"question": "Ann has 2 cats. Bo has 3 cats. How many cats?", "answer": "#### 5"}


@given(st.lists(st.lists(st.sampled_from([0.0, 1.0]), max_size=3), min_size=3, max_size=3))
def test_a_result_is_given_early_exactly_when_no_remaining_run_could_change_it(scores):
    def by_the_rule(full, concat, shuffled):
        if not sum(full):
            return "inconclusive"
        return "passed" if 5 * min(sum(concat), sum(shuffled)) >= 4 * sum(full) else "failed"

    endings = [
        [[*s, *rest] for rest in itertools.product([0, 1], repeat=3 - len(s))] for s in scores
    ]
    possible = {by_the_rule(*ending) for ending in itertools.product(*endings)}
    result = Tally(3, dict(zip(MODES, scores, strict=True))).result
    assert result == (possible.pop() if len(possible) == 1 else "incomplete")


async def verified(bench, instruction, concat_answer):
    def answer(request):
        return concat_answer if "- how many" in request.messages[-1]["content"] else "It is 5"

    bench.models.script["assistant"] = [answer] * 30
    todo, _ = await bench.curation.plan_verification([instruction])
    await bench.batches.prepare(todo, Experiment(concurrency=1)).run()
    return bench.study.verifications.of(instruction)


async def test_verification_stops_early_goes_stale_and_reuses_its_full_runs(bench):
    (first,) = add_records(bench, BAKERY)
    failed = await verified(bench, first, "It is 7")
    assert (failed.result, failed.counts, len(failed.failing)) == (
        "failed",
        "full 6/6 concat 0/6 shuf 0/5",
        11,
    )
    assert not (await bench.curation.plan_verification([first]))[0].slots
    bench.study.verifications.override(first, True, "the extractor is at fault", "ana")
    assert bench.study.verifications.of(first).word == "passed by override"

    edited = bench.study.instructions.revise(first, first.shards[:3], "delete", "ana")
    assert (
        bench.study.verifications.of(edited).word,
        bench.study.verifications.of(edited).override,
    ) == ("stale", None)
    passed = await verified(bench, edited, "It is 5")
    assert (passed.word, passed.counts) == ("passed", "full 8/8 concat 8/8 shuf 8/8")
    assert sum(entry.mode == "full" for entry in bench.study.conversations.page()) == 8


@given(st.integers(3, 9), st.data())
def test_merging_down_keeps_the_intent_alone_and_every_fact_in_order(size, data):
    count = data.draw(st.integers(2, size))
    merged = merged_down([Shard(id=n, text=f"s{n}") for n in range(1, size + 1)], count)
    groups = [shard.text.split(". ") for shard in merged]
    assert (len(groups), groups[0]) == (count, ["s1"])
    assert [fact for group in groups for fact in group] == [f"s{n}" for n in range(1, size + 1)]
    assert max(map(len, groups[1:])) - min(map(len, groups[1:])) <= 1


@pytest.mark.parametrize("task", ["translation", "summary", "data2text"])
async def test_documents_are_sharded_by_rule_with_no_call(bench, data, task):
    record = json.loads((data / "instructions" / f"{task}.json").read_text())[0]
    (source,) = add_records(bench, {k: v for k, v in record.items() if k != "shards"})
    shards = (await bench.propose(source)).shards
    assert len(shards) >= 3
    assert not any(shard.blank for shard in shards)
    assert not bench.models.requests


def test_propose_verify_and_gradual_work_in_bulk_and_do_nothing_twice(server):
    def respond(body):
        wanted, prompt = (schema_of(body) or {}).get("properties", {}), str(body["messages"])
        if "segments" in wanted:
            assert "math word problem" in prompt
            cut = ["Ann has 2 cats.", "Bo has 3 cats.", "How many cats?"]
            return {"segments": cut if "Ann has" in prompt else ["1 + 1?"]}
        if "shards" in wanted:
            return {"shards": [{"segment": n, "shard": f"part {n}"} for n in (3, 1, 2)]}
        return {"answer": "5"} if wanted else "5"

    server.respond = respond
    lic("import", write_json("in.json", [SOURCE, {"question": "1 + 1?", "answer": "#### 2"}]))
    assert "1 of 2 proposed, 1 set aside" in lic("propose").stdout
    assert "0 of 0 proposed" in lic("propose").stdout
    assert [(v["task_id"], v["result"]) for v in lic_json("verify")] == [("in/0", "passed")]
    lic("gradual")
    lic("export", "instructions", "out.json")
    sizes = {r["task_id"]: len(r["shards"]) for r in json.loads(Path("out.json").read_text())}
    assert sizes == {"in/0": 3, "in/0/2-shards": 2, "in/0/3-shards": 3}
    assert "2 conversations" in lic("run", "--variants", "--dry-run").stdout


async def test_a_variant_is_linked_to_logs_that_were_waiting_for_it(bench):
    (bakery,) = add_records(bench, BAKERY)
    name = next(variants(bakery))["task_id"]
    log = {"conv_id": "1", "conv_type": "full", "task": "math", "task_id": name}
    trace = [{"role": "user", "content": "how many?"}, {"role": "assistant", "content": "5"}]
    Path("log.jsonl").write_text(json.dumps(log | {"assistant_model": "m", "trace": trace}))
    await bench.import_sources(["log.jsonl"])
    variant = bench.curation.add_variants(bakery)[0]
    assert next(bench.study.conversations.each()).conversation.instruction_id == variant.id
