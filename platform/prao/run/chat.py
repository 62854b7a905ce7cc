"""One call to a model, in terms that hold for every provider."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

from pydantic import Field

from prao.agent.config import ModelSettings
from prao.base.errors import PraoError
from prao.base.records import Record
from prao.run.spending import Spending


class ToolOffer(Record):
    name: str
    description: str
    parameters: dict[str, Any]


class ToolRequest(Record):
    tool: str
    args: dict[str, Any] = {}
    malformed: str | None = None
    """The arguments as the model wrote them, where they were no JSON object."""
    id: str = ""
    """Given by prao as the reply enters the transcript, since a model's own may be missing or doubled."""


class Media(Record):
    """An image or a PDF that a model is shown."""

    name: str
    media_type: str
    tokens: int
    """An estimate of what it adds to a request."""
    digest: str = ""
    data: bytes = Field(default=b"", exclude=True, repr=False)
    """Filled in for a request. It is stored only once, among the run's files."""


class ChatMessage(Record):
    """One message of a transcript: ours, a model's reply, or the result of one call in that reply."""

    role: Literal["user", "model", "result"]
    text: str = ""
    requests: list[ToolRequest] = []
    """A model's calls. A result for each follows before any other message."""
    native: dict[str, Any] | None = None
    """What else a model's reply held, such as thinking and its signatures. Only `models` reads it."""
    answers: str = ""
    """For a result, the id of the request."""
    tool: str = ""
    """For a result, the tool that was asked for."""
    failed: bool = False
    media: list[Media] = []


class Prompt(Record):
    """`system` and `tools` are the same for every call of one agent, so that a provider can cache them."""

    system: str
    user: str
    """All that follows the instructions, as one text."""
    messages: list[ChatMessage] = []
    """The same as a transcript. Where there is one, a provider is sent it in place of `user`."""
    tools: list[ToolOffer] = []
    answer_schema: dict[str, Any] | None = None
    """The JSON schema, of type object, that the reply's text must follow."""

    def __str__(self) -> str:
        return f"{self.system}\n\n{self.user}"

    def __contains__(self, text: str) -> bool:
        return text in str(self)


class Reply(Record):
    text: str = ""
    requests: list[ToolRequest] = []
    native: dict[str, Any] | None = None
    """Comes back as `ChatMessage.native`."""
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    usd: float | None = None
    """None when the model's price is unknown."""


class HeldReply(Record):
    """A reply that has been paid for, kept until its step commits in case that is taken again."""

    question: str
    reply: Reply
    spent: Spending
    """All that the step had spent by then."""
    about: dict[str, Any]
    """For the trace."""


class ModelError(PraoError):
    """A model gave no usable reply."""

    partial: Reply | None = None
    """What it did write, where that has to be paid for."""


class ModelBusy(ModelError):
    """A 429, a 5xx, a timeout or a cut connection: the same call may work `after` so many seconds."""

    def __init__(self, message: str, after: float | None = None) -> None:
        super().__init__(message)
        self.after = after
        self.is_outage = False
        """The model's breaker is open."""


class ModelRefused(ModelError):
    """A wrong key, an unknown model, no credit, a refusal or a content filter: trying again will not help."""


class PromptTooLong(ModelRefused):
    """The request does not fit the model's window."""


class Chat(Protocol):
    def ask(
        self,
        model: str,
        prompt: Prompt,
        *,
        timeout: float,
        settings: ModelSettings | None = None,
        on_text: Callable[[str], None] | None = None,
    ) -> Reply:
        """Make one call to `provider:name`, with no retries. Raises ModelBusy or ModelRefused.

        `on_text` gets the reply's text in pieces as it is written, on the calling thread.
        """

    def window(self, model: str) -> int | None:
        """How many tokens the model takes in one call, its reply included. None where that is unknown."""
