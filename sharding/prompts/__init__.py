"""Prompt templates: Jinja files in this folder, which a user's folder can override by name."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sharding.value import LicError, digest

if TYPE_CHECKING:
    from jinja2 import Environment

_BUILT_IN = Path(__file__).parent
_SUFFIX = ".jinja"


class Prompts:
    def __init__(self, overrides: Path | None = None) -> None:
        if overrides is not None and not overrides.is_dir():
            raise LicError(f"{overrides}: no such folder of prompts. Correct or remove `prompts`.")
        self._folders = [*([overrides] if overrides else []), _BUILT_IN]

    @cached_property
    def _templates(self) -> "Environment":
        import jinja2.sandbox

        return jinja2.sandbox.SandboxedEnvironment(
            loader=jinja2.FileSystemLoader(self._folders),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    def render(self, template: str, /, **values: object) -> str:
        """Fill a template, named by its path without the suffix: `simulation/classifier`."""
        import jinja2

        try:
            return self._templates.get_template(template + _SUFFIX).render(values)
        except jinja2.TemplateError as error:
            line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
            raise LicError(f"Prompt template {template}{_SUFFIX}{line}: {error}") from error

    @cached_property
    def digest(self) -> str:
        """Changes with any template that can affect a conversation."""
        loader = self._templates.loader
        assert loader is not None
        sources = {
            name: loader.get_source(self._templates, name)[0]
            for name in loader.list_templates()
            if name.endswith(_SUFFIX) and not name.startswith("curation/")
        }
        return digest(sources)[:12]
