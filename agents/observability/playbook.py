"""A deploy, an alert, a file or the timer: diagnose, tell people, and then have the model test the cause."""

from typing import Any

from prao import CallDenied, CallFailed, Flow

from .investigating import can_investigate, investigate

Json = dict[str, Any]


async def handle(run: Flow) -> Any:
    job, output = run.signal.data, None
    if run.signal.type == "deploy.finished" or ("service" in job and "version" in job):
        output = await run.call(
            "remember_deploy",
            service=job.get("service"),
            version=job.get("version", "unnamed"),
            at=job.get("at"),
        )
    if "alerts" in job and job.get("status") == "resolved":
        output = await run.call("close_incidents")
    if "files" in job:
        output = await run.call("find_anomalies", files=job["files"])
        if output["services"] <= 1:
            return output
    elif output is not None:
        return output

    diagnosis = await run.call(
        "diagnose", files=job.get("files"), dependencies=job.get("dependencies"), deploys=job.get("deploys")
    )
    if output is not None and not diagnosis["causes"]:
        return output  # a file whose trouble has passed gives its anomalies

    # People are told first, so that a slow model or one that is down delays no page.
    failures: list[str] = []
    opened = [cause for cause in diagnosis["causes"] if cause["new"] and await _open(run, cause, failures)]
    if failures:
        await run.escalate(
            f"An incident was opened, and not everyone was told. {diagnosis['summary']} {failures[0]}"
        )
    if opened and can_investigate(run):
        await investigate(run, diagnosis, opened)
    return diagnosis


async def _open(run: Flow, cause: Json, failures: list[str]) -> bool:
    """Open its incident, and tell Jira, Slack and other agents. False if another run has come first."""
    try:
        incident = await run.call("open_incident", incident=cause["incident"])
    except CallDenied:
        return False
    ticket = await _tell(
        run,
        failures,
        "create_jira_issue",
        project=run.settings.get("jira_project"),
        issue_type=run.settings.get("jira_issue_type"),
        summary=incident["title"],
        description=incident["report"],
    )
    text = incident["report"] + (f"\n{ticket['url']}" if ticket else "")
    await _tell(run, failures, "post_to_slack", channel=run.settings.get("slack_channel"), text=text)
    await run.emit("incident.opened", subject=cause["service"], data=cause)
    return True


async def _tell(run: Flow, failures: list[str], tool: str, **args: Any) -> Any:
    """One service that refuses must not keep the news from the other."""
    try:
        return await run.call(tool, **args)
    except CallDenied:
        return None
    except CallFailed as error:
        failures.append(str(error))
        return None
