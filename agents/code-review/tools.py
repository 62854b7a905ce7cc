"""The review's tools: what was said before, what rules find, and the review that comes of it all."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from prao import ToolContext, tool
from prao.connectors.diffs import pull_named, read_diff
from prao.connectors.github import GitHub, pull_path
from prao.connectors.markdown import report
from prao.connectors.scanners.browsing import cited
from prao.connectors.scanners.hits import LEVELS
from prao.kit import LearnedList, shortened

from .inspecting import inspect
from .remarks import Inspection, Opinion, Remark
from .surroundings import code_after, read_code, search_code
from .trials import Trials, compare_tests

__all__ = [
    "compare_tests",
    "compose_review",
    "inspect_change",
    "read_code",
    "read_review_history",
    "search_code",
]

_MAY_DISMISS = ("OWNER", "MEMBER", "COLLABORATOR")
_DISMISS = re.compile(r"/dismiss\b(.*)", re.DOTALL)
_MOST_POSTED, _MOST_LISTED = 50, 500


def _dismissed(ctx: ToolContext) -> LearnedList:
    """A comment's id holds its project, so a dismissal reaches every later change to that project."""
    return ctx.memory.learned("dismissed_comments", subject=None)


@tool(effect="read", timeout="2m")
def read_review_history(ctx: ToolContext) -> dict[str, Any]:
    """The commits of the job's pull request that have our review, and the newly dismissed comments.

    One is dismissed by the job's `dismiss`, or by a maintainer's reply that begins with /dismiss.
    """
    reasons = dict.fromkeys(ctx.signal.data.get("dismiss", []), "A person dismissed it.")
    reviewed = []
    if pull := pull_named(ctx.signal.data):
        github, path = GitHub(ctx.settings), pull_path(pull)
        reviewed = [each["commit_id"] for each in github.ours(list(github.pages(f"{path}/reviews"))).values()]
        comments = list(github.pages(f"{path}/comments"))
        ours = {comment["id"]: (key, comment) for key, comment in github.ours(comments).items()}
        for reply in comments:
            said = _DISMISS.match(reply["body"])
            if said and reply.get("in_reply_to_id") in ours and reply["author_association"] in _MAY_DISMISS:
                key, comment = ours[reply["in_reply_to_id"]]
                about = shortened(comment["body"].partition("\n")[0].replace("\\", ""), 120)
                reasons[key] = shortened(f"On {comment['path']}: {about} The answer: {said[1].strip()}", 300)
    dismissed = _dismissed(ctx)
    new = [id for id in reasons if not dismissed.match(id) and dismissed.add(id)]
    return {"reviewed": reviewed, "dismissed": [{"id": id, "reason": reasons[id]} for id in new]}


@tool(effect="read", kind="analysis", timeout="10m")
def inspect_change(ctx: ToolContext) -> dict[str, Any]:
    """Lint the job's changed lines and compare behaviour before and after, running none of the code.

    `parts` are the diff, with line numbers, in pieces to read one at a time.
    """
    diff = read_diff(ctx)
    inspection, parts = inspect(ctx, diff)
    inspection.keep(ctx)
    lines = [line for file in diff.files for line in file.lines]
    kinds = ", ".join(f"{n:,} {status}" for status, n in Counter(f.status for f in diff.files).items())
    added, removed = sum(not line.old for line in lines), sum(not line.new for line in lines)
    size = f"{kinds}; +{added:,} -{removed:,} lines" if kinds else "none changed"
    found = "; ".join(f"{each.path}:{each.line} {each.text}" for each in inspection.remarks)
    return {
        "name": diff.name,
        "pull": diff.pull,
        "head": diff.head,
        "files": size,
        "description": shortened(diff.description().strip(), 4_000),
        "paths": shortened(", ".join(file.path for file in diff.files), 800) if len(parts) > 1 else "",
        "found_by_rules": shortened(found, 1_500),
        "parts": parts,
    }


