"""Pass rates and costs, over several attempts at each case."""

from pathlib import Path
from typing import Self

from prao.base.errors import InvalidInput
from prao.base.records import Record
from prao.testing.cases import Case
from prao.testing.playing import Attempt, attempt


class Score(Record):
    runs: int
    passed: int
    pass_rate: float | None
    tokens: int
    usd: float | None
    """None if a model without a known price was called."""
    usd_per_resolved: float | None
    """All that was spent, failed runs included, for each run that passed."""

    @classmethod
    def of(cls, attempts: list[Attempt], /, **more: object) -> Self:
        passed, prices = sum(not each.broken for each in attempts), [each.usd for each in attempts]
        usd = None if None in prices else round(sum(filter(None, prices)), 8)
        figures = {
            "runs": len(attempts),
            "passed": passed,
            "pass_rate": passed / len(attempts) if attempts else None,
            "tokens": sum(each.tokens for each in attempts),
            "usd": usd,
            "usd_per_resolved": round(usd / passed, 8) if passed and usd is not None else None,
        }
        return cls.model_validate(figures | more)


class CaseScore(Score):
    name: str
    file: Path
    model: str | None
    """`scripted`, or a real model's name."""
    skipped: str | None
    """Why it was not run."""
    ok: bool
    attempts: list[Attempt]


def score(
    case: Case, *, real_model: str | None, runs: int, min_pass_rate: float, redis_url: str
) -> CaseScore:
    """A case that has no part for a model runs without one, whatever `real_model` is."""
    written, skipped = case.written, None
    if written.only == ("scripted" if real_model else "real"):
        skipped = "it is only for its script" if real_model else "it needs --model or --real"
    real_model = real_model if written.uses_a_model else None
    attempts = [
        attempt(case, real_model=real_model, redis_url=redis_url) for _ in range(0 if skipped else runs)
    ]
    return CaseScore.of(
        attempts,
        name=case.name,
        file=case.file,
        model=real_model or (None if written.model is None else "scripted"),
        skipped=skipped,
        ok=bool(skipped) or sum(not each.broken for each in attempts) / runs >= min_pass_rate,
        attempts=attempts,
    )


def configured_model(case: Case, default: str | None) -> str:
    """The model that the case's agent has outside of tests."""
    if model := case.agent.definition.agent.model.loop or default:
        return model
    raise InvalidInput(f"{case.agent_name} has no model. Set PRAO_MODEL, or pass --model PROVIDER:NAME.")
