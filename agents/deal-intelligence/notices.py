"""Mail for the owners of deals, as the arguments of send_email."""

from contextlib import suppress

from prao.connectors.crm import Deal
from prao.connectors.mail import address_in


def notices_to_owners(deals: list[Deal], subject: str, text: str) -> list[dict[str, str]]:
    """An owner with no address gets none, and has the Slack channel."""
    owners = set()
    for deal in deals:
        with suppress(ValueError):
            owners.add(address_in(deal.owner_email))
    return [{"to": owner, "subject": subject[:300], "text": text} for owner in sorted(owners)]
