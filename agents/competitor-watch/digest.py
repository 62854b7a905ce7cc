"""A round of looks, as plain text."""

from collections.abc import Iterator, Sequence

from .changes import Change
from .watcher import Look


def digest(looks: Sequence[Look]) -> str:
    changed, failed = (sum(look.status == status for look in looks) for status in ("changed", "failed"))
    headline = f"{changed} of {len(looks)} {'page' if len(looks) == 1 else 'pages'} changed"
    headline += f", and {failed} could not be read." if failed else "."
    told = sorted((look for look in looks if look.status != "unchanged"), key=lambda look: not look.changes)
    parts = (f"{look.competitor}, {look.url}\n" + "\n".join(_lines(look)) for look in told)
    return "\n\n".join([headline, *parts])


def _lines(look: Look) -> Iterator[str]:
    if look.error:
        yield f"- Not read: {look.error}"
    if look.status == "first look":
        yield "- First look. Changes are counted from now."
        yield from (f"- price of {name}: {value}" for name, value in look.prices.items())
    yield from (f"- {_said(change)}" for change in look.changes)
    if look.more_changes:
        yield f"- and {look.more_changes:,} more"


def _said(change: Change) -> str:
    what, before, after = change.what, change.before, change.after
    if before and after:
        return f"{what}: {before} → {after}"
    value = before or after
    return f"{'New' if after else 'Gone'}: {what if what.endswith(f': {value}') else f'{what}: {value}'}"
