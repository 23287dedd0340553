"""The five properties with this annotator's verdicts, and the review that they ended in."""

from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from screens.text import literal
from sharding.instruction import PROPERTIES, Property, Review

_VERDICTS = {
    None: ("·", "$text-muted"),
    True: ("✓ holds", "$text-success"),
    False: ("✗ fails", "bold $text-error"),
}


class PropertyRow(Static):
    ALLOW_SELECT = False

    def __init__(self, name: Property) -> None:
        super().__init__(id=name)
        self.tooltip = f"Holds when {PROPERTIES[name][1]}"

    async def on_click(self) -> None:
        await self.run_action(f"screen.verdict('{self.id}')")


class Properties(VerticalScroll):
    """A narrow screen has room for one definition: that of the property last judged."""

    BORDER_TITLE = "Properties"
    BORDER_SUBTITLE = "1-5 verdict"

    def compose(self) -> ComposeResult:
        for name, (_, definition) in PROPERTIES.items():
            yield PropertyRow(name)
            yield Static(definition, classes="definition", id=f"{name}-definition")
        yield Static(id="review")

    def show(self, verdicts: Mapping[Property, bool], review: Review | None) -> None:
        for name, (title, _) in PROPERTIES.items():
            verdict = _VERDICTS[verdicts.get(name)]
            row = Content.assemble((name[1], "bold $text-accent"), f" {title:<12}", verdict)
            self.query_one(f"#{name}", Static).update(row, layout=False)
        said = Content()
        if review:
            colour = "$text-success" if review.decision == "accepted" else "$text-error"
            decided = literal(f"{review.decision} by {review.author}\n", colour)
            said = decided + literal(review.note)
        self.query_one("#review", Static).update(said)

    def explain(self, name: Property) -> None:
        for definition in self.query(".definition"):
            definition.set_class(definition.id == f"{name}-definition", "-asked")
