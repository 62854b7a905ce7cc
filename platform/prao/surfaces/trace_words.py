"""A trace's entries, in words."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from prao.base.values import as_json, as_text
from prao.run.calls import spelled
from prao.run.views import TraceEntry
from prao.surfaces.wording import counted, one_line

_BRIEF, _REASON = 120, 400
_STATUSES = {"drafted": "kept as a draft, not carried out", "uncertain": "may or may not have happened"}


def step_words(entry: TraceEntry) -> str | None:
    """None for what is routine."""
    try:
        return _words(entry)
    except (AttributeError, TypeError, ValueError):  # another release wrote it
        return plainly(entry)


def went_wrong(entry: TraceEntry) -> bool:
    return bool(entry.data.get("error") or entry.data.get("status") == "failed")


def _words(entry: TraceEntry) -> str | None:
    data: dict[str, Any] = defaultdict(lambda: None, entry.data)  # the trace leaves out what is None
    match entry.type:
        case "submitted":
            return "submitted" if data["type"] == "job" else f"started by {one_line(data['type'])}"
        case "message":
            return f"a message came: {_brief(data['text'])}"
        case "scored":
            threshold = f", against a threshold of {data['threshold']:.2f}" if data["threshold"] else ""
            return f"scored {data['score']:.2f}{threshold}"
        case "recalled":
            found = [
                f"{kind} {len(lines)}" for kind, lines in data.items() if isinstance(lines, list) and lines
            ]
            if data.get("unavailable"):
                return f"memory is unavailable: {_reason(data['unavailable'])}"
            return f"recalled: {', '.join(found)}" if found else None
        case "model_call":
            tokens = f"{data['input_tokens']:,} tokens in, {data['output_tokens']:,} out"
            return f"asked {data['model']} ({data['purpose']}; {tokens}){_detail(data['fell_back'])}"
        case "void":
            return f"the text above is void{_detail(data['why'])}"
        case "compacted":
            return f"compacted the transcript to about {data['tokens']:,} tokens"
        case "planned":
            steps = one_line(", ".join(data["steps"]), _REASON)
            reasoning = f" ({_reason(data['reasoning'])})" if data.get("reasoning") else ""
            return f"the {data['planner']} plans {counted(len(data['steps']), 'step')}: {steps}{reasoning}"
        case "solving":
            return f"the model takes up a goal: {_reason(data['goal'])}"
        case "started_over":
            return f"started over on version {data['version']}"
        case "skipped":
            return f"skipped {data['step']}{_detail(data['why'])}"
        case "guard":
            if data["verdict"] == "allow" and "call" in data:
                return None  # the write's own line gives its authority
            return f"{data['guard']} guard, {data['verdict']} {data.get('tool', '')}".strip() + _detail(
                data["why"]
            )
        case "write":
            return f"calling {one_line(data['tool'])}{_detail(data['authority'])}"
        case "called":
            return _call(data)
        case "retry":
            return f"trying {data['tool'] or data['model']} again in {data['after']}s{_detail(data['why'])}"
        case "settled":
            return f"settled {data['tool']}{_detail(data['how'])}"
        case "late_result":
            return f"the result of call {data['call']} came late: {data['status']}"
        case "observed":
            if data["expect"] is None:
                return "on course"
            return f"{'as expected' if data['met'] else 'not as expected'}: {_brief(data['expect'])}"
        case "diverged":
            return f"diverged{_detail(data['why'])}"
        case "replan":
            return f"replan {data['number']} of {data['of']}"
        case "waiting":
            return f"waiting for {_reason(data['waiting_for'])}"
        case "escalated":
            return f"a person is needed ({data['reason']})"
        case "notified":
            return f"told {_recipient(data)}"
        case "not_notified":
            how = "gave up telling" if data["given_up"] else "will try again to tell"
            return f"{how} {_recipient(data)}{_detail(data['error'])}"
        case "continued":
            return f"went on to {one_line(', '.join(data['tasks']))}"
        case "not_continued":
            how = "gave up going" if data["given_up"] else "will try again to go"
            return f"{how} on with its Celery workflow{_detail(data['error'])}"
        case "resolved":
            given = next((data[name] for name in ("args", "value", "note") if data[name] is not None), None)
            return f"{one_line(data['by'] or 'a person')} chose {data['action']}{_detail(given)}"
        case "approved":
            return (
                f"{one_line(data['by'])} approved, as {data['count']} of {data['of']}{_detail(data['args'])}"
            )
        case "retried":
            return "retried"
        case "recovered":
            return f"its worker was lost, and another took the step over (attempt {data['attempt']})"
        case "ended":
            return f"{data['status']}{_detail(data['reason'] or data['message'])}"
    return plainly(entry)


def _call(data: dict[str, Any]) -> str:
    call, status = one_line(spelled(data["tool"], data["args"] or {}, _BRIEF)), data["status"]
    if status == "done":
        return f"{call} -> {_brief(data['result'])}"
    return f"{call} {_STATUSES.get(status, status)}{_detail(data['error'])}"


def plainly(entry: TraceEntry) -> str:
    fields = (f"{name}={as_json(value)}" for name, value in entry.data.items() if value is not None)
    return " ".join([entry.type, *fields])


def _brief(value: Any) -> str:
    return one_line(as_text(value), _BRIEF)


def _reason(value: Any) -> str:
    return one_line(as_text(value), _REASON)


def _recipient(data: Mapping[str, Any]) -> str:
    """It follows the escalation's id, under the name of its notifier."""
    return one_line(next((to for name, to in data.items() if name != "escalation"), ""))


def _detail(value: Any) -> str:
    return "" if value in (None, "") else f": {_reason(value)}"


def elapsed(length: timedelta) -> str:
    seconds = max(0, length.total_seconds())
    if seconds < 60:
        return f"{seconds:.2f}s"
    return (
        f"{length.days}d {length.seconds // 3600}h" if length.days else str(timedelta(seconds=int(seconds)))
    )
