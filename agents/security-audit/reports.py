"""The audit as SARIF and as Markdown, and the check of the first against the rulings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from prao.connectors.markdown import report
from prao.connectors.scanners.sarif import NO_FILE

from .candidates import Candidate, Scan
from .rulings import Ruling, Verdict

_ID = "prao/v1"


def sarif(scan: Scan, verdicts: Mapping[str, Verdict]) -> dict[str, Any]:
    """An accepted candidate is suppressed, with the reason. One that awaits a ruling is of kind `review`."""
    rules = {
        each.rule: {"id": each.rule} | ({"helpUri": each.help_url} if each.help_url else {})
        for each in scan.candidates
    }
    unread = [{"level": "warning", "message": _text(f"{path}: {why}")} for path, why in scan.unread.items()]
    run = {
        "tool": {"driver": {"name": "prao", "rules": list(rules.values())}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": unread}],
        "results": [_result(each, verdicts.get(each.id)) for each in scan.candidates],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _text(text: str) -> dict[str, str]:
    """SARIF reads square brackets as a link."""
    return {"text": text.replace("\\", "\\\\").replace("[", r"\[").replace("]", r"\]")}


def _result(candidate: Candidate, verdict: Verdict | None) -> dict[str, Any]:
    place = {"artifactLocation": {"uri": quote(candidate.path)}, "region": {"startLine": candidate.line}}
    reason = verdict.reason if verdict else "Nobody has ruled on this yet."
    accepted = verdict and verdict.ruling == "accepted"
    suppression = {"kind": "external", "status": "accepted", "justification": reason}
    return {
        "ruleId": candidate.rule,
        "kind": "fail" if verdict else "review",
        "level": candidate.level if verdict else "none",
        "message": _text(f"{candidate.message.rstrip('.')}. {reason}".strip()),
        "locations": [] if candidate.path == NO_FILE else [{"physicalLocation": place}],
        "partialFingerprints": {_ID: candidate.id},
        "suppressions": [suppression] if accepted else [],
        "properties": {"scanner": candidate.scanner},
    }


def markdown(scan: Scan, verdicts: Mapping[str, Verdict], log: Sequence[Ruling], notes: Sequence[str]) -> str:
    lists: dict[str | None, list[str]] = {"finding": [], None: [], "accepted": []}
    for each in scan.candidates:
        verdict = verdicts.get(each.id)
        line = f"{each.place}, {each.level} {each.rule} (id {each.id}): {each.message.rstrip('.')}."
        reason = verdict.reason if verdict else ""
        lists[verdict.ruling if verdict else None].append(f"{line} {reason} Code: {each.code}")
    sections = {
        "Findings": lists["finding"],
        "Not ruled on yet": lists[None],
        "Rulings": [f"{each.key}: {each.ruling}. {each.reason}" for each in log],
        "Accepted": lists["accepted"],
    }
    return report(f"Security audit of {scan.project}", notes, sections)


def disagreements(written: Mapping[str, Any], scan: Scan, log: Sequence[Ruling]) -> Iterator[str]:
    """Goes by the SARIF as it was written, and shares no logic with what wrote it."""
    ruled = {each.key.casefold(): each.ruling for each in log if each.ruling != "case_by_case"}
    results = {result["partialFingerprints"][_ID]: result for result in written["runs"][0]["results"]}
    for candidate in scan.candidates:
        if not (result := results.get(candidate.id)):
            yield f"{candidate.place} is left out"
            continue
        shown = "accepted" if result["suppressions"] else "finding" if result["kind"] == "fail" else "open"
        wanted = ruled.get(candidate.id) or ruled.get(candidate.rule.casefold())
        if wanted and wanted != shown:
            yield f"{candidate.place} is reported as {shown}, and the ruling is {wanted}"
