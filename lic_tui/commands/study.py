"""Commands about the study as a whole."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import typer

from lic_tui.commands import shell
from lic_tui.commands.shell import Annotator, Db, Json

if TYPE_CHECKING:
    from lic_tui.workbench import Workbench

commands = typer.Typer()


@commands.command()
def status(
    context: typer.Context, as_json: Json = False, db: Db = None, annotator: Annotator = None
) -> None:
    """Counts of instructions and conversations, and what was spent."""
    from sharding.cost import money

    async def work(bench: Workbench) -> None:
        study = bench.study
        counts: dict[str, dict[Any, int]] = {
            "instructions": study.instructions.counts(),
            "conversations": study.conversations.counts(),
        }
        spend, by_role = study.calls.spend(), study.calls.spend_by_role()
        if as_json:
            shell.say_json(
                {"study": str(study.path)}
                | {name: {"total": sum(of.values()), **of} for name, of in counts.items()}
                | {
                    "spend": spend._asdict()
                    | {"roles": {r: s._asdict() for r, s in by_role.items()}}
                }
            )
            return
        shell.say(f"Study: {study.path}")
        for name, of in counts.items():
            parts = ", ".join(f"{count:,} {kind}" for kind, count in of.items())
            shell.say(f"{name.title()}: {sum(of.values()):,}" + (f" ({parts})" if parts else ""))
        for name, spent in {"Spend": spend, **{f"  {r}": s for r, s in by_role.items()}}.items():
            cost = money(spent.cost, spent.unknown_calls)
            shell.say(f"{name}: {cost}, {spent.calls:,} calls, {spent.tokens:,} tokens")

    shell.with_bench(context, work, db=db, annotator=annotator)
