"""`--all`: list what would be done, ask, and say what came of it."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

import typer

from prao.base.errors import InvalidInput
from prao.base.values import as_json
from prao.surfaces.cli import FAILED
from prao.surfaces.cli.terminal import note, print_json, say
from prao.surfaces.wording import counted, one_line

if TYPE_CHECKING:
    from prao.run.bulk import BulkItem, BulkPreview
    from prao.surfaces.cli.session import Session

_DONE = {"retry": "Retried", "cancel": "Cancelled", "resolve": "Answered"}


def one_or_all(id: str | None, every: bool, filters: Mapping[str, object], what: str) -> str | None:
    """The id to act on, or None for all that match."""
    if every and id:
        raise InvalidInput(f"Give either {what} or --all.")
    if not (every or id):
        raise InvalidInput(f"Give {what}, or --all for all that match the filters.")
    given = [f"--{name.replace('_', '-')}" for name, value in filters.items() if value not in (None, False)]
    if id and given:
        raise InvalidInput(f"{given[0]} goes with --all, and not with {what}.")
    return id


def confirm(here: "Session", preview: "BulkPreview", *, yes: bool, json: bool, by: str | None = None) -> None:
    """With `json`, only the result goes to standard output."""
    noun = "escalation" if preview.kind == "resolve" else "run"
    for item in preview.items:
        _show(item, aside=json, whole=preview.kind == "resolve")
    _show_skipped(preview.skipped, noun, aside=json)
    if preview.more:
        note(f"These are the first {preview.count:,}, and more match. Run the command again for the rest.")
    how = f" with {preview.action}" if preview.action else " on today's definition" * preview.latest
    question = f"{preview.kind.capitalize()} {counted(preview.count, noun)}{how}?"
    if preview.count and not (yes or _agrees(question)):
        say("Nothing was changed.", aside=json)
        raise typer.Exit(FAILED)
    result = here.client.confirm(preview, by=by)
    if json:
        print_json(result)
    elif not preview.count:
        say(f"No {noun} to {preview.kind}.")
    else:
        known = {(item.tenant, item.id) for item in preview.skipped}
        _show_skipped(
            [each for each in result.skipped if (each.tenant, each.id) not in known], noun, aside=False
        )
        skipped = f", and skipped {len(result.skipped):,}" if result.skipped else ""
        say(f"{_DONE[preview.kind]} {counted(len(result.done), noun)}{how}{skipped}.")
    still_open = sum(item.status == "open" for item in result.done)
    if still_open:
        note(f"{still_open:,} of them stay open until another person approves too.")
    if any(item.status not in ("cancelled", "open") for item in result.done):
        here.say_if_idle("their runs are")


def _agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        print(file=sys.stderr)
        raise InvalidInput(
            "Nobody answered, so nothing was changed. To go ahead without being asked, add --yes."
        )
    return answer.strip().lower() in ("y", "yes")


def _show(item: "BulkItem", *, aside: bool, whole: bool = False, indent: int = 0) -> None:
    tenant = f"  tenant {item.tenant}" if item.tenant else ""
    about = one_line(item.about, 10_000 if whole else 100)
    say(
        item.id,
        tenant,
        "  ",
        (item.agent, "bold"),
        f"  {item.status}  {about}".rstrip(),
        aside=aside,
        indent=indent,
    )
    if item.call and whole:  # an approval covers these exact arguments, so none is cut
        say((item.call.tool, "bold"), " ", as_json(item.call.args), aside=aside, indent=indent + 2)


def _show_skipped(items: "list[BulkItem]", noun: str, *, aside: bool) -> None:
    by_reason: dict[str | None, list[BulkItem]] = {}
    for item in items:
        by_reason.setdefault(item.why, []).append(item)
    for why, alike in by_reason.items():
        say((f"Skipping {counted(len(alike), noun)}: {why}", "yellow"), aside=aside)
        for item in alike:
            _show(item, aside=aside, indent=2)
