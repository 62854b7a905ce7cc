"""Findings: claims whose quotations code has found in the text that was fetched."""

from collections.abc import Iterator
from typing import Any

from prao import ToolContext, ToolError, tool
from prao.connectors.quotations import Quotable, sentences, why_not_found
from prao.kit import Record, shortened

from .relevance import Passage, scores
from .sources import kept_as
from .trust import Distrusted

_SENTENCES = 3
_MOST_WORDS = 90
_NEARLY_AS_GOOD = 0.6
_LEAST_SHARE = 1 / 3
"""Of a question's words, which a sentence must have to be quoted by rule."""


class Claim(Record):
    claim: str
    quote: str


class Reading(Record):
    """What a model made of one source."""

    findings: list[Claim] = []
    unreliable: bool = False
    why_unreliable: str | None = None
    lead: str | None = None


class Finding(Claim):
    source: str


class Refusal(Record):
    claim: str
    why: str


class Findings(Record):
    findings: list[Finding] = []
    refused: list[Refusal] = []
    caveats: list[str] = []
    leads: list[str] = []
    """What the sources point to, for a further search."""


@tool(effect="read", kind="analysis")
def check_citations(
    ctx: ToolContext,
    question: str,
    sources: list[str],
    readings: list[Reading | None] | None = None,
    caveats: list[str] | None = None,
) -> Findings:
    """Keep the claims whose quotations are in their source, as read_source fetched it. Refuse the rest.

    `readings` has one entry for each source; where it is missing, the sentences nearest to the question are
    quoted. A source that is called unreliable is never cited again.
    """
    distrusted, caveats = Distrusted(ctx), list(caveats or [])
    if not sources:
        raise ToolError(" ".join(["No source could be read.", *caveats]))
    if readings and len(readings) != len(sources):
        raise ToolError("Give one reading for each source, in the same order.")
    findings, unread, leads = [], {}, []
    refused: list[Refusal] = []
    for source, reading in zip(sources, readings or [None] * len(sources), strict=True):
        try:
            text = ctx.read_file(kept_as(source)).decode()
        except ToolError:
            if reading is None:
                raise
            refused += [Refusal(claim=each.claim, why=f"{source} was not read.") for each in reading.findings]
            continue
        if reading is None:
            unread[source] = text
        elif reading.unreliable:
            distrusted.add(source)
            caveats.append(
                f"{source} is judged unreliable, and is not cited again. {reading.why_unreliable or ''}"
            )
        else:
            fetched = Quotable(text)
            leads += [f"{shortened(reading.lead, 500)} (from {source})"] if reading.lead else []
            for each in reading.findings:
                if found := fetched.find(each.quote):
                    findings.append(Finding(claim=each.claim, quote=found.text, source=source))
                else:
                    refused.append(Refusal(claim=each.claim, why=why_not_found(each.quote, source)))
    if readings:
        caveats += [
            f"The model's notes on {source} were unusable, so it was searched by rule." for source in unread
        ]
    findings += _nearest(question, unread)
    return Findings(findings=findings, refused=refused, caveats=caveats, leads=leads)


def _nearest(question: str, texts: dict[str, str]) -> Iterator[Finding]:
    wanted = Passage.of(question).terms
    said = [
        (source, Passage.of(sentence.lstrip("-*• ")))
        for source, text in texts.items()
        for sentence in sentences(text)
        if len(sentence.split()) < _MOST_WORDS and not sentence.startswith("#") and sentence[-1] != "?"
    ]
    said = [
        (source, each)
        for source, each in said
        if len(each.terms & wanted) >= len(wanted) * _LEAST_SHARE and _says_more(each, wanted)
    ]
    scored = scores(question, [each for _, each in said])
    for n in sorted(range(len(said)), key=lambda n: -scored[n])[:_SENTENCES]:
        if scored[n] > max(scored) * _NEARLY_AS_GOOD:
            source, sentence = said[n]
            yield Finding(claim=sentence.text, quote=sentence.text, source=source)


def _says_more(sentence: Passage, wanted: frozenset[int]) -> bool:
    """A heading only repeats the question's words. A whole sentence may answer with no more than "never"."""
    is_whole = sentence.text.endswith((".", "!")) and len(sentence.text.split()) > 3
    return is_whole or len(sentence.terms - wanted) > 1


class Child(Record):
    """What `delegate` gives back."""

    output: Findings | None = None
    status: str
    failure: dict[str, Any] | None = None
    follows_up: bool = False
    """It is no child, but the parent's own further search."""


class Numbered(Finding):
    number: int
    question: str


@tool(effect="read", kind="analysis")
def gather_findings(ctx: ToolContext, questions: list[str], children: list[Child]) -> dict[str, Any]:
    """Number the findings of the child runs, one run for each question, and say what is still unanswered."""
    distrusted = Distrusted(ctx)
    findings: dict[tuple[str, str], Numbered] = {}
    refused: list[Refusal] = []
    caveats: list[str] = []
    for question, child in zip(questions, children, strict=True):
        if child.output is None:
            caveats.append(
                str((child.failure or {}).get("message") or f"The run on {question} was {child.status}.")
            )
            continue
        # One child may have ruled a source out after another had quoted it.
        citable = [each for each in child.output.findings if each.source not in distrusted]
        for each in citable:
            numbered = Numbered(number=len(findings) + 1, question=question, **dict(each))
            findings.setdefault((each.source, each.quote), numbered)
        refused += child.output.refused
        caveats += child.output.caveats
        # After a further search, the model says what is still open.
        caveats += [] if citable or any(each.follows_up for each in children) else [f"Unanswered: {question}"]
    if not any(child.output for child in children):
        raise ToolError(" ".join(dict.fromkeys(caveats)))
    return {"findings": list(findings.values()), "refused": refused, "caveats": list(dict.fromkeys(caveats))}
