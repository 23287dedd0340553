"""The form that turns an experiment into a plan, and shows its calls and cost before it starts."""

import re
from contextlib import suppress
from typing import Literal

from pydantic import Field, ValidationError
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Grid, Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Button, Checkbox, Input, Label, Static

from screens.bench import Bench
from screens.dialogs import Dialog
from screens.text import literal
from screens.widgets.tick import Tick
from sharding.instruction import Status
from sharding.simulation.modes import MODES
from sharding.simulation.plan import Experiment, Plan
from sharding.value import LicError, Value
from storage.instructions import InstructionFilter

_DRAFT = "batch"
_OWN = InstructionFilter(starter=False)
_SETTINGS = ("temperature", "user_temperature", "max_tokens", "seed", "system")
_LISTS = ("assistants", "tasks", "statuses")
_CAPTIONS = {
    "assistants": "Assistants",
    "tasks": "Tasks",
    "statuses": "Status",
    "limit": "Limit",
    "runs": "Runs",
    "concurrency": "At once",
    "budget": "Budget $",
    "temperature": "Temperature",
    "user_temperature": "User temp.",
    "max_tokens": "Token cap",
    "seed": "Seed",
    "system": "System",
}


class _Form(Value):
    assistants: list[str] = Field(default_factory=list)
    tasks: list[str] = Field(default_factory=list)
    statuses: list[Status] = Field(default_factory=list)
    limit: int | None = Field(None, ge=1)
    runs: int = Field(1, ge=1, le=1000)
    concurrency: int = Field(8, ge=1)
    budget: float | None = Field(None, ge=0, allow_inf_nan=False)
    temperature: float | None = Field(None, ge=0, le=2)
    user_temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: int | None = Field(None, ge=1)
    seed: int | None = None
    system: str | None = None


class Launcher(Dialog[tuple[Plan, Experiment, list[str]]]):
    """Gives the plan, its experiment and the models that it will call."""

    DEFAULT_CSS = """
    Launcher #form { height: auto; max-height: 13; }
    Launcher Grid { height: auto; grid-rows: 1; }
    Launcher #fields { grid-size: 4; grid-columns: 12 1fr 12 1fr; grid-gutter: 0 1; }
    Launcher #fields .-whole { column-span: 3; }
    Launcher #choices { grid-size: 3; margin-top: 1; }
    Launcher #estimate { margin-top: 1; height: 6; }
    """
    AUTO_FOCUS = "Input"
    BINDINGS = [
        Binding(
            "ctrl+s", "start", "Start", id="batches.start", tooltip="Run what the study still lacks"
        )
    ]

    def __init__(self, bench: Bench) -> None:
        super().__init__("New batch")
        self._bench = bench
        self._ready: tuple[Plan, Experiment, list[str]] | None = None

    def body(self) -> ComposeResult:
        bench = self._bench
        # The form comes back as it was, since the same batch is how an interrupted one goes on.
        last = bench.study.drafts.get(bench.annotator, _DRAFT) or {
            "sharded": True,
            "starter": not bench.study.instructions.page(_OWN, limit=1),
        }
        defaults = bench.condition().model_dump() | {"runs": 1, "concurrency": 8}
        hints = {name: str(value) for name, value in defaults.items() if value not in (None, "")}
        hints |= {"assistants": f"{defaults['assistant']}; several with commas", "limit": "all"}
        hints |= {"tasks": "all", "statuses": "not rejected", "budget": "none"}
        with VerticalScroll(id="form", can_focus=False):
            with Grid(id="fields"):
                for name, caption in _CAPTIONS.items():
                    yield Label(caption)
                    whole = "-whole" if name in ("assistants", "system") else ""
                    hint = literal(hints.get(name, "none")).plain
                    yield Input(last.get(name), hint, id=name, classes=whole, compact=True)
            with Grid(id="choices"):
                boxes = {mode: mode for mode in MODES}
                boxes |= {"fixed": "fixed-order user", "starter": "starter set too"}
                boxes["variants"] = "gradual variants"
                for name, caption in boxes.items():
                    yield Tick(
                        caption,
                        bool(last.get(name)),
                        id=name,
                        tooltip=MODES.get(name),
                        compact=True,
                    )
        with VerticalScroll(id="estimate"):
            yield Static(id="takes")
        with Horizontal(classes="buttons"):
            yield Button("Start", "primary", id="start", compact=True)
            yield Button("Cancel", id="cancel", compact=True)

    def on_mount(self) -> None:
        self._changed()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.action_start() if event.button.id == "start" else self.action_cancel()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "start" or self._ready is not None or None

    def action_start(self) -> None:
        if self._ready:
            with suppress(LicError):
                self._bench.study.drafts.put(self._bench.annotator, _DRAFT, self._values())
            self.dismiss(self._ready)

    @on(Input.Changed)
    @on(Checkbox.Changed)
    def _changed(self) -> None:
        self._offer(None, literal("Counting…", "$foreground-muted"))
        self._estimate()

    @work(exclusive=True, group="estimate")
    async def _estimate(self) -> None:
        try:
            experiment = self._experiment()
            todo, estimate = await self._bench.batches.plan(experiment)
        except LicError as error:
            self._offer(None, literal(str(error), "$text-error"))
            return
        lines = [literal(f"{estimate} {todo.done:,} are already in the study.", "bold")]
        lines += [
            literal(f"! {line}", "$text-warning") for line in todo.warnings + todo.barred[:20]
        ]
        ready = (todo, experiment, list(estimate.calls)) if todo.slots else None
        self._offer(ready, Content("\n").join(lines))

    def _offer(self, ready: tuple[Plan, Experiment, list[str]] | None, text: Content) -> None:
        self._ready = ready
        self.query_one("#takes", Static).update(text)
        self.query_one("#start").disabled = ready is None
        self.refresh_bindings()

    def _values(self) -> dict[str, str | bool]:
        typed = {str(field.id): field.value.strip() for field in self.query(Input)}
        return {**typed, **{str(box.id): box.value for box in self.query(Checkbox)}}

    def _experiment(self) -> Experiment:
        values = self._values()
        given: dict[str, object] = {name: values[name] for name in _CAPTIONS if values[name]}
        given |= {name: re.findall(r"[^,\s]+", str(values[name])) for name in _LISTS}
        try:
            form = _Form.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            raise LicError(f"{_CAPTIONS[str(fault['loc'][0])]}: {fault['msg']}.") from None
        modes = [mode for mode in MODES if values[mode]]
        if not modes:
            raise LicError("Tick at least one mode.")
        user: Literal["fixed", "simulator"] = "fixed" if values["fixed"] else "simulator"
        return Experiment(
            **form.model_dump(exclude=set(_SETTINGS)),
            modes=modes,
            user=user,
            starter=bool(values["starter"]),
            variants=bool(values["variants"]),
            settings=form.model_dump(include=set(_SETTINGS), exclude_none=True),
        )
