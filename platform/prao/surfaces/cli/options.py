"""Arguments and options that several commands take."""

import getpass
import os
from collections.abc import Iterable
from itertools import islice
from typing import Annotated, TypeVar

from typer import Argument, Option

Json = Annotated[bool, Option("--json", help="Write only JSON to standard output.")]
Tenant = Annotated[str | None, Option(metavar="NAME", help="Act within this tenant.")]
RunId = Annotated[str, Argument(metavar="RUN", help="The run's id, as `prao runs` lists it.")]
OfAgent = Annotated[str | None, Option(metavar="NAME", help="Only this agent's.")]
AllTenants = Annotated[bool, Option("--all-tenants", help="Look in every tenant.")]
OfStatus = Annotated[str | None, Option(metavar="NAME", help="Such as waiting, escalated or failed.")]
OfSubject = Annotated[str | None, Option(metavar="TEXT", help="Only those about this subject.")]
OfReason = Annotated[str | None, Option(metavar="NAME", help="Such as approval, question or stuck.")]
Search = Annotated[
    str | None,
    Option(metavar="TEXT", help="An id's start, or words of the subject or the text, in any case."),
]
Since = Annotated[
    str | None,
    Option(metavar="WHEN", help="Only from then on: 7d (ago), 2026-01-31 or 2026-01-31T14:30, in UTC."),
]
Until = Annotated[str | None, Option(metavar="WHEN", help="Only up to then. A date includes its whole day.")]
All = Annotated[
    bool, Option("--all", help="Act on all that match the filters, after listing them and asking.")
]
Yes = Annotated[bool, Option("--yes", "-y", help="With --all: do not ask.")]
OneRun = Annotated[str | None, Argument(metavar="[RUN]", help="The run's id, as `prao runs` lists it.")]
Limit = Annotated[
    int | None, Option(min=0, metavar="N", help="How many; 0 for all. By default 50, or all with --json.")
]
Follow = Annotated[
    bool | None,
    Option("--follow/--no-follow", help="Show the steps that come next. By default, only if no stack is up."),
]
Timeout = Annotated[
    str | None,
    Option(metavar="DURATION", help="Stop following after this long, such as 90s. The run is kept."),
]

Text = Annotated[str, Argument(metavar="[TEXT]", help="What is asked, in words. `-` reads standard input.")]
Data = Annotated[str | None, Option(metavar="JSON|@FILE", help="Structured input: a JSON object.")]
Key = Annotated[str | None, Option(metavar="TEXT", help="An idempotency key: a repeat starts nothing new.")]
Subject = Annotated[str | None, Option(metavar="TEXT", help="Whom or what it is about.")]
Urgency = Annotated[float | None, Option(metavar="0..1", help="How soon it matters. By default 0.5.")]
Impact = Annotated[float | None, Option(metavar="0..1", help="How much it matters. By default 0.5.")]

By = Annotated[str | None, Option(metavar="NAME", help="Who decides, for the trace. By default, your login.")]

_SCREENFUL = 50
_Item = TypeVar("_Item")


def first(listing: Iterable[_Item], limit: int | None, json: bool) -> tuple[list[_Item], bool]:
    """As many as --limit asks for, and whether there are more."""
    if limit is None:
        limit = 0 if json else _SCREENFUL
    rest = iter(listing)
    return list(islice(rest, limit or None)), next(rest, None) is not None


def who(by: str | None) -> str:
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"
