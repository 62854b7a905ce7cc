"""The audit's tools. Each takes the decision log as `rulings`, and works on the run's one scan."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from prao import ToolContext, ToolError, tool
from prao.connectors.scanners.browsing import cited
from prao.kit import MAX_ITEMS, shortened

from . import reports
from .candidates import Candidate, Scan, scan
from .following import AuditedCode, read_audited_code, search_audited_code
from .rulings import Answer, Docket, Ruling, Verdict

__all__ = [
    "check_audit_report",
    "list_unruled",
    "read_audited_code",
    "scan_code",
    "search_audited_code",
    "write_audit_report",
]

_SARIF, _MARKDOWN = "audit.sarif", "audit.md"
_SAMPLES = 8
_MOST_RULES = 60
"""So many rulings, with their reasons, fit the decision log."""
_MOST_LISTED = 200


@tool(effect="read", kind="analysis", timeout="10m")
def scan_code(ctx: ToolContext, rulings: Sequence[Ruling], path: str | None = None) -> dict[str, Any]:
    """Scan a folder within the roots, and the job's source and SARIF files. No code is run.

    `rules` are those that could be settled for the whole project with one ruling, each with samples.
    """
    found = scan(ctx, path)
    found.keep(ctx)
    docket, by_rule = Docket(ctx, found, rulings), defaultdict(list)
    for candidate in (unruled := docket.unruled()):
        by_rule[candidate.rule].append(candidate)
    # A few samples must not clear every use of a dangerous call, nor one sample all that follow.
    general = [
        alike
        for rule, alike in by_rule.items()
        if len(alike) > 1 and not docket.has_ruling(rule) and all(each.level != "error" for each in alike)
    ]
    general = sorted(general, key=len, reverse=True)[: max(_MOST_RULES - len(rulings), 0)]
    return {
        "opened": docket.opened_files(),
        "unruled": len(unruled),
        "rules": [{"number": number, "about": _about(alike)} for number, alike in enumerate(general)],
    }


def _about(alike: Sequence[Candidate]) -> dict[str, Any]:
    spread = alike[:: -(-len(alike) // _SAMPLES)]
    samples = [f"{each.place}: {each.code}" for each in spread]
    return {"rule": alike[0].rule, "says": alike[0].message, "places": len(alike), "samples": samples}


@tool(effect="read", kind="analysis")
def list_unruled(ctx: ToolContext, rulings: Sequence[Ruling]) -> list[dict[str, str]]:
    """After scan_code: the candidates that no ruling settles, gravest first and at most 1,000, with code."""
    return [
        {"id": each.id, "place": each.place, "rule": each.rule, "says": each.message, "code": each.excerpt}
        for each in Docket(ctx, Scan.of(ctx), rulings).unruled()[:MAX_ITEMS]
    ]


@tool(effect="read", kind="analysis", timeout="5m")
def write_audit_report(
    ctx: ToolContext,
    rulings: Sequence[Ruling],
    ids: Sequence[str] = (),
    answers: Sequence[Answer | None] = (),
) -> dict[str, Any]:
    """Write audit.sarif and audit.md, and remember the files that are settled.

    `answers` are the verdicts on the candidates with these `ids`. A ruling outranks an answer, and an
    answer whose `trail` is not in the code is dropped.
    """
    found = Scan.of(ctx)
    docket = Docket(ctx, found, rulings)
    given = {id: answer for id, answer in zip(ids, answers, strict=False) if answer}
    verdicts, dropped = _with_true_trails(ctx, found, given)
    verdicts |= {each.id: verdict for each in found.candidates if (verdict := docket.verdict(each))}
    docket.remember(verdicts)
    unruled = [each for each in found.candidates if each.id not in verdicts]
    ruled = [each for each in found.candidates if each.id in verdicts]
    findings = [each for each in ruled if verdicts[each.id].ruling == "finding"]
    counts = {"findings": len(findings), "accepted": len(ruled) - len(findings), "unruled": len(unruled)}
    summary = f"Files: {len(found.hashes):,}. " + " ".join(f"{n.title()}: {c:,}." for n, c in counts.items())
    suppressed = [each for each in ruled if verdicts[each.id].basis == "suppression"]
    notes = [
        *(f"{path} was not scanned. {why}" for path, why in found.unread.items()),
        *found.notes,
        *dropped,
    ]
    if found.other_files:
        notes.append(f"Files that are not Python, and that no SARIF names: {found.other_files:,}.")
    ctx.attach(_SARIF, json.dumps(reports.sarif(found, verdicts), indent=1))
    ctx.attach(_MARKDOWN, reports.markdown(found, verdicts, rulings, [summary, *notes]))
    if max(len(findings), len(unruled), len(suppressed)) > _MOST_LISTED:
        notes.append(f"Only {_MOST_LISTED} of a kind are listed here. {_MARKDOWN} has all.")
    return {
        "project": found.project,
        "sarif": _SARIF,
        "files": len(found.hashes),
        "counts": counts,
        "findings": [_row(each, verdicts[each.id].reason) for each in findings[:_MOST_LISTED]],
        "unruled": [_row(each, "") for each in unruled[:_MOST_LISTED]],
        "suppressed": [_row(each, verdicts[each.id].reason) for each in suppressed[:_MOST_LISTED]],
        "notes": notes[:_MOST_LISTED],
    }


def _with_true_trails(
    ctx: ToolContext, found: Scan, answers: dict[str, Answer]
) -> tuple[dict[str, Verdict], list[str]]:
    """The verdicts that stand, and a note on each of the others."""
    code = AuditedCode(ctx, found) if any(each.trail for each in answers.values()) else None
    places = {each.id: each.place for each in found.candidates}
    verdicts, dropped = {}, []
    for id, answer in answers.items():
        fault = code and code.unfounded(answer.trail)
        if fault:
            dropped.append(f"The ruling on {places.get(id, id)} was dropped, because {fault}.")
        else:
            trail = f" See {cited(answer.trail)}." if answer.trail else ""
            verdicts[id] = Verdict(
                ruling=answer.ruling, reason=shortened(answer.reason, 300) + trail, basis="case"
            )
    return verdicts, dropped


def _row(candidate: Candidate, reason: str) -> dict[str, Any]:
    named = candidate.model_dump(include={"path", "line", "rule", "level"})
    # With no line of code to look at, as for a package, only the scanner's message says what is meant.
    why = f"{candidate.message.rstrip('.')}. {reason}" if reason and not candidate.code else reason
    return {"id": candidate.id, **named, "why": why or candidate.message}


@tool(effect="read", kind="analysis")
def check_audit_report(ctx: ToolContext, sarif: str, rulings: Sequence[Ruling]) -> dict[str, int]:
    """Read the run's file `sarif` back. Fails if it leaves a candidate out or goes against a ruling."""
    found = Scan.of(ctx)
    if faults := list(reports.disagreements(json.loads(ctx.read_file(sarif)), found, rulings)):
        raise ToolError(f"The report is wrong: {'; '.join(faults[:5])}. Write it again.")
    return {"candidates": len(found.candidates), "rulings": len(rulings)}
