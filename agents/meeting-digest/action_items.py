"""Action items, kept from one meeting to the next. A run's subject names the series of meetings."""

from datetime import date
from typing import Any, Literal

from prao import InvalidInput, RetryLater, ToolContext, ToolError, Unavailable, tool
from prao.connectors.jira import get_jira_issue
from prao.kit import Record, fingerprint

_NEWEST = 2_000
"""Each digest stores the open items again, so they stay among these however many have been closed."""


class ActionItem(Record):
    format: int = 1
    id: str
    task: str
    owner: str | None = None
    due: date | None = None
    quote: str
    at: str | None = None
    meeting: str
    """The transcript's id."""
    raised: date
    ticket: str | None = None
    in_calendar: bool = False
    status: Literal["open", "done"] = "open"
    note: str = ""
    """What shows that it is done, or why its ticket could not be read."""


def store(ctx: ToolContext, items: list[ActionItem]) -> None:
    series = _series(ctx)
    ctx.memory.assert_facts(
        {"entity": series, "predicate": item.id, "value": item.model_dump(mode="json"), "exclusive": True}
        for item in items
    )


def _series(ctx: ToolContext) -> str:
    # Memory takes names that differ only in case or punctuation for one entity.
    return f"action items {fingerprint(ctx.signal.subject)}"


@tool(effect="read", timeout=120)
def recall_action_items(ctx: ToolContext, meeting: str, held_on: date) -> dict[str, list[ActionItem]]:
    """This series' action items: those `open` since earlier meetings, and those `known` from this one.

    read_transcript gives the meeting's id and day. An item whose Jira ticket is closed comes back as done.
    """
    try:
        items = [
            ActionItem.model_validate(fact.value) for fact in ctx.memory.facts(_series(ctx), limit=_NEWEST)
        ]
    except (InvalidInput, Unavailable) as error:
        raise ToolError(
            f"Earlier action items could not be recalled, so none is followed up. {error}"
        ) from None
    earlier = [i for i in items if i.meeting != meeting and i.raised <= held_on and i.status == "open"]
    return {
        "open": _with_tickets(ctx, sorted(earlier, key=lambda item: (item.due or date.max, item.task))),
        "known": [item for item in items if item.meeting == meeting],
    }


def _with_tickets(ctx: ToolContext, items: list[ActionItem]) -> list[ActionItem]:
    checked, outage = [], ""
    for item in items:
        news = {"note": outage if item.ticket else ""}
        try:
            if item.ticket and not outage and (issue := get_jira_issue(ctx, item.ticket))["done"]:
                news = {"status": "done", "note": f"{item.ticket} is {issue['status']}."}
        except ToolError as error:
            news = {"note": str(error)}
        except RetryLater as error:
            news = {"note": (outage := str(error))}
        checked.append(item.model_copy(update=news))
    return checked


@tool(effect="read", kind="action")
def track_action_item(
    ctx: ToolContext, item: ActionItem, ticket: str | None = None, in_calendar: bool = False
) -> dict[str, Any]:
    """Keep an item that write_digest gave, to follow it up at the next meeting. `ticket` is its Jira key."""
    filed = {"ticket": ticket or item.ticket, "in_calendar": in_calendar or item.in_calendar}
    store(ctx, [item.model_copy(update=filed)])
    return {"id": item.id} | filed
