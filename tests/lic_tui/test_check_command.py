from tests.command import lic, lic_json, write_json


def test_check_lists_findings_and_still_succeeds():
    record = {
        "task_id": "pens/1",
        "task": "math",
        "question": "Ann has four pens. How many pens has she?",
        "answer": "#### 4",
        "shards": [
            {"shard_id": 1, "shard": "how many pens has Ann?"},
            {"shard_id": 2, "shard": "Ann has 9 pens"},
        ],
    }
    lic("import", write_json("pens.json", [record]))
    assert {
        "task_id": "pens/1",
        "property": "P5",
        "shard_id": 2,
        "severity": "warning",
        "message": 'It says "9" where the original says "four".',
    } in lic_json("check")
    assert "with a warning: 1 of 1" in lic("check").stdout
    assert lic_json("check", "--status", "accepted") == []
