"""Choosing two approaches from what has worked, and writing a mail for each."""

from dataclasses import dataclass
from email.utils import parseaddr
from typing import Any

from prao import ToolContext, ToolError, tool
from prao.connectors.crm import Contact
from prao.connectors.mail import CONNECTION, Address
from prao.kit import Rate, fingerprint

from . import people
from .profile import segment_of
from .terms import Approach, Terms

_RECENT = 5_000
_OVERALL_COUNTS_AS = 10
"""Mails to the segment. Fewer than these say less than the approach's record with everyone."""
_LEAST_SHARE = 0.5
"""Of the best approach's chance. One that has done worse than this is not offered to a model."""


@dataclass(frozen=True)
class _Choice:
    approach: Approach
    chance: float
    evidence: str
    had_before: bool


@tool(effect="read", timeout=120)
def draft_outreach(ctx: ToolContext, email: Address) -> dict[str, Any]:
    """Draft a first email, a follow-up with another angle, and a LinkedIn task for a person. Sends nothing.

    The approaches are those that have most often interested such prospects. `approaches` has all that
    are worth using, the best first. `send_at` is their next business hour.
    """
    terms, contact = Terms.of(ctx), people.prospect(ctx, email)
    connected = all(map(ctx.settings.get, CONNECTION))
    if len(terms.approaches) < 2:
        raise ToolError(
            "Set `approaches` to two or more of {name, subject, text}: a follow-up needs its own."
        )
    if connected and not terms.pitch:
        raise ToolError("Set `pitch`, in the settings or the job's data, to a sentence on what you offer.")
    fields = {name: " ".join(str(value or "").split()) for name, value in contact} | {
        "first_name": contact.first_name,
        "pitch": terms.pitch or "[Set `pitch` to a sentence on what you offer.]",
        "sender": parseaddr(ctx.settings.get("mail_from") or "")[0],
    }
    ranked = _ranked(ctx, terms.approaches, contact)
    others = [
        one for one in ranked[2:] if not one.had_before and one.chance >= ranked[0].chance * _LEAST_SHARE
    ]
    letters = [_letter(choice, fields) for choice in [*ranked[:2], *others]]
    first, second = letters[:2]
    return {
        "approaches": letters,
        "first": first,
        "follow_up": second | {"subject": f"Re: {first['subject']}"},
        "linkedin_task": (
            f"Connect with {contact.described} on LinkedIn.\n"
            f'Draft, for you to send: "I wrote to you by email, and thought this might be easier. '
            f'{fields["pitch"]}"'
        ),
        "send_at": people.hours_of(ctx, contact).next_open(ctx.now).isoformat(timespec="seconds"),
        "connected": connected,
    }


def _ranked(ctx: ToolContext, approaches: list[Approach], contact: Contact) -> list[_Choice]:
    """An untried approach starts at even odds, so that each gets tried until its record speaks for it."""
    segment = segment_of(contact)
    everyone, alike, own = (
        {
            rate.value: rate
            for rate in ctx.memory.rates("approach", outcome="interested", where=where, last=_RECENT)
            if isinstance(rate.value, str)
        }
        for where in (None, {"segment": segment}, {"email": contact.email})
    )
    choices = []
    for approach in approaches:
        (won, sent), (won_here, sent_here) = (_tally(rates.get(approach.name)) for rates in (everyone, alike))
        overall = (won + 1) / (sent + 2)
        chance = (won_here + overall * _OVERALL_COUNTS_AS) / (sent_here + _OVERALL_COUNTS_AS)
        record = f"it interested {won_here} of {sent_here} {segment}, and {won} of {sent} in all"
        evidence = record if sent else "it has not been tried yet"
        choices.append(_Choice(approach, chance, evidence, had_before=approach.name in own))

    def order(choice: _Choice) -> tuple[bool, float, str]:
        """What this person has had before comes last. Ties are spread evenly over prospects."""
        return choice.had_before, -choice.chance, fingerprint(contact.email, choice.approach.name)

    return sorted(choices, key=order)


def _tally(rate: Rate | None) -> tuple[int, int]:
    return (round(rate.rate * rate.count), rate.count) if rate else (0, 0)


def _letter(choice: _Choice, fields: dict[str, str]) -> dict[str, str]:
    from jinja2 import StrictUndefined, TemplateError
    from jinja2.sandbox import SandboxedEnvironment

    approach, templates = choice.approach, SandboxedEnvironment(undefined=StrictUndefined)
    try:
        subject, text = (templates.from_string(t).render(fields) for t in (approach.subject, approach.text))
    except TemplateError as error:
        known = ", ".join(fields)
        raise ToolError(f"Correct the approach {approach.name}: {error}. It may use {known}.") from None
    return {
        "approach": approach.name,
        "because": choice.evidence,
        "subject": " ".join(subject.split())[:200],
        "text": text.strip(),
    }
