"""`prao eval`: an agent's cases, on their scripts or on a real model."""

import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from prao.base.errors import InvalidInput, suggest
from prao.surfaces.cli import FAILED, options
from prao.surfaces.cli.terminal import note, print_json, say
from prao.surfaces.wording import counted, dollars

if TYPE_CHECKING:
    from prao.agent.loading import Catalog, LoadedAgent
    from prao.base.settings import Settings
    from prao.testing.cases import Case
    from prao.testing.scores import CaseScore, Score

app = typer.Typer()


@app.command("eval")
def evaluate(
    agent: Annotated[
        str | None,
        Argument(
            metavar="[AGENT]", help="A name or a folder. By default your agents, or else the built-in ones."
        ),
    ] = None,
    case: Annotated[str | None, Option(metavar="NAME", help="Only this case. `*` matches any text.")] = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER:NAME", help="Ask this model in place of the scripts.")
    ] = None,
    real: Annotated[bool, Option("--real", help="Ask the agent's own model, or PRAO_MODEL.")] = False,
    runs: Annotated[int, Option(min=1, max=1000, metavar="N", help="How often to run each case.")] = 1,
    min_pass_rate: Annotated[
        float, Option(min=0, max=1, metavar="0..1", help="The share of its runs that each case must pass.")
    ] = 1,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    from_run: Annotated[
        str | None,
        Option("--from", metavar="RUN", help="First write this run down as a case, named by --case."),
    ] = None,
    tenant: options.Tenant = None,
    json: options.Json = False,
) -> None:
    """Test agents against the cases in their evals/."""
    from prao.base.settings import Settings
    from prao.models.providers import check_model_name
    from prao.testing.scores import Score, configured_model

    settings = Settings.load_for_worker()
    if model is not None:
        check_model_name(model)
    if tenant and not from_run:
        raise InvalidInput("--tenant says where --from finds its run. A case names its own `tenant`.")
    if junit:
        _write(junit, b"")  # now, before a model is paid, and so that no earlier report is left standing
    cases = [_recorded(from_run, agent, case, tenant)] if from_run else _cases(settings, agent, case)
    models = [model or (configured_model(each, settings.model) if real else None) for each in cases]
    scores = []
    for score in _scores(cases, models, runs, min_pass_rate):
        scores.append(score)
        _show(score, aside=json)
    total, ok = Score.of([each for score in scores for each in score.attempts]), all(s.ok for s in scores)
    if junit:
        from prao.surfaces.cli.junit import junit as as_junit

        _write(junit, as_junit(scores))
    if json:
        print_json({"ok": ok, **dict(total), "cases": scores})
    else:
        say(_summary(scores, total))
    if any(models) and (without := sum(not (score.model or score.skipped) for score in scores)):
        note(f"{counted(without, 'case')} ran without a model, having neither `model` nor `only: real`.")
    raise typer.Exit(0 if ok else FAILED)


def _chosen(settings: "Settings", asked: str | None) -> tuple["Catalog", list["LoadedAgent"]]:
    from prao.surfaces.cli.session import local_agent, local_catalog

    catalog = local_catalog(settings)
    names = [*catalog.agents, *catalog.problems]
    if asked in names or (asked and not Path(asked).expanduser().is_dir()):
        return catalog, [local_agent(catalog, str(asked))]
    if asked:
        catalog = local_catalog(settings, [Path(asked)])
        if not (names := [n for n in [*catalog.agents, *catalog.problems] if n not in catalog.unasked]):
            raise InvalidInput(f"There is no agent.yaml in {asked}. Start an agent with `prao new NAME`.")
        return catalog, [local_agent(catalog, name) for name in names]
    own = [name for name, each in catalog.agents.items() if not each.built_in]
    own += [name for name in catalog.problems if name not in catalog.unasked]
    return catalog, [local_agent(catalog, name) for name in own or names]


