"""The settings that checks read."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator

from prao import ToolContext, ToolError
from prao.kit import Config, Duration, validation_message

from .steps import UrlPath, Words, Written

_Pixels = Annotated[int, Field(ge=200, le=4_000)]


class Exploring(Config):
    start: Annotated[list[UrlPath], Field(min_length=1)] = ["/"]
    after: Words | None = None
    """A procedure that comes first, such as signing in."""
    pages: Annotated[int, Field(ge=0, le=500)] = 20
    skip: list[Words] = []


class Options(Config):
    model_config = ConfigDict(extra="ignore")

    base_url: str | None = None
    preview_url: str | None = None
    version_path: UrlPath | None = None
    headers: dict[str, str | None] = {}
    secrets: dict[str, str | None] = {}
    procedures: dict[Words, Written] = {}
    ignore_paths: list[Words] = []
    explore: Exploring = Field(default_factory=Exploring)
    chromium: str | None = None
    viewport: tuple[_Pixels, _Pixels] = (1280, 720)
    step_timeout: Annotated[Duration, Field(gt=0)] = 10
    attempts: Annotated[int, Field(ge=1, le=5)] = 2
    baselines: str | None = None

    @field_validator("procedures", mode="before")
    @classmethod
    def _without_those_turned_off(cls, given: Any) -> Any:
        is_map = isinstance(given, dict)
        return {name: one for name, one in given.items() if one is not None} if is_map else given

    @classmethod
    def of(cls, ctx: ToolContext) -> Self:
        try:
            return cls.model_validate({name: one for name, one in ctx.settings.items() if one is not None})
        except ValidationError as error:
            raise ToolError(f"Mend the agent's settings. {validation_message(error)}") from None

    def for_attached_site(self) -> Self:
        """Pages that came with a job are not the app, so its secrets and procedures are not for them."""
        of_the_app: dict[str, Any] = {"headers": {}, "secrets": {}, "procedures": {}, "version_path": None}
        return self.model_copy(update=of_the_app | {"explore": Exploring(pages=self.explore.pages)})
