"""A Harness set up as a case asks, cut off from the services that its agent is connected to."""

import json
import os
import re
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from prao.agent.loading.problems import Problems
from prao.base.errors import InvalidInput, NothingFound, RetryLater, ToolError
from prao.base.values import as_json
from prao.models.providers import PROVIDERS
from prao.testing.cases import Case, StandIn
from prao.testing.harness import Harness
from prao.testing.matching import fits, shown

_MODEL_KEYS = {f"{provider.upper()}_API_KEY" for provider in (*PROVIDERS, "gemini")}
NO_STAND_IN = "The case has no stand-in for"
_FOR_EVER = "36500d"


@contextmanager
def staged(case: Case, real_model: str | None, redis_url: str | None) -> Iterator[Harness]:
    """Changes the process's folder and environment for the while. Raises Problems."""
    written = case.written
    hidden = _secret_names(case) - (_MODEL_KEYS if real_model else set())
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    with TemporaryDirectory(prefix="prao-case-") as scratch:
        overlays, work = Path(scratch, "agents").resolve(), Path(scratch, "work")
        work.mkdir()
        _write_overlays(case, overlays, real_model)
        own = [each for agent in case.catalog.agents.values() if not agent.built_in for each in agent.sources]
        with chdir(work), patch.dict(os.environ, environment, clear=True):
            try:
                harness = Harness(
                    [overlays, *own],
                    model=real_model or written.model,
                    tools={tool: _stand_in(tool, entries) for tool, entries in written.tools.items()},
                    tenant=written.tenant,
                    redis_url=redis_url,
                    namespace=f"case-{uuid.uuid4().hex[:12]}",
                    retention=_FOR_EVER,  # the run must still be there, however far the case moves the clock
                )
            except InvalidInput as error:
                lines = str(error).splitlines()
                raise Problems(*(_in_the_case(line, case, overlays) for line in lines)) from None
            with harness:
                yield harness


def _write_overlays(case: Case, folder: Path, real_model: str | None) -> None:
    """Agents of the same names that extend the real ones, with what the case changes."""
    written, agent = case.written, case.agent.definition.agent
    overlays: dict[str, dict[str, Any]] = {
        name: {"triggers": []} for name, each in case.catalog.agents.items() if each.definition.agent.triggers
    }
    changed: dict[str, Any] = {"settings": written.settings}
    if not (written.triggers and case.agent.built_in):  # a built-in's come to life by being extended
        triggers = agent.triggers if written.triggers else []
        changed["triggers"] = [trigger.model_dump(exclude_defaults=True) for trigger in triggers]
    if not written.uses_a_model:
        changed["model"] = None
    overlays[agent.name] = changed | written.agent
    if real_model and real_model != agent.model.loop:
        overlays[agent.name]["model"] = {"loop": real_model, "final": None, "fallback": []}
    for name, overlay in overlays.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "agent.yaml").write_text(json.dumps(overlay | {"name": name, "extends": name}))


def _in_the_case(problem: str, case: Case, overlays: Path) -> str:
    """A problem with the overlay is told at the line of the case that it came from."""
    overlay = f"{overlays / case.agent_name / 'agent.yaml'}:1: "
    if not problem.startswith(overlay):
        return problem
    problem = problem.removeprefix(overlay)
    keys = [int(key) if key.isdigit() else key for key in re.findall(r"[\w-]+", problem.partition(":")[0])]
    file, line = case.document.origin(("agent", *keys) if keys[:1] != ["settings"] else tuple(keys))
    return f"{file}:{line}: {problem}"


def _secret_names(case: Case) -> set[str]:
    """Those of every agent, bar the ones that the case itself asks for."""
    settings = [agent.definition.agent.settings for agent in case.catalog.agents.values()]
    return set(_variables(settings)) - set(_variables([case.written.settings, case.written.agent]))


def _variables(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and set(value) == {"env"}:
        yield str(value["env"])
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _variables(part)


def _stand_in(tool: str, entries: list[StandIn]) -> Callable[..., Any]:
    used: Counter[int] = Counter()

    def answer(**args: Any) -> Any:
        for number, entry in enumerate(entries):
            if used[number] != entry.times and fits(entry.args, json.loads(as_json(args))):
                used[number] += 1
                raises = {ToolError: entry.error, RetryLater: entry.retry_later, RuntimeError: entry.crash}
                for kind, message in (raises | {NothingFound: entry.nothing_found}).items():
                    if message:
                        raise kind(message)
                return entry.result
        raise ToolError(f"{NO_STAND_IN} {tool} with {shown(args)}.")

    return answer
