"""Which prospects are worth writing to."""

from typing import Any

from prao import ToolContext, ToolError, tool
from prao.connectors.crm import Contact, open_crm
from prao.connectors.crm.files import contacts_in
from prao.connectors.crm.local import LocalCrm
from prao.connectors.crm.records import account_of, names_in
from prao.connectors.documents import read_each
from prao.kit import MAX_ITEMS, Episode, shortened
from prao.tables import write_csv

from . import people
from .terms import Terms, job_terms

_SHOWN = 20


@tool(effect="read", timeout=120)
def assess_prospect(ctx: ToolContext) -> dict[str, Any]:
    """Score this job's prospect from 0 to 1 against the profile, and recall what was said with their company.

    `outcome` is `fits`, or else `poor_fit` or `withheld`, and then nobody should write to them.
    """
    try:
        contact = people.prospect(ctx, people.job_address(ctx))
    except ValueError as error:
        raise ToolError(
            f"Give the prospect's address as data.email, or a list with --file: {error}."
        ) from None
    fit, bar = Terms.of(ctx).profile.fit(contact), people.bar_to_first_email(ctx, contact)
    return {
        "outcome": "withheld" if bar else "fits" if fit.fits else "poor_fit",
        "email": contact.email,
        "who": contact.described,
        "score": fit.score,
        "why": [bar] if bar else fit.reasons,
        "history": _history(ctx, contact),
    }


def _history(ctx: ToolContext, contact: Contact) -> list[str]:
    """Our mails to their company and what else memory holds on it, newest first. Then the CRM's notes."""
    names = [name for name in (contact.account, contact.company) if name]
    ours = ctx.memory.recall("", where={"account": contact.account}, subject=None, limit=_SHOWN)
    similar = ctx.memory.recall(" ".join([contact.name or "", *names]), subject=None, limit=100)
    found = {one.id: one for one in [*ours, *(one for one in similar if _is_about(one, contact, names))]}
    episodes = sorted(found.values(), key=lambda one: one.at, reverse=True)[:_SHOWN]
    remembered = [f"{people.day(one.at)}: {shortened(one.text, 400)}" for one in episodes]
    said = " ".join(one.text for one in episodes)
    notes = open_crm(ctx).activities(contact.email, "note")[-5:]
    return remembered + [f"In the CRM: {shortened(note, 400)}" for note in notes if note[:60] not in said]


def _is_about(episode: Episode, contact: Contact, names: list[str]) -> bool:
    if "tool" in episode.fields or episode.count > 1:  # the loop's own record of calls
        return False
    return account_of(episode.subject or "") == contact.account or any(names_in(episode.text, names))


@tool(effect="reversible", idempotent=True, targets=[], subprocess=True, timeout=180)
def rank_prospects(ctx: ToolContext, files: list[str]) -> dict[str, Any]:
    """Score the job's lists of contacts (CSV or XLSX, with an email column), and attach prospects.csv.

    Mails nobody. Contacts go into the local CRM, and opt-outs are kept for good. `prospects` holds the best
    1,000 that fit.
    """
    profile, barred = Terms.of(ctx).profile, people.do_not_contact(ctx)
    contacts: dict[str, Contact] = {}
    lists, unread = read_each(
        ctx, files, lambda _, file: contacts_in(ctx, file, one_of_several=len(files) > 1)
    )
    notes = [f"Left out: {why}" for why in unread.values()]
    for found in lists.values():
        contacts |= {one.email: one.over(contacts.get(one.email)) for one in found.contacts}
        notes += found.notes
    if repeated := sum(len(found.contacts) for found in lists.values()) - len(contacts):
        notes.append(f"Addresses that are in more than one file were merged: {repeated:,}.")
    for contact in contacts.values():
        contact.campaign = contact.campaign or ctx.signal.data.get("campaign")
        if contact.opted_out:
            barred.add(contact.email)
    LocalCrm(ctx.data_folder).load_contacts(contacts.values())

    unwilling = {entry.value for entry in barred.entries()}
    scored = [(one, profile.fit(one)) for one in contacts.values() if one.email not in unwilling]
    scored.sort(key=lambda pair: -pair[1].score)
    fitting = [(one, fit) for one, fit in scored if fit.fits]
    rows = ([one.email, one.described, fit.score, fit.fits, "; ".join(fit.reasons)] for one, fit in scored)
    ctx.attach("prospects.csv", write_csv(["email", "who", "score", "fits", "why"], rows))
    if fitting[MAX_ITEMS:]:
        notes.append(f"Only the best {MAX_ITEMS:,} are taken up. Split the list to reach the rest.")
    return {
        "outcome": "ranked",
        "report": {
            "outcome": "ranked",
            "contacts": len(contacts),
            "opted_out": len(contacts) - len(scored),
            "fit": len(fitting),
            "best": [{"email": c.email, "who": c.described, "score": f.score} for c, f in fitting[:_SHOWN]],
            "columns": [found.columns for found in lists.values()],
            "notes": notes,
        },
        "prospects": [
            job_terms(ctx) | one.model_dump(exclude_defaults=True) for one, _ in fitting[:MAX_ITEMS]
        ],
    }
