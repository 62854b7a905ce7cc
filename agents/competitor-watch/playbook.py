"""One round: look at every competitor's pages, and announce what has changed."""

from typing import Any

from prao import Draft, Flow


async def handle(run: Flow) -> dict[str, Any]:
    watched = await run.call("list_watched")
    checks = await run.gather(*(run.call("check_competitor", **competitor) for competitor in watched))
    digest = await run.call("digest_changes", checks=checks)
    slack, meaning = "nothing new to post", None
    if digest["changed"]:
        for page in digest["changed"]:
            await run.emit("competitor.changed", subject=page["competitor"], data=page)
        post = await run.call("post_to_slack", channel=run.settings.get("slack_channel"), text=digest["text"])
        slack = "draft, not posted" if isinstance(post, Draft) else "posted"
        if run.settings.get("our_position") is not None:
            meaning = await run.judge(
                "In three sentences at most, which of these changes matter to us, and what should we do?",
                {"us": run.settings["our_position"], "changes": digest["changed"]},
                output=str,
            )
    return {"digest": digest["text"], "meaning": meaning, "pages": digest["pages"], "slack": slack}
