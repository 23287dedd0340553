"""What an instruction's revisions and reviews add up to."""

from collections.abc import Sequence
from typing import NamedTuple

from sharding.instruction import Review, Revision, Status


def leaves(revisions: Sequence[Revision]) -> list[Revision]:
    """The revisions that nothing has replaced, oldest first. More than one is a conflict."""
    replaced = {r.parent for r in revisions} | {r.settles for r in revisions}
    return sorted((r for r in revisions if r.id not in replaced), key=lambda r: (r.at, r.id))


def lineage(revisions: Sequence[Revision], head: str) -> list[Revision]:
    """The revisions that led to `head`, oldest first."""
    by_id = {revision.id: revision for revision in revisions}
    chain = [by_id.pop(head)]
    while chain[-1].parent in by_id:
        chain.append(by_id.pop(chain[-1].parent or ""))
    return chain[::-1]


class Steps(NamedTuple):
    undo: Revision | None
    redo: Revision | None


def steps(revisions: Sequence[Revision], head: str) -> Steps:
    """The revisions whose shards undo and redo would bring back.

    Undo and redo are revisions themselves, so replaying the lineage rebuilds both stacks, and
    they outlive the app.
    """
    done: list[Revision] = []
    undone: list[Revision] = []
    for revision in lineage(revisions, head):
        if revision.action == "undo" and len(done) > 1:
            undone.append(done.pop())
        elif revision.action == "redo" and undone:
            done.append(undone.pop())
        else:
            done.append(revision)
            undone.clear()
    return Steps(done[-2] if len(done) > 1 else None, undone[-1] if undone else None)


def reviews_in_force(
    reviews: Sequence[Review], revisions: Sequence[Revision], head: Revision
) -> list[Review]:
    """Each reviewer's latest review of this content, oldest first. The others are stale."""
    same = {revision.id for revision in revisions if revision.content == head.content}
    latest: dict[tuple[str, bool], Review] = {}
    for review in sorted(reviews, key=lambda review: (review.at, review.id)):
        if review.revision_id in same:
            latest.pop((review.author, review.adjudicated), None)
            latest[review.author, review.adjudicated] = review
    return list(latest.values())


def status(head: Revision, in_force: Sequence[Review], needed: int = 1) -> Status:
    if adjudicated := [review for review in in_force if review.adjudicated]:
        return adjudicated[-1].decision
    decisions = {review.decision for review in in_force}
    if len(decisions) > 1:
        return "disputed"
    if len(in_force) >= needed:
        return decisions.pop()
    return "pending" if head.shards else "unsharded"
