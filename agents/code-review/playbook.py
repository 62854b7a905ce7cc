"""A review from start to end: what was dismissed, what rules find, what a model finds, and the posting."""

from contextlib import suppress
from typing import Any

from prao import CallDenied, CallFailed, Draft, Flow
from prao.connectors.scanners.browsing import CITATIONS_SCHEMA

_LOOK_UPS = ("read_code", "search_code")
_CALLS_FOR_ALL, _CALLS_FOR_A_PART = 240, 10
"""Model calls. The first is just under `limits.model_calls`, so that a long change still gets its review."""
_GOAL = (
    "Find the faults that this part of the change brings. First read each changed function whole, and find "
    "the callers of whatever now behaves differently. List as `unchecked` what you could not judge."
)
_REMARKS = {
    "type": "array",
    "maxItems": 20,
    "items": {
        "type": "object",
        "required": ["path", "line", "text"],
        "additionalProperties": False,
        "properties": {
            "path": {"type": "string"},
            "line": {"type": "integer", "description": "A line that the diff shows."},
            "side": {"enum": ["RIGHT", "LEFT"], "description": "LEFT for a line that starts with a minus."},
            "level": {"enum": ["error", "warning", "note", "unchecked"]},
            "text": {"type": "string", "minLength": 1},
            "evidence": CITATIONS_SCHEMA | {"description": "Other lines that show it, such as a caller."},
        },
    },
}


async def handle(run: Flow, job: dict[str, Any]) -> dict[str, Any]:
    history = await run.call("read_review_history")
    for each in history["dismissed"]:
        with suppress(CallFailed):  # with a full log, the list of dismissed comments still holds
            ruling = "Dismissed: do not make it again."
            await run.decide(f"comment {each['id']}", ruling, each["reason"], overrule=True)
    if not _wants_a_review(job, history["reviewed"]):
        return {"newly_dismissed": [each["id"] for each in history["dismissed"]]}

    change = await run.call("inspect_change")
    run.trust(change["pull"])
    tests = trouble = None
    if run.settings.get("test_command"):
        try:
            tests = await run.call("compare_tests", head=change["head"])
        except CallFailed as error:
            trouble = str(error)
    readings = [await _read(run, change, part) for part in change["parts"]] if run.has_model else []
    review = await run.call("compose_review", readings=readings, tests=tests, test_trouble=trouble)
    github, notes = await _post(run, change, review) if change["pull"] else (None, [])
    return {
        "change": change["name"],
        "files": change["files"],
        **{key: review[key] for key in ("summary", "verdict", "comments", "dismissed", "refused")},
        "unchecked": review.get("unchecked", []),
        "github": github,
        "notes": review["notes"] + notes,
    }


def _wants_a_review(job: dict[str, Any], reviewed: list[str]) -> bool:
    if "comment" in job or ("pull_request" in job and job["pull_request"]["head"]["sha"] in reviewed):
        return False
    return "dismiss" not in job or any(source in job for source in ("pull", "range", "files"))


async def _read(run: Flow, change: dict[str, Any], part: str) -> Any:
    """None if the model came to no result. The review then says how much went unread."""
    calls = max(1, min(_CALLS_FOR_A_PART, _CALLS_FOR_ALL // len(change["parts"])))
    tools = [name for name in _LOOK_UPS if name in run.tools and calls > 1]
    about = {key: change[key] for key in ("description", "paths", "found_by_rules") if change.get(key)}
    limits = {"model_calls": calls, "tool_calls": 3 * calls}
    try:
        return await run.solve(_GOAL, about | {"diff": part}, tools=tools, output=_REMARKS, limits=limits)
    except CallFailed:
        return None


async def _post(run: Flow, change: dict[str, Any], review: dict[str, Any]) -> tuple[str, list[str]]:
    """What became of the review on GitHub, and any notes on that."""
    place = {"pull": change["pull"], "commit": change["head"]}
    try:
        posted = await run.call("post_review", **place, summary=review["body"], comments=review["to_post"])
    except CallDenied:
        return "posted earlier", []
    if isinstance(posted, Draft):
        return "a draft, not posted", []
    if not run.settings.get("give_verdict") or review["verdict"] == "COMMENT":
        return "posted, with no verdict", []
    try:
        await run.call("post_review", **place, summary=f"{review['summary']}.", verdict=review["verdict"])
    except CallFailed as error:  # a person may reject it, or a newer commit may overtake it
        return "posted, with no verdict", [str(error)]
    return "posted, with the verdict", []
