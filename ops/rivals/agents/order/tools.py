from rivals.job import perform

from prao import tool


@tool(effect="irreversible", idempotent=True, targets=[])
def charge(job: dict) -> dict:
    """A write that has an idempotency key."""
    return perform("charge", job)


@tool(effect="irreversible", targets=[])
def notify(job: dict) -> dict:
    """A write that has none."""
    return perform("notify", job)
