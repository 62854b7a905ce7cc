"""From a transcript to a digest, a Slack post, tickets and reminders."""

from collections import Counter
from typing import Any

from prao import CallDenied, CallFailed, Draft, Flow

from .note_taking import take_notes

Json = dict[str, Any]

_FROM_THE_DIGEST = ("meeting", "summary", "decisions", "action_items", "follow_up", "refused")


async def handle(run: Flow) -> Json:
    meeting = await run.call("read_transcript", part_size=run.settings["part_size"])
    caveats = meeting["caveats"]
    try:
        items = await run.call("recall_action_items", meeting=meeting["id"], held_on=meeting["date"])
    except CallFailed as error:
        items, caveats = {"open": [], "known": []}, [*caveats, str(error)]

    notes, summary = await take_notes(run, meeting, items["open"]) if run.has_model else (None, None)
    digest = await run.call(
        "write_digest",
        notes=notes,
        summary=summary,
        earlier=items["open"],
        known=items["known"],
        caveats=caveats,
    )
    slack = await _post(run, digest["message"])
    counts: Counter[str] = Counter()
    tickets = [
        await _follow_up(run, item, digest["meeting"], counts)
        for item in digest["to_track"]
        if item["status"] == "open"
    ]
    return {name: digest[name] for name in _FROM_THE_DIGEST} | {
        "slack": slack,
        "tickets": {"filed": list(filter(None, tickets)), "drafts": counts["ticket drafts"]},
        "calendar": {"added": counts["entries"], "drafts": counts["entry drafts"]},
        "notes": digest["notes"],
    }


async def _post(run: Flow, message: str) -> str:
    if not run.settings.get("slack_channel"):
        return "not posted"
    try:
        post = await run.call("post_to_slack", channel=run.settings["slack_channel"], text=message)
    except CallDenied:
        return "not posted"
    return "a draft, not posted" if isinstance(post, Draft) else "posted"


async def _follow_up(run: Flow, item: Json, meeting: str, counts: Counter[str]) -> Any:
    """File the item's ticket and reminder, and keep it for the next meeting. Return its ticket's key."""
    owner, ticket, in_calendar = f"Owner: {item['owner'] or 'not named'}", None, False
    if run.settings.get("jira_project") and not item["ticket"]:
        try:
            issue = await run.call(
                "create_jira_issue",
                project=run.settings["jira_project"],
                summary=item["task"],
                due=item["due"],
                description=f'{owner}\nFrom {meeting}: "{item["quote"]}"',
            )
        except CallDenied:
            return None  # a person has said that it is no item, so it gets no reminder and no follow-up
        counts["ticket drafts"] += isinstance(issue, Draft)
        ticket = issue["key"] if issue else None
    if item["due"] and not item["in_calendar"]:
        entry = await run.call(
            "add_calendar_entry",
            title=f"Due: {item['task']}",
            start=item["due"],
            notes=f"{owner}. From {meeting}.",
        )
        in_calendar = not isinstance(entry, Draft)
        counts["entries" if in_calendar else "entry drafts"] += 1
    tracked = await run.call("track_action_item", item=item, ticket=ticket, in_calendar=in_calendar)
    return tracked["ticket"]
