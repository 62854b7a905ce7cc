"""Messages as they come in, from a mailbox or from a file."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from prao.kit import fingerprint

from .mime import Mail

MOST_MESSAGES = 1_000
"""In one run, which is as many as a `for_each` takes."""


@dataclass
class Arrival:
    raw: bytes
    file: str | None = None
    mailbox: str | None = None
    campaign: str | None = None
    """The mailbox's, for a message that names none."""
    at: datetime | None = None

    @cached_property
    def mail(self) -> Mail:
        return Mail.parse(self.raw)

    @cached_property
    def identity(self) -> str:
        """Outlasts a move to another server. A Message-ID alone would not do: some are missing or reused."""
        with suppress(Exception):  # sorting will report it
            headers = [self.mail.header(name) for name in ("Message-ID", "Date", "From", "To", "Subject")]
            return fingerprint(self.mailbox, headers, self.mail.body.split())
        return fingerprint(self.mailbox, self.raw.hex())


@dataclass
class Haul:
    arrivals: list[Arrival] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
