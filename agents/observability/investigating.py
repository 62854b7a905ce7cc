"""A model tests a suspected cause. Code looks up again all the evidence that it cites."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from prao import CallFailed, Flow
from prao.kit import shortened

Json = dict[str, Any]

_GOAL = (
    "Rules suspect that the trouble starts in the service of `suspect`, for the reason in its evidence. "
    "People have been told so. Test that suspicion: think what else would look the same, such as more "
    "traffic, a dependency that is not watched or another deploy, and look for the metric that tells them "
    "apart. Give compare_metric the suspect's `began` as `at`. Code looks up all that you cite, and your "
    "verdict stands only if all of it holds and it includes a metric."
)
_TOOLS = ("describe_service", "compare_metric", "recall")
_MOST_CHECKED, _MODEL_CALLS = 3, 8
_VERDICTS = {"confirmed": "supports", "ruled_out": "rules out", "unclear": "could not settle"}


class CitedMetric(BaseModel):
    query: str = Field(description="As you gave it to compare_metric.")
    series: str = Field(description="As compare_metric named it.")
    change: Literal["rose", "fell", "steady"]


class CitedDeploy(BaseModel):
    service: str
    version: str


class Finding(BaseModel):
    verdict: Literal["confirmed", "ruled_out", "unclear"] = Field(
        description="ruled_out means that the trouble starts elsewhere, or that the deploy is not at fault."
    )
    explanation: str = Field(
        description="Up to three sentences for whoever is on call. Name the likeliest cause."
    )
    next_step: str = Field("", description="The one thing that they should do first.")
    metrics: list[CitedMetric] = Field([], max_length=8)
    deploys: list[CitedDeploy] = Field([], max_length=4)


def can_investigate(run: Flow) -> bool:
    has_metrics = "files" in run.signal.data or run.settings.get("prometheus_url")
    return bool(
        run.has_model and run.settings.get("investigate") and has_metrics and "compare_metric" in run.tools
    )


async def investigate(run: Flow, diagnosis: Json, opened: list[Json]) -> None:
    """Add a `check` to each of the `opened` causes of `diagnosis`, and pass on the verdicts that stand."""
    background = {"diagnosis": diagnosis["summary"], "notes": list(diagnosis["notes"])}
    if "files" not in run.signal.data:
        background["watched_queries"] = run.settings.get("queries")
    if len(opened) > _MOST_CHECKED:
        diagnosis["notes"].append(f"The model checked only the first {_MOST_CHECKED} new causes.")
    for cause in opened[:_MOST_CHECKED]:
        try:
            finding = await run.solve(
                _GOAL,
                {"suspect": cause, **background},
                tools=[name for name in _TOOLS if name in run.tools],
                output=Finding,
                limits={"model_calls": _MODEL_CALLS},
                memory=False,  # or this very incident would be shown as an earlier one
            )
        except CallFailed as error:
            diagnosis["notes"].append(f"{cause['incident']} was not checked. {error}")
            continue
        check = cause["check"] = await _checked(run, finding, cause["began"])
        headline = (
            f"A model's check {_VERDICTS[check['verdict']]} the suspected cause of {cause['incident']}."
        )
        diagnosis["summary"] += f" {headline}"
        if check["verdict"] != "unclear":
            diagnosis["notes"] += await _pass_on(run, cause, headline)


async def _checked(run: Flow, finding: Finding, began: str) -> Json:
    """Each line of evidence is in a tool's words, and not the model's."""
    evidence, refused = [], []
    for metric in finding.metrics:
        found = await _look_up(run, "compare_metric", "series", query=metric.query, at=began)
        series = next((each for each in found if each["series"] == metric.series), None)
        if series and series["change"] == metric.change:
            source = "" if "files" in run.signal.data else f", by `{metric.query}`"
            evidence.append(f"{metric.series} {series['text']}{source}")
        else:
            truth = f"it {series['text']}" if series else f"`{metric.query}` gives no such series"
            refused.append(f'The model cited {metric.series} as "{metric.change}", but {truth}.')
    for deploy in finding.deploys:
        found = await _look_up(run, "describe_service", "deploys", service=deploy.service)
        times = [each["at"] for each in found if each["version"] == deploy.version]
        if times:
            evidence.append(f"{deploy.service} {deploy.version} was deployed at {times[0]}")
        else:
            refused.append(
                f"The model cited a deploy of {deploy.service} {deploy.version}, which is not known."
            )
    if not finding.metrics and finding.verdict != "unclear":
        refused.append("The model cited no metric.")
    if refused:
        return {"verdict": "unclear", "evidence": evidence, "refused": refused}
    return {
        "verdict": finding.verdict,
        "explanation": shortened(finding.explanation, 1_000),
        "evidence": evidence,
        "next_step": shortened(finding.next_step, 300),
    }


async def _look_up(run: Flow, tool: str, key: str, **args: Any) -> Any:
    try:
        return (await run.call(tool, **args))[key] if tool in run.tools else []
    except CallFailed:
        return []


async def _pass_on(run: Flow, cause: Json, headline: str) -> list[str]:
    """Tell Slack, and keep the verdict for the next time. Return what went wrong."""
    check = cause["check"]
    lines = [f"{headline} {check['explanation']}", *(f"- {line}" for line in check["evidence"])]
    text = "\n".join([*lines, f"It suggests: {check['next_step']}"] if check["next_step"] else lines)
    try:
        if "remember" in run.tools:
            fields = {"kind": "check", "service": cause["service"]}
            await run.call("remember", text=text, outcome=check["verdict"], fields=fields)
        await run.call("post_to_slack", channel=run.settings.get("slack_channel"), text=text)
    except CallFailed as error:
        return [f"The check of {cause['incident']} was not posted. {error}"]
    return []
