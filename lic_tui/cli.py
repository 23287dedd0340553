"""The `lic` command."""

from __future__ import annotations

import gc
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from lic_tui.commands import audit, check, curate, files, report, run, setup, shell, study, team
from lic_tui.commands.shell import Annotator, Db

if TYPE_CHECKING:
    from lic_tui.workbench import Workbench

cli = typer.Typer(
    name="lic",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (files, check, curate, run, audit, report, team, study, setup):
    cli.add_typer(module.commands)


@cli.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    db: Db = None,
    annotator: Annotator = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A workbench for sharded-conversation studies. With no command, opens the app."""
    context.obj = {"db": db, "annotator": annotator}
    if version:
        from importlib import metadata

        shell.say(f"lic {metadata.version('lic')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            context.fail("The app needs a terminal. Name a command to work without one.")
        # By default the collector runs so often that it slows the launch and stalls the screen.
        gc.set_threshold(100_000)
        raise typer.Exit(shell.with_bench(context, _open_app, create=True))


async def _open_app(bench: Workbench) -> int:
    from lic_tui.app import LicApp

    app = LicApp(bench)
    await app.run_async()
    if app.crash:
        raise app.crash
    return app.return_code or 0


def main() -> None:
    try:
        cli()
    except Exception as error:
        from lic_tui.crash import report_crash
        from sharding.value import LicError

        shell.warn(f"error: {error if isinstance(error, LicError) else report_crash(error)}")
        sys.exit(1)
