"""The report. A paragraph stands only if each of its citations is a checked finding."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from prao import ToolContext, tool
from prao.connectors.markdown import report
from prao.kit import Record

from .findings import Numbered, Refusal
from .trust import Distrusted, source_key

_MARKER = re.compile(r" ?\[\d{1,3}(?:, ?\d{1,3})*\]")
_ADDRESS = re.compile(r"(?:https?://|www\.)[^\s<>()\[\]\"]*[\w/]", re.IGNORECASE)
_NOTHING = "The sources that were read do not answer this."


class Paragraph(Record):
    text: str
    cites: list[int] = []


@tool(effect="read", kind="analysis")
def write_cited_answer(
    ctx: ToolContext,
    findings: list[Numbered],
    paragraphs: list[Paragraph] | None = None,
    refused: list[Refusal] | None = None,
    caveats: list[str] | None = None,
) -> dict[str, Any]:
    """Write report.md from paragraphs that cite findings by the numbers that gather_findings gave them.

    A paragraph that cites nothing, or anything else, is refused. With none left, the findings are listed.
    """
    distrusted, refused, caveats = Distrusted(ctx), list(refused or []), list(caveats or [])
    citable = {each.number: each for each in findings if each.source not in distrusted}
    kept = []
    for paragraph in map(_with_markers_as_cites, paragraphs or []):
        if why := next(_faults(paragraph, citable), None):
            refused.append(Refusal(claim=paragraph.text, why=why))
        else:
            kept.append(paragraph)
    if citable and not kept:
        kept = list(_listed(citable))
        caveats.append("No model wrote this answer: it lists what was found for each question.")

    numbers = {old: new for new, old in enumerate(dict.fromkeys(n for each in kept for n in each.cites), 1)}
    marked = [(each.text, "".join(f" [{numbers[n]}]" for n in each.cites)) for each in kept] or [
        (_NOTHING, "")
    ]
    citations = [
        {"number": new, "source": citable[old].source, "quote": citable[old].quote}
        for old, new in numbers.items()
    ]
    sections = {
        "Citations": [f"[{each['number']}] {each['source']}: “{each['quote']}”" for each in citations],
        "Refused": [f"{each.claim} ({each.why})" for each in refused],
        "Notes": caveats,
    }
    answer = [text + marks for text, marks in marked]
    ctx.attach("report.md", report(ctx.signal.text or "Research", answer, sections))
    return {"answer": "\n".join(answer), "citations": citations, "refused": refused, "notes": caveats}


def _with_markers_as_cites(paragraph: Paragraph) -> Paragraph:
    """A [7] in the text is a citation too, and is checked like the rest."""
    inline = [int(n) for marker in _MARKER.findall(paragraph.text) for n in re.findall(r"\d+", marker)]
    return Paragraph(
        text=_MARKER.sub("", paragraph.text), cites=list(dict.fromkeys([*inline, *paragraph.cites]))
    )


def _faults(paragraph: Paragraph, citable: Mapping[int, Numbered]) -> Iterator[str]:
    if not paragraph.cites:
        yield "It cites nothing."
    yield from (f"It cites {n}, which is no checked finding." for n in paragraph.cites if n not in citable)
    seen = " ".join(f"{each.source} {each.quote}" for each in citable.values())
    known = set(map(source_key, _ADDRESS.findall(seen)))
    named = (address for address in _ADDRESS.findall(paragraph.text) if source_key(address) not in known)
    yield from (f"It names {address}, which no checked finding does." for address in named)


def _listed(findings: Mapping[int, Numbered]) -> Iterator[Paragraph]:
    for question, found in groupby(findings.values(), lambda each: each.question):
        yield Paragraph(text=question)
        yield from (Paragraph(text=f"• {_MARKER.sub('', each.quote)}", cites=[each.number]) for each in found)
