"""A cause, in words for whoever is on call."""

from collections.abc import Iterator, Sequence

from prao import ToolContext
from prao.kit import cli_command, shortened

from .causes import Cause, Trouble, likeness
from .series import clock, span

_MOST_OF_A_KIND = 8


def title(cause: Cause) -> str:
    root = cause.root
    after = f" after deploy {root.deploy.version}" if root.deploy else ""
    return shortened(f"{root.service}: {_headline(root)}{after}", 200)


def evidence(cause: Cause) -> list[str]:
    root = cause.root
    lines = _some([f"{symptom.change}, starting {clock(symptom.began)}" for symptom in root.symptoms])
    if root.deploy:
        lead = root.began - root.deploy.at
        lines.append(
            f"{root.deploy.version} was deployed {span(abs(lead))} {'before' if lead >= 0 else 'after'}"
        )
    lines += _some(list(dict.fromkeys(_alerts([root, *cause.affected]))))
    shown = [_effect(root, other) for other in cause.affected[:_MOST_OF_A_KIND]]
    return lines + _some(shown, len(cause.affected))


def report(cause: Cause, evidence: Sequence[str], picture: str | None, ctx: ToolContext) -> str:
    lines = [f"Likely cause: {title(cause)}", *(f"- {line}" for line in evidence)]
    saving = f"To save the plot {picture}: {cli_command(ctx.tenant, 'show', ctx.run_id, '--save', '.')}"
    return "\n".join([*lines, saving] if picture else lines)


def _headline(trouble: Trouble) -> str:
    return trouble.symptoms[0].change if trouble.symptoms else f"{trouble.alerts[0].name} is firing"


def _alerts(troubles: Sequence[Trouble]) -> Iterator[str]:
    for alert in (alert for trouble in troubles for alert in trouble.alerts):
        yield f"alert {alert.name} on {alert.service}" + (f": {alert.summary}" if alert.summary else "")


def _effect(root: Trouble, other: Trouble) -> str:
    told = f"{other.service} follows: {_headline(other)}"
    if (match := likeness(root, other)) is None:
        return told
    lag = f"{span(abs(match.lag))} {'later' if match.lag > 0 else 'earlier'}" if match.lag else "with no lag"
    return f"{told} (correlation {match.correlation:.2f}, {lag})"


def _some(lines: list[str], count: int = 0) -> list[str]:
    more = (count or len(lines)) - _MOST_OF_A_KIND
    return lines[:_MOST_OF_A_KIND] + ([f"and {more:,} more"] if more > 0 else [])
