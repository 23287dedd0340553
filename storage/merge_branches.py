"""Joining a conversation that went on in one study, or differently in both.

A version of a conversation is a series of steps: message, reply, judgement, and so on to its end.
A version that another one continues gives way to it. Each that is left is a branch. Where branches
part, the one that went on first keeps the id and the others get `<id>~<digest>`. The names depend
on the set of branches alone, so every laptop arrives at the same ones.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sharding.labels import WHOLE
from sharding.value import Record, digest
from storage.merge_rules import RULES, SIDES, join_row

MARK = "~"
_ATTACHED = ("transcript", "turn", "label", "seen", "sample_item", "audit", "replay", "call")


class Step(NamedTuple):
    turn: int
    at: str
    content: str


Steps = tuple[Step, ...]


class Version(NamedTuple):
    side: str
    id: str
    steps: Steps
    rank: str
    """Decides between versions with the same steps, such as a stopped and a failed one."""


class Family:
    """Every version of one conversation, in both studies."""

    def __init__(self, driver: sqlite3.Connection, root: str) -> None:
        self._driver = driver
        related = "WHERE id = ?1 OR id BETWEEN ?1 || ?2 AND ?1 || ?2 || ?2"
        self.versions = [
            self._version(side, head)
            for side in SIDES
            for head in _rows(driver, f"SELECT * FROM {side}.conversation {related}", root, MARK)
        ]
        best = {v.steps: v for v in sorted(self.versions, key=lambda v: v.rank)}
        ends = sorted(a for a in best if not any(a != b and _leads_to(a, b) for b in best))
        self.branches = {_name(root, ends[:n], steps): best[steps] for n, steps in enumerate(ends)}
        """By their ids from now on, in the order in which they went on."""

    @property
    def continued(self) -> bool:
        """The other study takes a version of this one's further."""
        ends = {branch.steps for branch in self.branches.values()}
        return any(v.side == "main" and v.steps not in ends for v in self.versions)

    def homes(self, version: Version, turn: int = WHOLE) -> list[str]:
        """The branches that have this turn of a version, or all of it."""
        steps = tuple(step for step in version.steps if turn == WHOLE or step.turn <= turn)
        return [key for key, branch in self.branches.items() if _leads_to(steps, branch.steps)]

    def rewrite(self) -> None:
        """Take the versions out of both sides, and put the branches into the study."""
        held = {(v, table): self._take(v, table) for v in self.versions for table in _ATTACHED}
        heads = {key: self._head(branch) for key, branch in self.branches.items()}
        for version in self.versions:
            if version.side == "other":
                self._driver.execute("DELETE FROM other.conversation WHERE id = ?", [version.id])
        for key, head in heads.items():
            self._driver.execute(join_row("conversation", overwrite=True), head | {"id": key})
        paid: set[str] = set()
        # A call is paid for once, so of the branches that share it only the first one gets it.
        for version in sorted(self.versions, key=lambda v: self.branches[self.homes(v)[0]].steps):
            for table in _ATTACHED:
                rows = held[version, table]
                if table == "call":
                    rows = [row for row in rows if row["id"] not in paid]
                    paid.update(row["id"] for row in rows)
                put = join_row(table, overwrite=table == "call")
                self._driver.executemany(put, self._moved(version, table, rows))

    def _moved(self, version: Version, table: str, rows: list[Record]) -> Iterator[Record]:
        for row in rows:
            if table in ("transcript", "turn"):
                homes = [key for key, branch in self.branches.items() if branch is version]
            elif table == "seen":
                # Whoever saw one branch has seen the machine's labels of the turns they share.
                homes = list(self.branches)
            elif table in ("label", "replay"):
                homes = self.homes(version, row["turn"])
            else:
                homes = self.homes(version)[:1]
            for home in homes:
                moved = row | {"conversation_id": home}
                if table == "label":
                    moved["id"] = _root(row["id"]) + home.removeprefix(_root(home))
                yield moved

    def _take(self, version: Version, table: str) -> list[Record]:
        own = f'FROM {version.side}."{table}" WHERE conversation_id = ?'
        rows = _rows(self._driver, f"SELECT * {own}", version.id)
        # The study's calls are moved in place: putting one back would add to the spend again.
        if (version.side, table) != ("main", "call"):
            self._driver.execute(f"DELETE {own}", [version.id])
        return rows

    def _head(self, version: Version) -> Record:
        query = f"SELECT * FROM {version.side}.conversation WHERE id = ?"
        return _rows(self._driver, query, version.id)[0]

    def _version(self, side: str, head: Record) -> Version:
        query = f"SELECT * FROM {side}.turn WHERE conversation_id = ? ORDER BY number"
        turns = _rows(self._driver, query, head["id"])
        steps = [step for turn in turns for step in _steps(turn)]
        if head["state"] == "finished":
            steps.append(Step(len(turns) + 1, "", "finished"))
        local = ("seq", "id", "parent_id", *RULES["conversation"].derived)
        own = sorted((name, value) for name, value in head.items() if name not in local)
        rank = repr((head["state"], own, [turn["body"] for turn in turns]))
        return Version(side, head["id"], tuple(steps), rank)


