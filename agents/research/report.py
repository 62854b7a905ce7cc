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
    open: bool = False
    """It says what the sources do not settle."""


@tool(effect="read", kind="analysis")
def write_cited_answer(
    ctx: ToolContext,
    findings: list[Numbered],
    paragraphs: list[Paragraph] | None = None,
    refused: list[Refusal] | None = None,
    caveats: list[str] | None = None,
) -> dict[str, Any]:
    """Write report.md from paragraphs that cite findings by the numbers that gather_findings gave them.

    A paragraph that cites anything else is refused, and so is one that cites nothing unless it is `open`.
    With none left, the findings are listed.
    """
    distrusted, refused, caveats = Distrusted(ctx), list(refused or []), list(caveats or [])
    citable = {each.number: each for each in findings if each.source not in distrusted}
    kept = []
    for paragraph in map(_with_markers_as_cites, paragraphs or []):
        if why := next(_faults(paragraph, citable), None):
            refused.append(Refusal(claim=paragraph.text, why=why))
        else:
            kept.append(paragraph)
    kept, still_open = [each for each in kept if not each.open], [each for each in kept if each.open]
    if citable and not kept:
        kept = list(_listed(citable))
        caveats.append("No model wrote this answer: it lists what was found for each question.")

    in_order = dict.fromkeys(n for each in [*kept, *still_open] for n in each.cites)
    numbers = {old: new for new, old in enumerate(in_order, 1)}

    def marked(paragraph: Paragraph) -> str:
        return paragraph.text + "".join(f" [{numbers[n]}]" for n in paragraph.cites)

    citations = [
        {"number": new, "source": citable[old].source, "quote": citable[old].quote}
        for old, new in numbers.items()
    ]
    sections = {
        "Citations": [f"[{each['number']}] {each['source']}: “{each['quote']}”" for each in citations],
        "Refused": [f"{each.claim} ({each.why})" for each in refused],
        "Notes": caveats,
    }
    gaps = list(map(marked, still_open))
    answer = [*(list(map(marked, kept)) or [_NOTHING]), *(f"Still open: {each}" for each in gaps)]
    ctx.attach("report.md", report(ctx.signal.text or "Research", answer, sections))
    return {
        "answer": "\n".join(answer),
        "citations": citations,
        "open": gaps,
        "refused": refused,
        "notes": caveats,
    }


def _with_markers_as_cites(paragraph: Paragraph) -> Paragraph:
    """A [7] in the text is a citation too, and is checked like the rest."""
    inline = [int(n) for marker in _MARKER.findall(paragraph.text) for n in re.findall(r"\d+", marker)]
    cites = list(dict.fromkeys([*inline, *paragraph.cites]))
    return Paragraph(text=_MARKER.sub("", paragraph.text), cites=cites, open=paragraph.open)


def _faults(paragraph: Paragraph, citable: Mapping[int, Numbered]) -> Iterator[str]:
    if not (paragraph.cites or paragraph.open):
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
