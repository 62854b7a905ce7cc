"""An audit from start to end: the scan, rulings on whole rules, rulings on single places, and the report."""

from collections.abc import Sequence
from typing import Any

from prao import CallFailed, Flow
from prao.connectors.scanners.browsing import CITATIONS_SCHEMA

_LOOK_UPS = ("read_audited_code", "search_audited_code")
_CALLS_FOR_ALL, _CALLS_FOR_A_CASE = 4_000, 8
"""Model calls. The first is just under `limits.model_calls`."""
_OF_A_RULE = (
    "In this project, is every match of this rule a finding, is every one accepted, or is it case_by_case?"
)
_OF_A_CASE = "Is the line marked > a security finding, or accepted?"
_FOLLOW = (
    "If a value on it comes from code that is not shown, first follow it to where it enters the program."
)
_ON_A_RULE = {
    "type": "object",
    "required": ["ruling"],
    "properties": {
        "reason": {"type": "string", "maxLength": 200},
        "ruling": {"enum": ["finding", "accepted", "case_by_case"]},
    },
}
_ON_A_CASE = {
    "type": "object",
    "required": ["ruling"],
    "properties": {
        "trail": CITATIONS_SCHEMA | {"description": "The other lines that show where the value comes from."},
        "reason": {"type": "string", "description": "One sentence."},
        "ruling": {"enum": ["finding", "accepted"]},
    },
}


async def handle(run: Flow, job: dict[str, Any]) -> dict[str, Any]:
    for each in [*(run.settings.get("rulings") or []), *job.get("rulings", [])]:
        await run.decide(each["key"], each["ruling"], each.get("reason", ""), overrule=True)
    scan = await run.call("scan_code", rulings=await run.decisions(), path=job.get("path"))

    cases: list[dict[str, str]] = []
    if scan["unruled"] and (run.has_model or job.get("ask", True)):
        if not run.has_model:  # a person may take days, and can read this meanwhile
            await run.call("write_audit_report", rulings=await run.decisions())
        await _rule_on_rules(run, [each["about"] for each in scan["rules"]])
        cases = await run.call("list_unruled", rulings=await run.decisions())
    answers = await _rule_on_cases(run, cases)

    rulings, ids = await run.decisions(), [case["id"] for case in cases]
    report = await run.call("write_audit_report", rulings=rulings, ids=ids, answers=answers)
    await run.call("check_audit_report", sarif=report["sarif"], rulings=rulings)
    return {
        "project": report["project"],
        "files": report["files"],
        "opened": len(scan["opened"]),
        **{key: report[key] for key in ("counts", "findings", "unruled", "suppressed", "notes")},
    }


async def _rule_on_rules(run: Flow, rules: Sequence[dict[str, Any]]) -> None:
    """A rule that gets no usable answer has its candidates ruled on one by one."""
    for rule, answer in zip(rules, await _judged(run, _OF_A_RULE, rules, _ON_A_RULE), strict=True):
        if answer:
            await run.decide(rule["rule"], answer["ruling"], answer.get("reason", ""))


async def _rule_on_cases(run: Flow, cases: Sequence[dict[str, str]]) -> list[Any]:
    """A candidate that gets no usable answer stays unruled, and is reported so."""
    tools = [name for name in _LOOK_UPS if name in run.tools]
    if not (run.has_model and tools):
        return await _judged(run, _OF_A_CASE, cases, _ON_A_CASE)
    answers = []
    for case in cases:
        calls = min(_CALLS_FOR_A_CASE, _CALLS_FOR_ALL // len(cases))
        goal, limits = f"{_OF_A_CASE} {_FOLLOW}", {"model_calls": calls, "tool_calls": 3 * calls}
        try:
            answers.append(await run.solve(goal, case, tools=tools, output=_ON_A_CASE, limits=limits))
        except CallFailed:
            answers.append(None)
    return answers


async def _judged(run: Flow, question: str, inputs: Sequence[Any], schema: dict[str, Any]) -> list[Any]:
    """Gathered, so that a person gets them as one question."""
    answers = await run.gather(*(run.judge(question, one, schema) for one in inputs), return_exceptions=True)
    return [None if isinstance(each, Exception) else each for each in answers]
