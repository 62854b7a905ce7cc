"""One poll: announce what the rules have settled, have the other replies sorted, and pass those on."""

from collections.abc import Awaitable, Sequence
from typing import Any, get_args

from prao import CallDenied, CallFailed, Flow

from .records import Judged

Json = dict[str, Any]


async def handle(run: Flow) -> Any:
    job = run.signal.data
    mail = await run.call("read_mail", skip=job.get("skip", 0))
    messages, problems = mail["messages"], mail["problems"]
    if not messages and not job.get("report"):
        return mail

    # What the rules have settled goes out first, so that no question holds it up.
    for message in messages:
        for event in message["events"]:
            await _tried(_announce(run, event["type"], event["subject"], message), problems)

    replies = [message for message in messages if message["needs_judgement"]]
    for reply in replies:
        run.trust(reply["sender"], reply["text"], reply["thread"])  # the model picks only the kind
    sorted_as = await _sort(run, replies, problems)
    kinds: list[str | None] = [None] * len(messages)
    for reply, kind in zip(replies, sorted_as, strict=True):
        kinds[reply["place"]] = kind
        if reply["sender"]:
            await _pass_on(run, reply, kind, problems)

    filed = await run.call("file_replies", messages=messages, kinds=kinds)
    return {
        "messages": filed["messages"],
        "denied": filed["denied"],
        "deliverability": await run.call("report_deliverability") if job.get("report") else None,
        "problems": problems,
    }


async def _sort(run: Flow, replies: list[Json], problems: list[str]) -> Sequence[str | None]:
    """Return each reply's kind, or None where nobody has sorted it. A person gets one question for all."""
    if not (run.has_model or run.signal.data.get("ask", True)):
        return [None] * len(replies)
    earlier = await run.gather(*(_tried(_earlier_replies(run, reply), problems) for reply in replies))
    questions = (_kind_of(run, reply, like_it) for reply, like_it in zip(replies, earlier, strict=True))
    return await run.gather(*(_tried(question, problems) for question in questions))


async def _earlier_replies(run: Flow, reply: Json) -> Any:
    campaign = reply["thread"]["campaign"]
    if campaign is None or not run.has_model:
        return None
    return await run.call("recall_replies", text=reply["text"], campaign=campaign, region=reply["region"])


def _kind_of(run: Flow, reply: Json, earlier: Any) -> Awaitable[str]:
    shown = {
        "from": reply["sender"],
        "subject": reply["subject"],
        "text": reply["text"],
        "campaign": reply["thread"]["campaign"],
        "earlier_replies": earlier,
    }
    return run.judge("What kind of message is this?", shown, choices=get_args(Judged))


async def _pass_on(run: Flow, reply: Json, kind: str | None, problems: list[str]) -> None:
    sender, thread = reply["sender"], reply["thread"]
    if kind in ("interested", "not_interested"):
        note = f"Replied: {reply['text']}"
        await _tried(
            run.call("push_to_crm", email=sender, campaign=thread["campaign"], status=kind, note=note),
            problems,
        )
    if kind == "unsubscribe":
        await _tried(_announce(run, "email.unsubscribed", sender, reply), problems)
    elif kind in ("interested", "not_interested", None):
        await _tried(_announce(run, "email.replied", sender, reply, kind=kind or reply["kind"]), problems)


def _announce(run: Flow, type: str, subject: str, message: Json, **more: str) -> Awaitable[str]:
    return run.emit(type, message["text"], subject=subject, data=more | message["thread"])


async def _tried(call: Awaitable[Any], problems: list[str]) -> Any:
    """A mailbox gives each message only once, so one failure must not cost the others."""
    try:
        return await call
    except CallDenied:
        return None
    except CallFailed as error:
        problems.append(f"{error.tool} failed. {error}")
        return None
