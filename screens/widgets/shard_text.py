"""A shard as people read it, where it is only shown and never edited."""

from sharding.instruction import Shard
from sharding.tasks.data2text import tables_as_rows
from sharding.tasks.summary import shard_documents


def readable(shard: Shard, task: str) -> str:
    """A `summary` shard may have documents and no text; a `data2text` one holds HTML."""
    text = tables_as_rows(shard.text) if task == "data2text" else shard.text
    if numbers := shard_documents(shard):
        text += f"\ndocument{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
    return text.strip()
