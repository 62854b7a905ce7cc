"""Checking a change from start to end: its procedures, a model's look at what it touches, and the report."""

from typing import Any

from prao import CallFailed, Flow

_GOAL = (
    "The procedures have been run, and `findings` holds their results. Now look for what they have missed. "
    "Work out from the change which pages it touches, open them, and study their text and screenshots."
)
_PROBLEM = {
    "type": "object",
    "required": ["path", "problem"],
    "properties": {
        "path": {"type": "string", "description": "As you gave it to look_at_pages."},
        "signed_in": {"type": "boolean", "description": "As you gave it to look_at_pages."},
        "problem": {"type": "string", "description": "What is wrong, and what a visitor should see instead."},
        "quote": {"type": "string", "description": "The wrong text, copied from the page, if there is any."},
    },
}
_SEEN = {
    "type": "object",
    "required": ["opened", "problems", "unchecked"],
    "properties": {
        "opened": {
            "type": "array",
            "items": {"type": "string"},
            "description": "The paths that you studied.",
        },
        "problems": {"type": "array", "maxItems": 10, "items": _PROBLEM, "description": "Only new ones."},
        "unchecked": {
            "type": "array",
            "maxItems": 10,
            "items": {"type": "string"},
            "description": "What the change touches that neither you nor a procedure could check, and why.",
        },
    },
}


async def handle(run: Flow, job: dict[str, Any]) -> Any:
    change = await run.call("read_change")
    run.trust(change["pull"])
    chosen = await run.call("choose_procedures", paths=change["paths"])
    checked = await run.call(
        "run_procedures",
        procedures=[each["id"] for each in chosen["procedures"]],
        explore=chosen["explore"],
        change=change,
        accept_looks=job.get("accept_looks", False),
    )
    if change["paths"] and _may_look(run):
        checked = await _look_further(run, change, checked["findings"])

    verdict, message = checked["findings"]["verdict"], checked["message"]
    if change["pull"] and verdict != "nothing to check":
        key = f"qa.{change['commit']}.{verdict}"
        await run.call("comment_on_pull_request", pull=change["pull"], text=message, key=key)
    if run.signal.type == "github.push" and verdict == "failed":
        await run.call("post_to_slack", channel=run.settings["slack_channel"], text=message)
    return checked["findings"]


def _may_look(run: Flow) -> bool:
    exploring = (run.settings.get("explore") or {}).get("pages") != 0
    return run.has_model and exploring and "look_at_pages" in run.tools and "report_looks" in run.tools


async def _look_further(run: Flow, change: dict[str, Any], findings: dict[str, Any]) -> Any:
    tools = [name for name in ("read_changed_lines", "look_at_pages") if name in run.tools]
    plan = run.settings.get("explore") or {}
    app = {"start_at": plan.get("start", ["/"]), "can_sign_in": bool(plan.get("after"))}
    given = {"changed": change["paths"][:100], **app, "findings": findings}
    try:
        seen = await run.solve(
            _GOAL, given, tools=tools, output=_SEEN, limits={"model_calls": 10, "tool_calls": 12}
        )
    except CallFailed as error:
        seen = {
            "opened": [],
            "problems": [],
            "unchecked": [f"The model did not finish its look at the pages. {error}"],
        }
    said = {key: seen[key] for key in ("opened", "problems", "unchecked")}
    return await run.call("report_looks", findings=findings, change=change["name"], **said)
