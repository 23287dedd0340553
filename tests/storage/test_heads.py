from storage import heads
from tests.fakes import BAKERY, add_records


def test_instructions_loaded_together_equal_those_loaded_one_by_one(bench, monkeypatch):
    monkeypatch.setattr(heads, "_IDS_A_QUERY", 2)
    add_records(bench, *(BAKERY | {"task_id": f"bakery/{number}"} for number in range(5)))
    singly = add_records(bench, BAKERY | {"shards": BAKERY["shards"][:3]})[::-1]
    assert {instruction.revision.number for instruction in singly} == {1, 2}
    assert heads.load_heads(bench.study.database, [each.id for each in singly]) == singly
