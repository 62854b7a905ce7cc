"""The settings of a campaign, checked once."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError

from prao import ToolContext, ToolError
from prao.kit import Duration, validation_message

from .profile import Profile

_A_JOB_MAY_SET = ("profile", "pitch")


class Approach(BaseModel, extra="forbid"):
    """`subject` and `text` are Jinja templates."""

    name: str
    subject: str
    text: str


class Terms(BaseModel):
    profile: Profile = Field(default_factory=Profile)
    pitch: str | None = None
    approaches: list[Approach] = []
    campaign: str = "outbound"
    rest: Duration = 30 * 86_400
    reply_within: Duration = 2 * 86_400
    pause: Duration = 5 * 86_400
    postal_address: str | None = None
    unsubscribe_url: Annotated[str, Field(pattern=r"^https://[^\s<>]+$")] | None = None
    meeting_minutes: Annotated[int, Field(ge=5, le=240)] = 30
    meeting_notice: Duration = 86_400
    meeting_place: str = ""

    @classmethod
    def of(cls, ctx: ToolContext) -> Self:
        given = {name: value for name, value in ctx.settings.items() if value is not None}
        try:
            return cls.model_validate(given | job_terms(ctx))
        except ValidationError as error:
            raise ToolError(
                f"Correct this in the settings or in the job's data: {validation_message(error)}"
            ) from None


def job_terms(ctx: ToolContext) -> dict[str, Any]:
    return {name: ctx.signal.data[name] for name in _A_JOB_MAY_SET if ctx.signal.data.get(name)}
