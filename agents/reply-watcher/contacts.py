"""Who is in the CRM, for work that has to go on without it."""

from datetime import UTC, datetime, timedelta

from prao import RetryLater, ToolContext, ToolError
from prao.connectors.crm import Contact, open_crm

_TO_SPARE = timedelta(seconds=60)


class Contacts:
    """After a fault the CRM is not asked again, and `problems` says why."""

    def __init__(self, ctx: ToolContext) -> None:
        self.problems: list[str] = []
        self._ctx = ctx
        self._found: dict[str, Contact | None] = {}

    def find(self, address: str) -> Contact | None:
        if address not in self._found and not self.problems:
            try:
                if datetime.now(UTC) > self._ctx.deadline - _TO_SPARE:
                    raise ToolError("There was no time left to ask it.")
                self._found[address] = open_crm(self._ctx).contact(address)
            except (ToolError, RetryLater, OSError) as error:
                self.problems.append(
                    f"Some mail was sorted without the CRM, and so without the denylist. {error}"
                )
        return self._found.get(address)

    def campaign_of(self, address: str | None) -> str | None:
        contact = self.find(address) if address else None
        return contact.campaign if contact else None
