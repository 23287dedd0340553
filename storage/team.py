"""Reviewing together: how many reviews are needed, who may read them, and what they add up to."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import func, insert, select

from sharding.curation import history
from sharding.curation.teamwork import Reviewed, Teamwork, teamwork
from sharding.instruction import Instruction, Review
from sharding.value import LicError, now
from storage.database import Database
from storage.instructions import (
    INSTRUCTION,
    REVIEW,
    REVISION,
    InstructionFilter,
    load_instruction,
    load_reviews,
    load_revisions,
    refresh_instruction,
)
from storage.preferences import DRAFT, put_setting, reviews_needed

MOST_REVIEWS = 99
REVEALED = "curate/revealed/"
_WITHOUT_STARTER = InstructionFilter(starter=False)


class Readable(NamedTuple):
    reviews: list[Review]
    hidden: int


class Team:
    def __init__(self, database: Database) -> None:
        self._database = database

    def reviews_needed(self) -> int:
        with self._database.read() as connection:
            return reviews_needed(connection)

    def need_reviews(self, count: int) -> None:
        """Statuses follow at once. No review is lost, so the old number brings them back."""
        if not 1 <= count <= MOST_REVIEWS:
            raise LicError(f"An instruction cannot need {count} reviews. Give 1 to {MOST_REVIEWS}.")
        reviewed = select(REVISION.c.instruction_id).join(REVIEW).distinct()
        with self._database.write() as connection:
            put_setting(connection, "reviews_needed", count)
            for instruction_id in connection.scalars(reviewed).all():
                refresh_instruction(connection, instruction_id)

    def readable(self, instruction_id: str, viewer: str) -> Readable:
        """Reviews of any revision: only the viewer's own until they have reviewed the newest."""
        with self._database.read() as connection:
            head = load_instruction(connection, instruction_id).revision
            reviews = load_reviews(connection, instruction_id)
            revisions = load_revisions(connection, instruction_id)
            shown = select(DRAFT.c.at).where(
                DRAFT.c.annotator == viewer, DRAFT.c.key == REVEALED + head.content
            )
            revealed = connection.scalar(shown)
        in_force = history.reviews_in_force(reviews, revisions, head)
        if revealed or any(review.author == viewer for review in in_force):
            return Readable(reviews, 0)
        own = [review for review in reviews if review.author == viewer]
        return Readable(own, len(reviews) - len(own))

    def reveal(self, instruction: Instruction, viewer: str) -> None:
        """Open a fully reviewed instruction's reviews to somebody who gave none.

        A review that they give afterwards is left out of the agreement figures.
        """
        with self._database.write() as connection:
            latest = load_instruction(connection, instruction.id)
            if latest.status in ("pending", "unsharded"):
                raise LicError(
                    f"{latest.task_id} still needs reviews. Give yours to read the others'."
                )
            row = {"annotator": viewer, "key": REVEALED + latest.revision.content, "at": now()}
            connection.execute(insert(DRAFT).prefix_with("OR IGNORE"), row | {"body": True})

    def teamwork(self, where: InstructionFilter = _WITHOUT_STARTER) -> Teamwork:
        reviews = select(REVIEW, REVISION.c.content, REVISION.c.instruction_id)
        reviews = reviews.select_from(REVIEW.join(REVISION).join(INSTRUCTION))
        reviews = reviews.where(*where.clauses()).order_by(REVIEW.c.at, REVIEW.c.id)
        statuses = select(INSTRUCTION.c.status, func.count()).where(*where.clauses())
        conflicts = select(func.count()).where(INSTRUCTION.c.conflict, *where.clauses())
        wordings: dict[tuple[str, str], list[Review]] = defaultdict(list)
        revealed: dict[str, dict[str, str]] = defaultdict(dict)
        with self._database.read() as connection:
            for row in connection.execute(reviews).mappings():
                wordings[row["instruction_id"], row["content"]].append(Review(**row))
            for shown in connection.execute(select(DRAFT).where(DRAFT.c.key.startswith(REVEALED))):
                revealed[shown.key.removeprefix(REVEALED)][shown.annotator] = shown.at
            return teamwork(
                [Reviewed(given, revealed[content]) for (_, content), given in wordings.items()],
                {row[0]: row[1] for row in connection.execute(statuses.group_by("status"))},
                connection.scalar(conflicts) or 0,
                reviews_needed(connection),
            )
