"""The four analyses of why models get lost. Each is fed one conversation at a time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean

from sharding.analysis.charts.chart import Chart, Point, sentences, series_of
from sharding.analysis.charts.replies import Held, Means
from sharding.analysis.charts.scope import Scope, Unit, shared
from sharding.analysis.charts.scores import SCORE
from sharding.conversation import Turn
from sharding.instruction import Shard
from sharding.tasks.summary import citations, shard_documents

_FIFTHS = 5
_LAST_ATTEMPT = 8
_BASELINES = ("full", "concat")
_RUN_SHARDED = "Run a batch in sharded mode, or import logs."


class Premature:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._scores = Means[tuple[str, int]]()
        self._never = 0

    def add(self, held: Held) -> None:
        if held.mode != "sharded" or held.score is None:
            return
        first = next((n for n, reply in enumerate(held.replies, 1) if reply.attempted), None)
        if first is None:
            self._never += 1
        else:
            fifth = (_FIFTHS * first - 1) // len(held.replies)
            self._scores.add((held.unit.task, fifth), held.score)

    def chart(self) -> Chart:
        return Chart(
            id="premature",
            title="Premature attempts",
            caption=sentences(
                "Mean SHARDED score by how far into the conversation the first attempt came. "
                "Where a correct answer ends the conversation, a correct first attempt falls in "
                "the last fifth. n counts conversations.",
                f"Left out for making no attempt: {self._never:,}." if self._never else "",
                self._scope.described(self._scope.in_mode("sharded")),
            ),
            x_label="First attempt",
            y_label=SCORE,
            kind="lines",
            top=100,
        ).filled(
            (f"{20 * n}–{20 * n + 20}%" for n in range(_FIFTHS)),
            (
                series_of(task, (self._scores.point((task, n)) for n in range(_FIFTHS)))
                for task in self._scope.report.tasks
            ),
            f"No sharded conversation has a scored attempt. {_RUN_SHARDED}",
        )


class Bloat:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._lengths = Means[tuple[str, str | int]]()
        self._units: dict[str, set[Unit]] = defaultdict(set)
        modes = ("sharded", *_BASELINES)
        for task in {cell.task for cell in scope.in_mode("sharded")}:
            groups = {m: scope.scores(c for c in scope.in_mode(m) if c.task == task) for m in modes}
            for mode, scores in shared(groups, modes).items():
                self._units[mode].update(scores)

    def add(self, held: Held) -> None:
        if held.unit not in self._units[held.mode]:
            return
        for number, reply in enumerate((r for r in held.replies if r.attempted), 1):
            if reply.answer_length is not None:
                place = min(number, _LAST_ATTEMPT) if held.mode == "sharded" else held.mode
                self._lengths.add((held.unit.task, place), reply.answer_length)

    def chart(self) -> Chart:
        seen = {place for _, place in self._lengths.counts}
        attempts = sorted(place for place in seen if isinstance(place, int))
        places: list[str | int] = [*(mode for mode in _BASELINES if mode in seen), *attempts]
        return Chart(
            id="bloat",
            title="Answer bloat",
            caption=sentences(
                "Mean length of the extracted answer at each SHARDED attempt, beside FULL and "
                "CONCAT, on the instructions that they share. Failed extractions are left out. "
                "n counts answers.",
                self._scope.described(self._scope.in_mode("sharded", *_BASELINES), scored=False),
            ),
            x_label="Answer",
            y_label="Characters",
            by_series=True,
        ).filled(
            (
                p if isinstance(p, str) else f"attempt {p}{'+' * (p == _LAST_ATTEMPT)}"
                for p in places
            ),
            (
                series_of(task, (self._lengths.point((task, place)) for place in places))
                for task in self._scope.report.tasks
                if attempts
            ),
            f"No sharded conversation has an extracted answer. {_RUN_SHARDED}",
        )


class MiddleTurns:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._cited: dict[int, Counter[int | None]] = defaultdict(Counter)
        self._unlinked = 0

    def add(self, turns: Sequence[Turn], shards: Sequence[Shard]) -> None:
        documents = {str(shard.id): shard_documents(shard) for shard in shards}
        if not any(documents.values()):
            self._unlinked += 1
            return
        brought: dict[int, int] = {}
        for turn in turns:
            shard_id = turn.user.shard_id
            # Some logs give no id for the first shard.
            if shard_id is None and turn.number == 1:
                shard_id = shards[0].id
            for document in documents.get(str(shard_id), ()):
                brought.setdefault(document, turn.number)
            for document in citations(turn.reply.text) if turn.reply else ():
                self._cited[turn.number][brought.get(document)] += 1

    def chart(self) -> Chart:
        turns = sorted(self._cited)
        seen = {source for cited in self._cited.values() for source in cited}
        sources: list[int | None] = [*sorted(filter(None, seen)), *[None] * (None in seen)]

        def share(turn: int, source: int | None) -> Point:
            cited = self._cited[turn]
            if source and source > turn:
                return None, 0
            return 100 * cited[source] / cited.total(), cited[source]

        cells = [cell for cell in self._scope.in_mode("sharded") if cell.task == "summary"]
        return Chart(
            id="middle",
            title="Lost middle turns",
            caption=sentences(
                "Each turn's citations, by the turn that first brought the cited document. "
                "n counts citations.",
                f"Left out for lack of their instruction: {self._unlinked:,} conversations."
                if self._unlinked
                else "",
                self._scope.described(cells, scored=False),
            ),
            x_label="Summary",
            y_label="Share of citations, %",
            kind="stacked",
            top=100,
        ).filled(
            (f"turn {turn}" for turn in turns),
            (
                series_of(f"from turn {s}" if s else "not yet shown", (share(t, s) for t in turns))
                for s in sources
            ),
            "No sharded conversation on the summary task cites a document. Run one, or import "
            "such logs together with their instructions.",
        )


class Verbosity:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._runs: dict[Unit, list[tuple[float, float]]] = defaultdict(list)

    def add(self, held: Held) -> None:
        if held.mode == "sharded" and held.score is not None:
            length = sum(reply.length for reply in held.replies) / len(held.replies)
            self._runs[held.unit].append((length, held.score))

    def chart(self) -> Chart:
        means = Means[tuple[str, int]]()
        counts: Counter[tuple[str, int]] = Counter()
        ranked = {unit: runs for unit, runs in self._runs.items() if len(runs) > 1}
        alone = len(self._runs) - len(ranked)
        fewest = min(map(len, ranked.values()), default=_FIFTHS)
        for unit, runs in ranked.items():
            for fifth, (mean, count) in enumerate(_fifths(runs)):
                means.add((unit.task, fifth), mean)
                counts[unit.task, fifth] += count
        return Chart(
            id="verbosity",
            title="Verbosity",
            caption=sentences(
                "Mean SHARDED score by fifth of mean reply length, ranked within each model and "
                "instruction. n counts conversations.",
                f"With as few as {fewest} runs to rank, one run fills several fifths."
                if fewest < _FIFTHS
                else "",
                f"Left out for having no other run to rank against: {alone:,}." if alone else "",
                self._scope.described(self._scope.in_mode("sharded")),
            ),
            x_label="Replies",
            y_label=SCORE,
            kind="lines",
            top=100,
        ).filled(
            ("shortest", "short", "middle", "long", "longest"),
            (
                series_of(
                    task, ((means.point((task, n))[0], counts[task, n]) for n in range(_FIFTHS))
                )
                for task in self._scope.report.tasks
            ),
            "Ranking needs several sharded runs of one model on one instruction. "
            "Run a batch with 5 runs or more.",
        )


def _fifths(runs: Sequence[tuple[float, float]]) -> list[tuple[float, int]]:
    """Each fifth's mean score and number of runs. A run on a boundary is divided between both.

    Runs of equal length share their mean score, so that their order cannot make a trend.
    """
    ranked: list[float] = []
    for _, tied in groupby(sorted(runs), key=lambda run: run[0]):
        scores = [score for _, score in tied]
        ranked += [fmean(scores)] * len(scores)
    size = len(ranked)
    ranks = ([part // _FIFTHS for part in range(n * size, (n + 1) * size)] for n in range(_FIFTHS))
    return [(fmean(ranked[rank] for rank in own), len(set(own))) for own in ranks]
