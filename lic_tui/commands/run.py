"""`lic run`: conversations without a screen."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from lic_tui.commands import shell
from lic_tui.commands.shell import Annotator, Db, Starter, Statuses, Tasks

if TYPE_CHECKING:
    from lic_tui.workbench import Workbench

commands = typer.Typer()
MODES = ("sharded",)


@commands.command()
def run(
    context: typer.Context,
    assistant: Annotated[list[str] | None, typer.Option(help="Model to study. Repeatable.")] = None,
    mode: Annotated[list[str] | None, typer.Option(callback=shell.one_of(MODES))] = None,
    runs: Annotated[int, typer.Option(min=1, help="Conversations for each instruction.")] = 1,
    concurrency: Annotated[int, typer.Option(min=1, help="Conversations at once.")] = 8,
    task: Tasks = None,
    status: Statuses = None,
    limit: Annotated[int | None, typer.Option(min=0, help="Only the first N instructions.")] = None,
    user_model: Annotated[str | None, typer.Option(help="The user simulator.")] = None,
    judge_model: Annotated[str | None, typer.Option(help="The classifier and extractor.")] = None,
    starter: Starter = False,
    db: Db = None,
    annotator: Annotator = None,
) -> None:
    """Simulate conversations. Runs only what the study still lacks."""
    from sharding.simulation.batch import Batch, plan
    from sharding.value import LicError
    from storage.instructions import InstructionFilter

    async def work(bench: Workbench) -> None:
        statuses = status or ("pending", "accepted", "disputed")
        where = InstructionFilter(task or (), statuses, starter=starter, sharded=True)
        entries = bench.study.instructions.page(where, limit=limit)
        if not entries:
            raise LicError(
                "No sharded instruction matches. Import some, or widen --task and --status."
            )
        instructions = [bench.study.instructions.get(entry.id) for entry in entries]
        conditions = [bench.condition(name) for name in assistant or [bench.model_for("assistant")]]
        todo = plan(bench.stage, instructions, conditions, runs)
        shell.warn_some(todo.barred, "error: ")
        with shell.progress_bars() as bars:
            names = [c.assistant for c in conditions] + [
                bench.model_for("user"),
                bench.model_for("judge"),
            ]
            await shell.announce_models(bench, names, bars)
            bar = bars.add_task("Conversations", total=len(todo.slots))
            batch = Batch(
                bench.stage,
                todo,
                bench.annotator,
                concurrency,
                lambda: bars.update(bar, completed=batch.settled),
            )
            await batch.run()
        shell.warn_some([*batch.failures, *filter(None, [batch.halted])], "error: ")
        shell.say(f"Finished {batch.finished:,} conversations; {todo.done:,} were already there.")
        if batch.failures or batch.halted or todo.barred:
            raise typer.Exit(1)

    flags = {"user_model": user_model, "judge_model": judge_model}
    shell.with_bench(context, work, create=False, db=db, annotator=annotator, **flags)