def find_families(driver: sqlite3.Connection, differing: Iterable[str]) -> list[Family]:
    """Those of the `differing` conversations, and of any in both studies that has branches."""
    roots = set(map(_root, differing))
    for side, opposite in (SIDES, SIDES[::-1]):
        shared = (
            f"SELECT b.id FROM {side}.conversation a JOIN {opposite}.conversation b"
            " ON b.id = substr(a.id, 1, instr(a.id, ?1) - 1) WHERE instr(a.id, ?1)"
        )
        roots.update(root for (root,) in driver.execute(shared, [MARK]))
    return [Family(driver, root) for root in sorted(roots)]


def redirect(driver: sqlite3.Connection, families: Sequence[Family]) -> None:
    """Point forks, recaps and frozen samples at the branch that they were made from."""
    if not families:
        return
    moves = {
        (version.side, version.id): (family.branches[home].steps, home)
        for family in families
        for version in family.versions
        for home in family.homes(version)[:1]
    }
    children: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
    for side in SIDES:
        query = f"SELECT id, parent_id FROM {side}.conversation WHERE parent_id IS NOT NULL"
        for child, parent in driver.execute(query):
            if (side, parent) in moves:
                children[_root(child)].append((side, child, parent))
        renamed = {old: new for (of, old), (_, new) in moves.items() if of == side and old != new}
        if renamed:
            _rename_in_samples(driver, side, renamed)
    for copies in children.values():
        _, parent = min(moves[side, parent] for side, _, parent in copies)
        for side, child, _ in copies:
            update = f"UPDATE {side}.conversation SET parent_id = ? WHERE id = ?"
            driver.execute(update, [parent, child])


def _rename_in_samples(driver: sqlite3.Connection, side: str, renamed: dict[str, str]) -> None:
    for (sample,) in driver.execute(f"SELECT id FROM {side}.sample").fetchall():
        query = f"SELECT design FROM {side}.sample WHERE id = ?"
        design = json.loads(driver.execute(query, [sample]).fetchone()[0])
        drawn = design["instructions"]
        if not renamed.keys().isdisjoint(drawn):
            design["instructions"] = {renamed.get(key, key): of for key, of in drawn.items()}
            text = json.dumps(design, separators=(",", ":"))
            driver.execute(f"UPDATE {side}.sample SET design = ? WHERE id = ?", [text, sample])


def _steps(turn: Record) -> Iterator[Step]:
    number, body = turn["number"], json.loads(turn["body"])
    user, reply = body["user"], body.get("reply")
    yield Step(number, user["at"], digest([user, ascii(turn["user_text"])]))
    # An overflow only holds the place of a reply that is still to come.
    if reply and reply["finish"] != "overflow":
        yield Step(number, reply["at"], digest([reply, ascii(turn["reply_text"])]))
    if turn["judged_at"]:
        judged = [ascii(turn["label"]), body.get("extraction"), body.get("evaluation")]
        yield Step(number, turn["judged_at"], digest(judged))


def _leads_to(start: Steps, steps: Steps) -> bool:
    return steps[: len(start)] == start


def _name(root: str, earlier: Sequence[Steps], steps: Steps) -> str:
    """After its steps up to where it parts from the nearest earlier branch."""
    if not earlier:
        return root
    parting = next(n for n in range(1, len(steps) + 1) if not _leads_to(steps[:n], earlier[-1]))
    return root + MARK + digest(steps[:parting])[:12]


def _root(key: str) -> str:
    return key.partition(MARK)[0]


def _rows(driver: sqlite3.Connection, sql: str, *parameters: str) -> list[Record]:
    cursor = driver.execute(sql, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]
