"""One call to a model, in terms that hold for every provider."""

from typing import Any, Protocol

from prao.domain.errors import PraoError
from prao.domain.records import Record


class ToolOffer(Record):
    name: str
    description: str
    parameters: dict[str, Any]


class Prompt(Record):
    """`system` and `tools` are the same for every call of one agent, so that a provider can cache them."""

    system: str
    user: str
    tools: list[ToolOffer] = []
    answer_schema: dict[str, Any] | None = None
    """The JSON schema, of type object, that the reply's text must follow."""

    def __str__(self) -> str:
        return f"{self.system}\n\n{self.user}"

    def __contains__(self, text: str) -> bool:
        return text in str(self)


class ToolRequest(Record):
    tool: str
    args: dict[str, Any] = {}
    malformed: str | None = None
    """The arguments as the model wrote them, where they were no JSON object."""


class Reply(Record):
    text: str = ""
    requests: list[ToolRequest] = []
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    usd: float | None = None
    """None when the model's price is unknown."""


class ModelBusy(PraoError):
    """A 429, a 5xx, a timeout or a cut connection: the same call may work `after` so many seconds."""

    def __init__(self, message: str, after: float | None = None) -> None:
        super().__init__(message)
        self.after = after


class ModelRefused(PraoError):
    """A wrong key, an unknown model, a prompt that is too long: trying again will not help."""


class Chat(Protocol):
    def ask(self, model: str, prompt: Prompt, *, timeout: float) -> Reply:
        """Make one call to `provider:name`, with no retries. Raises ModelBusy or ModelRefused."""
