"""What the models wrote and what it cost: lengths, tokens, labels and spend."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from sharding.analysis.charts.chart import Chart, Point, Series, sentences, series_of
from sharding.analysis.charts.replies import Held, Means
from sharding.analysis.charts.scope import Scope
from sharding.conversation import LABELS
from sharding.llm.model import ROLES

MODES = ("full", "concat", "sharded")
_LAST_TURN = 12


class Lengths:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._means = Means[tuple[str, str, str]]()

    def add(self, held: Held) -> None:
        task, _, model = held.unit
        total = sum(reply.length for reply in held.replies)
        self._means.add((held.mode, model, task), total, len(held.replies))
        for reply in held.replies:
            if reply.tokens is not None:
                self._means.add(("whole reply", model, task), reply.tokens)
            if reply.reasoning_tokens is not None:
                self._means.add(("reasoning", model, task), reply.reasoning_tokens)

    def charts(self) -> list[Chart]:
        cells = self._scope.in_mode(*MODES)
        models = sorted({cell.assistant for cell in cells})
        tasks = {cell.task for cell in cells}

        def point(name: str, model: str) -> Point:
            points = [self._means.point((name, model, task)) for task in tasks]
            known = [mean for mean, _ in points if mean is not None]
            return (fmean(known) if known else None), sum(count for _, count in points)

        def series(*names: str) -> list[Series]:
            return [series_of(name, (point(name, model) for model in models)) for name in names]

        rest = sentences(
            "Each model's tasks count equally, though their lengths differ: pick one task to "
            "compare models that ran different ones."
            if len(tasks) > 1
            else "",
            "n counts replies.",
            self._scope.described(cells, scored=False),
        )
        lengths = Chart(
            id="length",
            title="Reply length by model",
            caption=f"Mean length of a reply, without its reasoning. {rest}",
            x_label="Model",
            y_label="Characters a reply",
            decimals=0,
        )
        tokens = Chart(
            id="reasoning",
            title="Reasoning tokens by model",
            caption="Mean tokens of a reply as the server counted them, reasoning included, over "
            f"FULL, CONCAT and SHARDED. A count that it did not give is unknown, not 0. {rest}",
            x_label="Model",
            y_label="Tokens a reply",
            decimals=0,
        )
        return [
            lengths.filled(
                models,
                series(*MODES),
                "There are no FULL, CONCAT or SHARDED replies yet. Run a batch, or import logs.",
            ),
            tokens.filled(
                models,
                series("whole reply", "reasoning"),
                "No reply under the main setting has a token count; imported logs carry none. "
                "Run a batch on a server that reports usage.",
            ),
        ]


class LabelsByTurn:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._labels: dict[int, Counter[str]] = defaultdict(Counter)

    def add(self, held: Held) -> None:
        for reply in held.replies if held.mode == "sharded" else ():
            if reply.label:
                self._labels[min(reply.number, _LAST_TURN)][reply.label] += 1

    def chart(self) -> Chart:
        turns = sorted(self._labels)
        tallies = [self._labels[turn] for turn in turns]
        seen = {label for tally in tallies for label in tally}
        names = [*(label for label in LABELS if label in seen), *sorted(seen - LABELS.keys())]
        whose = "in force" if self._scope.report.view == "audited" else "from the machine"
        return Chart(
            id="labels",
            title="Labels by turn",
            caption=sentences(
                f"The labels {whose} on SHARDED replies. n counts replies.",
                self._scope.described(self._scope.in_mode("sharded"), scored=False),
            ),
            x_label="Turn",
            y_label="Share of replies, %",
            kind="stacked",
            top=100,
        ).filled(
            (f"turn {turn}{'+' * (turn == _LAST_TURN)}" for turn in turns),
            (series_of(n, ((100 * t[n] / t.total(), t[n]) for t in tallies)) for n in names),
            "No sharded reply has a label. Run a batch in sharded mode, or import logs.",
        )


class Spent(NamedTuple):
    cost: float
    priced: int
    unpriced: int
    """Answered calls whose cost is not known."""


def spend(by_role: Mapping[str, Spent], narrowed: bool) -> Chart:
    roles = {role: by_role[role] for role in ROLES if role in by_role}
    chart = Chart(
        id="spend",
        title="Spend by role",
        caption=sentences(
            "Calls in the conversations of this model and task, under any setting."
            if narrowed
            else "Every call that this study made, under any setting.",
            "Costs noted in imported logs are not counted. n counts calls with a known price.",
            "The cost of unpriced calls is unknown, not 0: give their model a price in lic.toml."
            if any(spent.unpriced for spent in roles.values())
            else "",
        ),
        x_label="Role",
        y_label="US dollars",
        decimals=4 if any(0 < spent.cost < 1 for spent in roles.values()) else 2,
    )
    if not roles:
        return chart.but(empty="No model was called. Run a batch; imported logs are no spend.")
    points = ((s.cost if s.priced else None, s.priced) for s in roles.values())
    return chart.but(
        categories=tuple(
            f"{role} (+{s.unpriced:,} unpriced)" if s.unpriced else role
            for role, s in roles.items()
        ),
        series=(series_of("known cost", points),),
    )