def _cases(settings: "Settings", asked: str | None, pattern: str | None) -> list["Case"]:
    from prao.testing.cases import case_files, read_cases

    catalog, agents = _chosen(settings, asked)
    if cases := read_cases(agents, catalog, pattern or "*"):
        return cases
    if names := {file.stem for agent in agents for file in case_files(agent)}:
        raise InvalidInput(f'There is no case "{pattern}". {suggest(str(pattern), names)}')
    place = agents[0].folders[0] / "evals" if len(agents) == 1 else "any agent's evals/"
    raise InvalidInput(f"There is no case in {place}. Make one of a run: `prao eval --from RUN`.")


def _recorded(run_id: str, asked: str | None, name: str | None, tenant: str | None) -> "Case":
    from prao.surfaces.cli.session import session
    from prao.testing.cases import read_case
    from prao.testing.recording import record

    with session(tenant) as here:
        run = here.client.get(run_id)
        if asked not in (None, run.agent):
            raise InvalidInput(f"Run {run.id} is one of {run.agent}, not of {asked}. Leave the agent out.")
        agent = own_agent(here.catalog, run.agent)
        file = record(here.client, run, agent, name or run.id)
        say(f"Wrote {file}. It holds the run's real data: read it before you share it.", aside=True)
        return read_case(file, agent, here.catalog)


def own_agent(catalog: "Catalog", name: str) -> "LoadedAgent":
    """One whose folder cases may be written to."""
    from prao.surfaces.cli.session import local_agent

    agent = local_agent(catalog, name)
    if agent.built_in and name in catalog.unasked:
        raise InvalidInput(
            f"{name} is built in, so its cases are part of prao. To keep your own, write "
            f"`{{name: {name}, extends: {name}, triggers: []}}` to agents/{name}/agent.yaml."
        )
    return agent


def _scores(
    cases: list["Case"], models: list[str | None], runs: int, min_pass_rate: float
) -> Iterator["CaseScore"]:
    from tempfile import TemporaryDirectory

    from prao.runtime.embedded.redis_server import RedisServer
    from prao.testing.scores import score

    with TemporaryDirectory(prefix="prao-eval-") as folder, RedisServer(folder, appendfsync="no") as redis:
        for case, model in zip(cases, models, strict=True):
            with redirect_stdout(sys.stderr):  # a tool may print
                made = score(
                    case, real_model=model, runs=runs, min_pass_rate=min_pass_rate, redis_url=redis.url
                )
            yield made


def _show(score: "CaseScore", *, aside: bool) -> None:
    if score.skipped:
        say(("skipped ", "yellow"), f"{score.name}: {score.skipped}", aside=aside)
        return
    rate = f"  {score.passed}/{score.runs}" if score.runs > 1 else ""
    cost = f"  {dollars(score.usd)}" if score.usd else ""
    say(("ok      ", "green") if score.ok else ("FAILED  ", "bold red"), score.name, rate, cost, aside=aside)
    failed = [each for each in score.attempts if each.broken]
    broken = dict.fromkeys(
        line.removeprefix(f"{Path.cwd()}{os.sep}") for each in failed for line in each.broken
    )
    if failed:
        say("\n".join([*broken, *failed[0].story]), indent=2, aside=aside)


def _summary(scores: list["CaseScore"], total: "Score") -> str:
    ran = [score for score in scores if not score.skipped]
    said = f"{sum(score.ok for score in ran)} of {counted(len(ran), 'case')} passed"
    if total.runs > len(ran):
        said += f", and {total.passed} of {total.runs} runs ({total.passed / total.runs:.0%})"
    if skipped := len(scores) - len(ran):
        said += f"; {skipped} skipped"
    if all(score.model in (None, "scripted") for score in ran):
        return f"{said}."
    each = (
        f", {dollars(total.usd_per_resolved)} per resolved case" if total.usd_per_resolved is not None else ""
    )
    return f"{said}. {counted(total.tokens, 'token')}; cost {dollars(total.usd)}{each}."


def _write(file: Path, content: bytes) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    except OSError as error:
        raise InvalidInput(f"{file} cannot be written: {error.strerror}.") from None
