from prao import tool


@tool(effect="irreversible", idempotent=True, targets=["order"])
def charge(order: str, cents: int) -> dict[str, int]:
    """Takes no time, so that the loop is what is measured."""
    return {"cents": cents}


@tool(effect="irreversible", targets=["order"])
def notify(order: str) -> dict[str, bool]:
    """Takes no time either."""
    return {"sent": True}