@tool(effect="read", kind="analysis")
def compose_review(
    ctx: ToolContext,
    readings: Sequence[Sequence[Opinion] | None] = (),
    tests: Trials | None = None,
    test_trouble: str | None = None,
) -> dict[str, Any]:
    """After inspect_change: join the rules' remarks with `readings`, one for each part, into review.md.

    A remark is refused if its line is not in the diff or its evidence is false. A dismissed one is dropped.
    """
    inspection = Inspection.of(ctx)
    opinions = [each for reading in readings for each in reading or []]
    unchecked = [f"{o.path}:{o.line}: {shortened(o.text, 500)}" for o in opinions if o.level == "unchecked"]
    read, refused = _with_true_evidence(ctx, [each for each in opinions if each.level != "unchecked"])
    by_id: dict[str, Remark] = {}
    for remark in [*inspection.remarks, *read]:
        if not (id := inspection.id_of(remark)):
            refused.append(shortened(f"{remark.path}:{remark.line} is not in the diff: {remark.text}", 300))
        elif remark.text not in (first := by_id.setdefault(id, remark)).text:
            level = min(first.level, remark.level, key=LEVELS.index)
            by_id[id] = first.model_copy(update={"text": f"{first.text} {remark.text}", "level": level})
    dismissed = by_id.keys() & {entry.value for entry in _dismissed(ctx).entries()}
    comments = [{"id": id, **each.model_dump()} for id, each in by_id.items() if id not in dismissed]
    comments.sort(key=lambda each: (LEVELS.index(each["level"]), each["path"], each["line"]))

    unread_parts = inspection.parts - sum(reading is not None for reading in readings)
    notes = [*_told_of_tests(tests, test_trouble), *inspection.notes]
    notes += [f"Not read: {shortened(', '.join(inspection.unread), 500)}."] if inspection.unread else []
    if unread_parts:
        which = (
            "it" if unread_parts == inspection.parts else f"{unread_parts} of its {inspection.parts} parts"
        )
        notes.append(f"No model read {which}, so there the comments come from rules alone.")
    if len(comments) > _MOST_POSTED:
        notes.append(f"A pull request gets the gravest {_MOST_POSTED} comments. The run's review.md has all.")
    levels = Counter(each["level"] for each in comments)
    doubts = any([unread_parts, inspection.unread, unchecked, refused, test_trouble, not inspection.parts])
    verdict = "COMMENT"
    if levels["error"] or (tests and tests.worse):
        verdict = "REQUEST_CHANGES"
    elif not (levels["warning"] or doubts or (tests and tests.after.outcome != "passed")):
        verdict = "APPROVE"
    summary = (
        ", ".join(f"{count} {level}{'s' * (count > 1)}" for level, count in levels.items()) or "No comments"
    )
    listed = [
        f"{c['path']}:{c['line']}{' (removed)' * (c['side'] == 'LEFT')}: {_worded(c)}" for c in comments
    ]
    sections = {"Comments": listed, "Not checked": unchecked}
    ctx.attach("review.md", report(f"Review of {inspection.name}", [f"{summary}.", *notes], sections))
    return {
        "verdict": verdict,
        "summary": summary,
        "comments": comments[:_MOST_LISTED],
        "dismissed": len(dismissed),
        "refused": refused[:_MOST_LISTED],
        "unchecked": unchecked[:_MOST_LISTED],
        "notes": notes,
        "body": "\n".join([f"{summary}.", *notes, *(f"Not checked: {each}" for each in unchecked)]),
        "to_post": [
            {"key": each["id"], "text": _worded(each)}
            | {name: each[name] for name in ("path", "line", "side")}
            for each in comments[:_MOST_POSTED]
        ],
    }


def _with_true_evidence(ctx: ToolContext, opinions: Sequence[Opinion]) -> tuple[list[Remark], list[str]]:
    """The remarks that stand, and why each of the others does not."""
    code = code_after(ctx) if any(each.evidence for each in opinions) else None
    remarks, refused = [], []
    for each in opinions:
        fault = code and code.unfounded(each.evidence)
        if fault:
            refused.append(shortened(f"{fault}, on which this rests: {each.text}", 400))
        else:
            text = f"{each.text} See {cited(each.evidence)}." if each.evidence else each.text
            remarks.append(Remark.model_validate(each.model_dump() | {"text": text}))
    return remarks, refused


def _worded(comment: dict[str, Any]) -> str:
    return f"{shortened(comment['text'], 1_500)} ({comment['level']}, {comment['rule']}, id {comment['id']})"


def _told_of_tests(tests: Trials | None, trouble: str | None) -> list[str]:
    if not tests:
        return [f"The tests were not run. {trouble}"] if trouble else []
    told = f"The tests {tests.before.outcome} before the change, and {tests.after.outcome} after it."
    newly = shortened(", ".join(tests.newly_failing), 1_000)
    return [f"{told} Newly failing: {newly}." if newly else told]
