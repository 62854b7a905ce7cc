"""Each call appends its key to a file of its own, outside prao."""

import time
from pathlib import Path

from prao import ToolContext, tool


def _write(ctx: ToolContext, name: str) -> bool:
    time.sleep(0.02)  # on both sides, so that a fault can fall before the effect or after it
    with Path(ctx.settings["log"], name).open("a") as log:
        log.write(f"{ctx.idempotency_key}\n")
    time.sleep(0.02)
    return True


@tool(effect="irreversible", idempotent=True, targets=["job"])
def keyed(ctx: ToolContext, job: int) -> bool:
    """The service takes each key once."""
    return _write(ctx, f"keyed-{job}")


@tool(effect="irreversible", targets=["job"])
def checkable(ctx: ToolContext, job: int) -> bool:
    """The service can be asked."""
    return _write(ctx, f"checkable-{job}")


@checkable.reconcile
def _look_up(ctx: ToolContext, job: int) -> bool | None:
    log = Path(ctx.settings["log"], f"checkable-{job}")
    return (log.exists() and ctx.idempotency_key in log.read_text()) or None


@tool(effect="irreversible", targets=["job"])
def blind(ctx: ToolContext, job: int) -> bool:
    """The service offers neither."""
    return _write(ctx, f"blind-{job}")
