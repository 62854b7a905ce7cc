"""The tools for incoming mail. Their modules are imported on first use, since a worker loads every agent."""

from typing import Annotated, Any

from pydantic import Field

from prao import ToolContext, ToolError, tool

from . import deliverability
from .records import INBOUND, Judged, Message


@tool(effect="read", timeout=240)
def read_mail(ctx: ToolContext, skip: Annotated[int, Field(ge=0)] = 0) -> dict[str, Any]:
    """Read the job's .eml and mbox files or, with none, what is new in the mailboxes. Marks nothing read.

    A mailbox gives each message only once. Rules settle bounces, auto-replies and complaints; pass the result
    to file_replies. It reads 1,000 messages at most: in files, `skip` passes over the first so many.
    `problems` names each file, mailbox or message that could not be read.
    """
    from .files import read_files
    from .imap import poll
    from .sorting import Sorter

    sorter, files = Sorter(ctx), ctx.signal.data.get("files")
    haul = read_files(ctx, files, skip) if files else poll(ctx)
    messages = sorter.sort(haul)
    if files and haul.problems and not messages:
        raise ToolError(" ".join(haul.problems))
    ctx.memory.record_many(message.episode() for message in messages if not message.needs_judgement)
    return {"messages": messages, "problems": haul.problems}


@tool(effect="read")
def recall_replies(
    ctx: ToolContext, text: str, campaign: str, region: str | None = None
) -> list[dict[str, Any]]:
    """The three earlier replies most like this text, with their kinds, from one campaign and region only."""
    where = INBOUND | {"campaign": campaign} | ({"region": region} if region else {})
    found = ctx.memory.recall(text[:1_000], subject=None, where=where | {"judged": True}, limit=3)
    return [{"text": episode.text[:300], "kind": episode.outcome} for episode in found]


@tool(effect="reversible", idempotent=True, targets=[], timeout=240)
def file_replies(ctx: ToolContext, messages: list[Message], kinds: list[Judged | None]) -> dict[str, Any]:
    """Remember the kind of each message of read_mail that needed judgement: give one kind or null a message.

    The domains of warm-up mail and spam join the denylist, unless they are freemail, our own or a contact's.
    """
    from .contacts import Contacts
    from .denylist import Denylist

    if len(kinds) != len(messages):
        raise ToolError(f"There are {len(messages)} messages and {len(kinds)} kinds. Give one for each.")
    denylist, denied = Denylist(ctx, Contacts(ctx)), []
    for message, kind in zip(messages, kinds, strict=True):
        if message.needs_judgement:
            message.kind = kind or "unclassified"
            ctx.memory.record(**message.episode(judged=kind is not None))
            if kind in ("warm_up", "spam") and (domain := denylist.learn_from(message)):
                denied.append(domain)
    return {"messages": [message.shown() for message in messages], "denied": denied}


@tool(effect="read", kind="analysis", timeout=240)
def report_deliverability(ctx: ToolContext) -> dict[str, list[dict[str, Any]]]:
    """Score each mailbox and campaign from 0 to 100 by what has come back, and write deliverability.md."""
    tables = {
        "mailboxes": deliverability.scores(ctx.memory, "mailbox"),
        "campaigns": deliverability.scores(ctx.memory, "campaign"),
    }
    ctx.attach("deliverability.md", deliverability.as_markdown(tables))
    return tables
