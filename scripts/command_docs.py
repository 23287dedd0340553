"""Rewrites the reference in docs/commands.md from the commands' own help."""

from pathlib import Path

import typer

from lic_tui.cli import cli

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
HEADING = "## Reference\n"


def reference(command, name: str, parent=None) -> str:
    context = typer.Context(
        command, parent, info_name=name, terminal_width=96, max_content_width=96
    )
    children = getattr(command, "commands", {})
    own = f"\n### `{context.command_path}`\n\n```\n{command.get_help(context)}\n```\n"
    below = "".join(reference(child, key, context) for key, child in children.items())
    return below if children and parent else own + below


def page() -> str:
    introduction = PAGE.read_text("utf-8").partition(HEADING)[0]
    return introduction + HEADING + reference(typer.main.get_command(cli), "lic")


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
