"""Keep any explanations, review the budget, and tell people of new overruns."""

from typing import Any

from prao import Draft, Flow


async def handle(run: Flow) -> dict[str, Any]:
    data = run.signal.data
    if "explain" in data:
        explained = [
            await run.call("explain_variance", category=category, explanation=explanation)
            for category, explanation in data["explain"].items()
        ]
        if "files" not in data:
            return {"explained": explained}

    review = await run.call("review_budget")
    slack = "nothing new to post"
    if review["has_alerts"]:
        post = await run.call("post_to_slack", channel=run.settings["slack_channel"], text=review["message"])
        slack = "draft, not posted" if isinstance(post, Draft) else "posted"
        # Only now, so that an alert which Slack did not take is raised again by the next run.
        await run.call("mark_alerted", crossings=review["crossings"])
    return {
        **{name: review[name] for name in ("summary", "lines", "overruns", "alerts")},
        "slack": slack,
        "columns": review.get("columns", []),
        "notes": review["notes"],
    }
