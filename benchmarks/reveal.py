"""How often the model-free shard suggestion agrees with the simulator in a log.

Usage: python benchmarks/reveal.py LOG.jsonl INSTRUCTIONS.json...
"""

import json
import sys
from collections import Counter
from pathlib import Path

from sharding.instruction import Shard
from sharding.simulation.reveal import examine, suggest


def user_turns(trace):
    """Each message with the id of its shard, which is logged just before or just after it."""
    turns, text, shard_id = [], None, None
    for entry in trace:
        content = entry["content"]
        if entry["role"] == "user":
            text = content
        elif entry["role"] == "log" and content["type"] in ("shard_revealed", "hint_revealed"):
            shard_id = str(content.get("shard_id", content.get("hint_id")))
        elif entry["role"] == "assistant" and text is not None:
            turns.append((text, shard_id))
            text = shard_id = None
    return turns


def measure(log, files):
    shards_of = {
        record["task_id"].replace("/", "-"): [
            Shard(id=str(shard["shard_id"]), text=shard["shard"]) for shard in record["shards"]
        ]
        for file in files
        for record in json.loads(file.read_bytes())
    }
    counts = Counter()
    for line in log.read_bytes().splitlines():
        record = json.loads(line)
        shards = shards_of.get(record["task_id"].replace("/", "-"))
        if not shards or not record["conv_type"].startswith(("sharded", "lazy")):
            continue
        revealed = {shards[0].id}
        for text, shard_id in user_turns(record["trace"])[1:]:
            own = next((s for s in shards if s.id == shard_id and s.id not in revealed), None)
            kind = "with a shard" if own else "with none"
            reveal = examine(text, own, shards, revealed)
            counts[f"turns {kind}"] += 1
            counts[f"turns {kind}: agreed"] += suggest(text, shards, revealed) == own
            if own:
                counts["warned of a leak"] += bool(reveal.leaked)
                counts["warned of a part"] += bool(reveal.dropped)
                revealed.add(own.id)
    return counts


if __name__ == "__main__":
    log, *files = map(Path, sys.argv[1:])
    for name, count in sorted(measure(log, files).items()):
        print(f"{count:6} {name}")
