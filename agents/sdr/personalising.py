"""A model reads up on a prospect and writes their two mails. Code checks what the mails claim."""

import re
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, StringConstraints

from prao import CallFailed, Flow
from prao.connectors.quotations import Quotable, why_not_found

Json = dict[str, Any]

_GOAL = (
    "Write the first email and the follow-up for this prospect. {reading}Choose one of `approaches` for each "
    "mail, and start from its text. Those that have worked best come first: keep to that order unless what "
    "you know of this prospect speaks against it. Code refuses a link that is not in those texts, and a "
    "figure that is neither there nor in one of your `facts`."
)
_READING = "First read their website, to learn what they do and what has changed lately. "
_MODEL_CALLS = (6, 3)
"""For the first version, and for mending one that was refused."""
_LINK = re.compile(r"(?:https?://|[\w.+-]+@)?[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}\b(?:[/?]\S*[\w/])?")
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")


class Fact(BaseModel):
    url: str
    quote: str = Field(description="About a sentence of that page, word for word.")


class Version(BaseModel):
    approach: str | None = Field(None, description="The first email's, by name.")
    follow_up_approach: str | None = Field(None, description="Another one.")
    reasoning: str = Field("", description="Why these approaches, in a sentence for your colleague.")
    facts: list[Fact] = Field([], max_length=5, description="All that the mails use from their website.")
    subject: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    first: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=3_000)]
    follow_up: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=3_000)]


@dataclass(frozen=True)
class Mail:
    approach: str
    because: str
    text: str

    @classmethod
    def of(cls, draft: Json, text: str | None = None) -> Self:
        return cls(draft["approach"], draft["because"], text or draft["text"])

    @property
    def explained(self) -> str:
        return f"{self.approach}: {self.because}"


@dataclass(frozen=True)
class Mails:
    subject: str
    first: Mail
    follow_up: Mail
    remarks: Json = field(default_factory=dict)
    """For the output: what the model's version rests on, or why it was not used."""

    @classmethod
    def of(cls, drafts: Json) -> Self:
        return cls(drafts["first"]["subject"], Mail.of(drafts["first"]), Mail.of(drafts["follow_up"]))

    @property
    def in_thread(self) -> str:
        return f"Re: {self.subject}"


async def personalise(run: Flow, prospect: Json, drafts: Json) -> Mails:
    """Return the model's mails, or the plain drafts if it cannot write any that pass the checks."""
    approaches = drafts.get("approaches") or [drafts["first"], drafts["follow_up"]]
    by_name = {each["approach"]: each for each in approaches}
    tools = [name for name in ("read_website",) if name in run.tools]
    goal = _GOAL.format(reading=_READING if tools else "")
    given: Json = {"prospect": prospect, "approaches": approaches}
    faults: list[str] = []
    for model_calls in _MODEL_CALLS:
        try:
            # Memory also holds what other companies have said, which must not get into this one's mail.
            version = await run.solve(
                goal, given, tools=tools, output=Version, limits={"model_calls": model_calls}, memory=False
            )
        except CallFailed as error:
            faults = [str(error)]
            break
        first = version.approach or next(iter(by_name))
        second = version.follow_up_approach or next(name for name in [*by_name, first] if name != first)
        faults = _wrong_approaches(first, second, list(by_name))
        faults += await _unfounded_facts(run, version.facts)
        faults += _inventions(version, prospect, approaches)
        if not faults:
            remarks = version.model_dump(include={"reasoning", "facts"}, exclude_defaults=True)
            mails = Mail.of(by_name[first], version.first), Mail.of(by_name[second], version.follow_up)
            return Mails(" ".join(version.subject.split()), *mails, remarks)
        given = given | {"your_last_version": version, "mend_this": faults}
    notes = ["These are the plain drafts, because the model's version could not be used.", *faults]
    return replace(Mails.of(drafts), remarks={"notes": notes})


def _wrong_approaches(first: str, second: str, allowed: list[str]) -> list[str]:
    if first != second and first in allowed and second in allowed:
        return []
    return [f"Choose two different approaches from: {', '.join(allowed)}."]


async def _unfounded_facts(run: Flow, facts: list[Fact]) -> list[str]:
    faults = []
    for fact in facts:
        try:
            page = await run.call("read_website", url=fact.url) if "read_website" in run.tools else {}
        except CallFailed:
            page = {}
        if not Quotable(page.get("title", ""), page.get("text", "")).find(fact.quote):
            faults.append(f'The fact "{fact.quote}" was refused. {why_not_found(fact.quote, fact.url)}')
    return faults


def _inventions(version: Version, prospect: Json, approaches: list[Json]) -> list[str]:
    """Their site may supply a figure, and never a link: whoever wrote it must not steer our mail."""
    written = "\n".join([version.subject, version.first, version.follow_up]).casefold()
    ours = "\n".join([prospect["who"], *(f"{each['subject']}\n{each['text']}" for each in approaches)])
    known = "\n".join([ours, *(fact.quote for fact in version.facts)])
    links = set(_LINK.findall(written)) - set(_LINK.findall(ours.casefold()))
    figures = set(_FIGURE.findall(written)) - set(_FIGURE.findall(known))
    return [
        *(f"The link {link} is in no approach's text." for link in sorted(links)),
        *(f"The figure {figure} is in no approach's text and in no fact." for figure in sorted(figures)),
    ]
