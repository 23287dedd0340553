import pytest

from sharding.curation.checks import check
from sharding.curation.critique import critique
from sharding.instruction import Instruction, Revision, Shard
from sharding.llm.model import Completion
from sharding.prompts import Prompts
from sharding.value import LicError
from tests.fakes import BAKERY

ONE, TWO, THREE, FOUR = TEXTS = [shard["shard"] for shard in BAKERY["shards"]]


class Critic:
    name = "critic"

    def __init__(self, said=None):
        self.said, self.compact, self.requests = said, said is None, []

    async def structured(self, request, schema, accept=None):
        self.requests.append(request)
        return self.said

    async def complete(self, request, on_text=None):
        return Completion(text="there are 999 unicorns")


def bakery(*texts, task="math"):
    shards = [Shard(id=n, text=text, source={"tag": n}) for n, text in enumerate(texts)]
    return Instruction(
        id="i",
        task=task,
        task_id="bakery/1",
        original=BAKERY["question"],
        fields=BAKERY,
        revision=Revision(shards=shards),
    )


async def ask(model, instruction):
    return await critique(model, Prompts(), instruction, check(instruction))


async def test_the_model_hears_the_findings_and_imported_keys_follow_their_shards():
    written = [(1, ONE), (2, TWO), (0, THREE), (3, " ")]
    model = Critic({"critique": "No.", "shards": [{"from": n, "shard": s} for n, s in written]})
    said = await ask(model, bakery(ONE, TWO.replace("48", "84"), FOUR))
    assert "P5, shard 2: " in model.requests[0].messages[0]["content"]
    assert [(s.id, s.text, s.source) for s in said.shards] == [
        (1, ONE, {"tag": 0}),
        (2, TWO, {"tag": 1}),
        (3, THREE, None),
    ]


async def test_an_empty_repair_changes_nothing():
    instruction = bakery(*TEXTS)
    said = await ask(Critic({"critique": "Sound.", "shards": []}), instruction)
    assert not said.changes(instruction.shards)


@pytest.mark.parametrize(
    "texts",
    [
        [ONE, TWO.replace("48", "84"), THREE, FOUR],
        [ONE, TWO, THREE],
        [TWO, ONE, THREE, FOUR],
        [ONE, THREE, f"{TWO}. {FOUR}"],
    ],
)
async def test_a_small_model_mends_what_is_flagged_and_its_inventions_are_left_out(texts):
    instruction = bakery(*texts)
    assert any(finding.severity == "warning" for finding in check(instruction))
    said = await ask(Critic(), instruction)
    assert not [f for f in check(instruction, said.shards) if f.severity == "warning"]
    mended = [shard.text for shard in said.shards]
    assert len(mended) == 4 and mended[0] == ONE and THREE in mended


async def test_a_changed_number_is_put_back_and_the_wording_kept():
    said = await ask(Critic(), bakery(ONE, TWO.replace("48", "84"), THREE, FOUR))
    assert [shard.text for shard in said.shards] == TEXTS


async def test_documents_are_not_reworded():
    with pytest.raises(LicError, match="by hand"):
        await critique(Critic(), Prompts(), bakery(*TEXTS, task="translation"), [])
