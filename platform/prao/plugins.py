"""What a package implements to add a notifier or a webhook source. docs/plugins.md has examples."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict

from prao.base.settings import Settings
from prao.run.deliveries import Delivery
from prao.run.slack_buttons import Button

__all__ = [
    "Button",
    "Challenge",
    "Delivery",
    "Notice",
    "Notifier",
    "Press",
    "SignedWebhookSource",
    "WebhookRequest",
    "WebhookSource",
]

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Notice:
    """A message about an escalation, for one entry of `escalation.notify`.

    `escalation_id` names the escalation, and `run_id` the run that is asking.
    """

    to: str
    """The entry's value, such as a channel or an address."""
    text: str
    """Plain text with secrets masked, whose first line is a title. It quotes users, so it is not markup."""
    commands: str
    """The shell commands that answer the escalation, one on each line. Empty once it has closed."""
    key: str
    """The same on every attempt. Pass it to a service that can drop a repeat."""
    attempt: int
    """From 1. After the first, an earlier attempt may have arrived."""
    escalation_id: str
    run_id: str
    created_at: datetime
    """When the escalation was opened."""
    settings: Mapping[str, Any] = field(repr=False)
    """The agent's settings, for the run's tenant, with secrets resolved."""
    buttons: Sequence[tuple[str, Button]] = ()
    """Each with its label. Only an entry with `approvers` has any."""
    data_folder: Path = Path()
    """Where this tenant's own files may be kept, as for a tool. It may not exist yet."""


class Notifier(ABC):
    """Tells people of escalations. Name a subclass in the entry point group `prao.notifiers`.

    A method raises ToolError to give up. After any other error, prao tries again for about a day.
    """

    requires: ClassVar[Sequence[str]] = ()
    """The agent's settings that must be set."""

    @abstractmethod
    def send(self, notice: Notice) -> Mapping[str, str]:
        """Send `notice`. Return a receipt that identifies the message, which `escalation.notified` keeps."""

    def update(self, notice: Notice, receipt: Mapping[str, str]) -> None:  # noqa: B027
        """Optionally change the message with `receipt`: the escalation has closed, and `notice` says how."""

    def refuse(self, notice: Notice, receipt: Mapping[str, str], user: str) -> None:  # noqa: B027
        """Show `notice` to `user`, who pressed a button of the message with `receipt`, and is no approver."""


class WebhookRequest(Protocol):
    """One request to a webhook's route."""

    body: bytes
    """Exactly as it was sent, and at most 4 MiB."""
    headers: Mapping[str, str]
    """Their names are in lower case."""
    settings: Settings
    """prao's own settings."""

    def payload(self) -> dict[str, Any]:
        """The JSON object in the body or in its form field `payload`, checked by the source's `model`."""

    def validated(self, model: type[M], value: Any) -> M:
        """Read `value`, a part of the payload, as the pydantic `model`, or refuse the request."""


class Challenge(BaseModel):
    """The reply to a platform that is checking the webhook's address. `challenge` is sent back to it."""

    challenge: str


class Press(NamedTuple):
    """Someone pressed a button of a notice.

    `button` is the Button as JSON. `user` is the person's id on the platform, and `name` is their name.
    """

    button: str
    user: str
    name: str | None


class AnyPayload(BaseModel):
    """As the platform documents it."""

    model_config = ConfigDict(extra="allow")


class WebhookSource(ABC):
    """Makes events of a platform's requests. Name a subclass in the entry point group `prao.webhooks`.

    Its route is `POST /v1/webhooks/NAME`. The sender needs a token that may submit, which sets the tenant.
    """

    model: ClassVar[type[BaseModel]] = AnyPayload
    """What the payload must be. It also describes the route in /openapi.json."""
    interactive: ClassVar[bool] = False
    """Whether `read` may return a Challenge or a Press. The route then answers 200, and otherwise 202."""

    @abstractmethod
    def read(self, request: WebhookRequest) -> Delivery | Challenge | Press:
        """Say what `request` means, usually with `Delivery.of`. Raise InvalidInput to refuse it."""


class SignedWebhookSource(WebhookSource):
    """A source whose platform signs its requests, and sends no token. Its events have no tenant."""

    headers: ClassVar[Sequence[str]] = ()
    """The headers that every request has, for /openapi.json."""
    refusal: ClassVar[str] = "The signature is wrong."
    """What the reply says when `is_signed` fails."""

    @abstractmethod
    def is_signed(self, request: WebhookRequest) -> bool:
        """Return whether the signature of `request` is right. It must be False while no secret is set."""
