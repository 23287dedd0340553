"""Conditions on a row of the instruction table that need its revisions or reviews."""

from sqlalchemy import ColumnElement, case, func, or_, select

from storage import tables
from storage.search import contains

_INSTRUCTION = tables.table_of(tables.InstructionRow)
_FIELDS = tables.table_of(tables.FieldsRow)
_REVIEW = tables.table_of(tables.ReviewRow)
_HEAD = tables.table_of(tables.RevisionRow).alias("head")
_ANY = tables.table_of(tables.RevisionRow).alias("any_revision")
_IS_HEAD = _HEAD.c.id == _INSTRUCTION.c.head_id
_IS_OWN = _ANY.c.instruction_id == _INSTRUCTION.c.id


def mentions(text: str) -> ColumnElement[bool]:
    """In its id, its original or its present shards."""
    # An imported shard may hold NaN, which SQLite's JSON parser refuses.
    as_one = func.json_array(func.json_object("text", _HEAD.c.shards))
    shards = case((func.json_valid(_HEAD.c.shards), _HEAD.c.shards), else_=as_one)
    shard = func.json_each(shards).table_valued("value")
    in_shard = select(shard).where(contains(func.json_extract(shard.c.value, "$.text"), text))
    in_head = select(_HEAD.c.id).select_from(_HEAD.join(_FIELDS)).where(_IS_HEAD)
    in_head = in_head.where(or_(contains(_FIELDS.c.original, text), in_shard.exists()))
    return or_(contains(_INSTRUCTION.c.task_id, text), in_head.exists())


def reviewed_by(annotator: str) -> ColumnElement[bool]:
    """As it now reads: a stale review does not count."""
    content = select(_HEAD.c.content).where(_IS_HEAD).correlate(_INSTRUCTION).scalar_subquery()
    reviews = (
        select(_REVIEW.c.id)
        .select_from(_REVIEW.join(_ANY))
        .where(_IS_OWN, _REVIEW.c.author == annotator)
    )
    return reviews.where(_ANY.c.content == content).exists()


def worked_on_by(annotator: str) -> ColumnElement[bool]:
    """Typed, edited or reviewed at any time. Importing a file is no work on its records."""
    edits = select(_ANY.c.id).where(_IS_OWN, _ANY.c.author == annotator, _ANY.c.action != "import")
    reviews = (
        select(_REVIEW.c.id)
        .select_from(_REVIEW.join(_ANY))
        .where(_IS_OWN, _REVIEW.c.author == annotator)
    )
    return or_(edits.exists(), reviews.exists())
