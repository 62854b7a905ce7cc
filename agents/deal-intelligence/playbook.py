"""Do what the job asks for, mail the owners whom it concerns, and post it to Slack."""

from typing import Any

from prao import CallDenied, CallFailed, Flow


async def handle(run: Flow) -> Any:
    signal, data = run.signal, run.signal.data
    is_change = signal.type == "competitor.changed" or "competitor" in data
    reviews, results = [], []
    # A file is reviewed first, so that what follows sees its deals.
    if "files" in data or not (is_change or "company" in data or "meetings" in data):
        file = data["files"][0] if data.get("files") else None
        reviews.append(await run.call("review_pipeline", file=file, keep=data.get("keep", True)))
    if is_change:
        competitor, changes = data.get("competitor", signal.subject), data.get("changes", [])
        results.append(await run.call("assess_competitor_change", competitor=competitor, changes=changes))
    if "company" in data:
        results.append(await run.call("brief_account", company=data["company"]))
    if "meetings" in data:
        results.append(await run.call("brief_meetings", within=run.settings["brief_within"]))

    answer = (results or reviews)[0]
    unsent = [notice for notice in answer["notices"] if not await _try_to_mail(run, notice)]
    channel = run.settings.get("slack_channel")
    for result in [*reviews, *results]:
        if channel and result["message"]:
            await run.call("post_to_slack", channel=channel, text=result["message"])
    # What failed is tried once more. Now a failure fails the run, and `prao retry` goes on from here.
    for notice in unsent:
        await _mail(run, notice)
    return answer["report"]


async def _try_to_mail(run: Flow, notice: dict[str, str]) -> bool:
    """Whether it is settled. One bad address does not keep the other owners waiting."""
    try:
        await _mail(run, notice)
    except CallFailed as error:
        return isinstance(error, CallDenied)
    return True


async def _mail(run: Flow, notice: dict[str, str]) -> None:
    await run.call("send_email", to=notice["to"], subject=notice["subject"], text=notice["text"])
