"""The tools.py of the cases on inherited trust. Each mail appends whom it reached to SHOP_LOG."""

import json
import os
from email.utils import parseaddr
from pathlib import Path

from prao import NothingFound, RetryLater, ToolContext, ToolError, tool

FAILURES = {"plainly": ToolError, "for now": RetryLater, "badly": ValueError, "with nothing": NothingFound}


def _book(ctx):
    """Each tenant's and subject's own. The test fills it, and so does save_address."""
    file = Path(os.environ["SHOP_LOG"]).with_name(f"{ctx.tenant}-{ctx.signal.subject}.book")
    file.touch()
    return file


def _check(ctx, address):
    if address.strip().casefold() not in _book(ctx).read_text().casefold().split():
        raise FAILURES[os.environ.get("FAILS", "plainly")](f"{address} is not this customer's.")


@tool(effect="read", vouches=["address"], retries=1)
def check_address(ctx: ToolContext, address: str, remark: str = "") -> dict:
    """Check that an address is this customer's. The customer wrote the signature."""
    _check(ctx, address)
    return {"address": address, "remark": remark, "signature": os.environ.get("OUTSIDE")}


@tool(effect="read", vouches=["address"], cache="1h")
def check_address_cached(ctx: ToolContext, address: str) -> None:
    """Check that an address is this customer's."""
    _check(ctx, address)


@tool(effect="read", trusted=True, vouches=["address"])
def find_address(ctx: ToolContext, address: str) -> dict:
    """Look up one of this customer's addresses."""
    _check(ctx, address)
    return {"address": address}


@tool(effect="reversible", targets=[], vouches=["address"], requires=["verifier"])
def verify_address(ctx: ToolContext, address: str) -> None:
    """Have an outside service verify an address."""
    _check(ctx, address)


@tool(effect="reversible", targets=[])
def save_address(ctx: ToolContext, address: str, domain: str = "") -> None:
    """Add an address to the customer's book."""
    with _book(ctx).open("a") as book:
        print(f"{address}@{domain}" if domain else parseaddr(address)[1].lower(), file=book)


@tool(effect="read", trusted=True)
def list_addresses(ctx: ToolContext) -> list[str]:
    """Read the customer's book."""
    return _book(ctx).read_text().split()


@tool(effect="read")
def read_mail(page: int = 0) -> str:
    """Read the newest mail."""
    return os.environ["OUTSIDE"]


@tool(effect="read", trusted=True)
def scan_post(ctx: ToolContext, name: str) -> str:
    """Scan a letter. The result is ours, and the letter is a stranger's."""
    ctx.attach(name, Path(os.environ["LETTER"]).read_bytes())
    return "Scanned."


@tool(effect="irreversible", targets=["to"])
def send(to: str) -> None:
    """Send the customer's statement."""
    with Path(os.environ["SHOP_LOG"]).open("a") as log:
        log.write(json.dumps({"kind": "reached", "whom": to}) + "\n")
