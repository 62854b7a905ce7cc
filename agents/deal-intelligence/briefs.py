"""What an owner should know before meeting a customer: the CRM's deals, and what the graph holds on them."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field

from prao import ToolContext, ToolError, tool
from prao.connectors.calendar import Calendar, Entry
from prao.connectors.crm import Deal, open_crm
from prao.connectors.crm.records import account_of, names_in, plain_name
from prao.kit import Duration, Fact, as_text, shortened, suggest

from .competitors import record_against
from .notices import notices_to_owners
from .view import View

_MOST_DEALS, _MOST_NAMES, _MOST_FACTS = 10, 20, 30


@tool(effect="read", timeout=600)
def brief_account(ctx: ToolContext, company: Annotated[str, Field(pattern=r"\w")]) -> dict[str, Any]:
    """Write a brief on a company with which we have an open deal, for its owner. Sends nothing."""
    view = View.of(ctx, open_crm(ctx).pipeline())
    live, wanted = view.open, plain_name(company)
    deals = [deal for deal in live if wanted in (plain_name(deal.company), plain_name(deal.name))]
    if not deals:
        nearest = suggest(company, {deal.company or deal.name for deal in live})
        raise ToolError(f'The CRM has no open deal with "{company}". {nearest}')
    return _briefs([(f"Brief: {company}", deals, _brief(ctx, view, deals, ()))])


@tool(effect="read", timeout=600)
def brief_meetings(ctx: ToolContext, within: Duration = 7_200) -> dict[str, Any]:
    """Write a brief for each calendar meeting that starts `within` this time and concerns an open deal.

    Sends nothing. A meeting is briefed once, and again if it is moved.
    """
    if not ctx.settings.get("calendar_url"):
        raise ToolError("No calendar is connected. Set calendar_url, or ask for one brief with data.company.")
    calendar, briefed = Calendar(ctx.settings), ctx.memory.seen("briefed", subject=None)
    entries = calendar.between(ctx.now, ctx.now + timedelta(seconds=within))
    coming = {f"{one.uid} {one.start}": one for one in entries if calendar.moment(one.start) >= ctx.now}
    if not (new := briefed.new(coming)):
        return _briefs([])
    view, written = View.of(ctx, open_crm(ctx).pipeline()), []
    for mark in new:
        meeting = coming[mark]
        if deals := _concerned(view.open, meeting):
            start = calendar.moment(meeting.start).astimezone(calendar.zone)
            title = f"Brief: {meeting.title}, {start:%a %H:%M %Z}"
            written.append((title, deals, _brief(ctx, view, deals, meeting.attendees)))
            briefed.add(mark)
    return _briefs(written)


def _concerned(live: list[Deal], meeting: Entry) -> list[Deal]:
    """By who attends, or else by the title. Our own people attend everything, so they are no clue."""
    ours = {account_of(deal.owner_email.lower()) for deal in live}
    guests = set(map(account_of, meeting.attendees)) - ours
    named = names_in(meeting.title, {deal.company for deal in live})
    return [deal for deal in live if guests & deal.accounts] or [d for d in live if d.company in named]


def _briefs(written: list[tuple[str, list[Deal], str]]) -> dict[str, Any]:
    texts = [f"{title}\n{text}" for title, _, text in written]
    notices = [notice for title, deals, text in written for notice in notices_to_owners(deals, title, text)]
    return {"report": {"briefs": texts}, "message": "\n\n".join(texts), "notices": notices}


def _brief(ctx: ToolContext, view: View, deals: list[Deal], attendees: Sequence[str]) -> str:
    deals = deals[:_MOST_DEALS]
    companies = sorted({deal.company for deal in deals} - {""})
    rivals = sorted({name for deal in deals for name in deal.competitors})
    accounts = {account for deal in deals for account in deal.accounts}
    people = [address for deal in deals for address in deal.addresses]
    people += [address for address in attendees if account_of(address) in accounts]
    closed = (deal for deal in view.pipeline.deals if deal.status != "open" and deal.company in companies)
    sections = {
        "Open deals": [view.line(deal) for deal in deals],
        "Contacts": list(dict.fromkeys(contact for deal in deals for contact in deal.contacts)),
        "Earlier deals": [f"{deal.name}: {deal.status}." for deal in closed][-_MOST_DEALS:],
        "What we know": _known(ctx, [*companies, *people], hops=2),
        "Competitors": [record_against(view.pipeline.deals, name) for name in rivals]
        + _known(ctx, rivals, hops=1),
    }
    return "\n".join(
        "\n".join([f"{heading}:", *(f"- {line}" for line in lines)])
        for heading, lines in sections.items()
        if lines
    )


def _known(ctx: ToolContext, names: list[str], hops: int) -> list[str]:
    """Facts of these, and of whatever points at them, such as the people who work there."""
    found = {
        fact.id: fact
        for name in list(dict.fromkeys(names))[:_MOST_NAMES]
        for fact in ctx.memory.facts(name, subject=None, hops=hops)
    }
    near = set(map(plain_name, names))
    near |= {plain_name(fact.entity) for fact in found.values() if plain_name(as_text(fact.value)) in near}
    newest = sorted(found.values(), key=lambda fact: fact.at, reverse=True)
    return sorted([_line(fact) for fact in newest if plain_name(fact.entity) in near][:_MOST_FACTS])


def _line(fact: Fact) -> str:
    value = " ".join(shortened(as_text(fact.value), 300).split())
    age = f"{fact.at:%Y-%m-%d}" + (", may be out of date" if fact.stale else "")
    return f"{fact.entity}, {fact.predicate.replace('_', ' ')}: {value} ({age})"
