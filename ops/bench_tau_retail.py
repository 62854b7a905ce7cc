"""tau2-bench's retail tasks as conversations: does each end with the right database, and with no person?

    python ops/bench_tau_retail.py path/to/retail
    python ops/bench_tau_retail.py path/to/retail --model anthropic:NAME --tasks 0 16

The folder holds db.json, policy.md and tasks.json. With no --model, a script that knows the right actions is
the model. That measures prao and no model, so the exit status is then 1 unless every task is right.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from bench_support import HERE, shared_start
from tau_retail import tools
from tau_retail.players import PlayedCustomer, ScriptedCustomer, ScriptedModel, Task

from prao import Run
from prao.base.settings import Settings
from prao.models.providers import Providers
from prao.run.chat import Prompt
from prao.testing import Harness

MOST_TURNS = 30
WRITES = {
    name
    for name, each in vars(tools).items()
    if getattr(each, "options", None) and each.options.effect != "read"
}


@dataclass
class Outcome:
    task: Task
    runs: list[Run]
    right: bool
    asked: list[str]
    """What a person was asked."""
    shares: list[float]
    """For each request, how much of it is the start of the next."""

    @property
    def read_twice(self) -> list[str]:
        reads = [call for run in self.runs for call in run.calls if hasattr(tools, call.tool)]
        spelt = [f"{c.tool} {json.dumps(c.args, sort_keys=True)}" for c in reads if c.tool not in WRITES]
        return sorted({read for read in spelt if spelt.count(read) > 1})

    def faults(self) -> Iterator[str]:
        if not self.right:
            yield "the database is wrong"
        yield from (f"a person was asked: {summary}" for summary in self.asked)
        yield from (f"a run failed: {run.failure.message}" for run in self.runs if run.status == "failed")
        yield from (f"read twice: {read}" for read in self.read_twice)


def converse(h: Harness, task: Task, customer: ScriptedCustomer | PlayedCustomer, *, show: bool) -> Outcome:
    subject, runs, heard = f"chat-{task.id}", [], None
    h.prompts.clear()
    for _ in range(MOST_TURNS):
        text = customer.say(heard)
        if not text:
            break
        run = h.wait(h.submit("retail", text, subject=subject).id)
        runs.append(run)
        heard = str(run.output)
        if show:
            print(f"Customer: {text}\nAgent ({run.status}): {heard}", flush=True)
        if run.status != "succeeded":
            break
    asked = [each.summary for run in runs for each in h.escalations(run_id=run.id)]
    shares = [shared_start(one, following) for one, following in pairwise(map(_spelt, h.prompts))]
    return Outcome(task, runs, tools.Shop(task.settings, subject).changes() == task.expected, asked, shares)


def _spelt(prompt: Prompt) -> str:
    """In the order that a provider caches."""
    return "".join([*map(repr, prompt.tools), prompt.system, *(m.model_dump_json() for m in prompt.messages)])


def report(outcomes: list[Outcome]) -> None:
    runs = [run for each in outcomes for run in each.runs]
    figures = {
        "Tasks": len(outcomes),
        "  whose actions change nothing": sum(not each.task.expected for each in outcomes),
        "  with an action that the shop refuses": sum(bool(each.task.refused) for each in outcomes),
        "Turns": len(runs),
        "Model calls": sum(run.usage.model_calls for run in runs),
        "Ended with the right database": sum(each.right for each in outcomes),
        "Ended with no person": sum(not each.asked for each in outcomes),
        "Read something twice": sum(bool(each.read_twice) for each in outcomes),
        "Least share of a request that starts the next": (
            f"{min((share for each in outcomes for share in each.shares), default=float('nan')):.1%}"
        ),
    }
    for name, figure in figures.items():
        print(f"{name}: {figure}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", nargs="+", metavar="ID", help="by default, all")
    parser.add_argument("--model", metavar="PROVIDER:NAME", help="a real model for the agent")
    parser.add_argument(
        "--customer", help="the model that plays the customer, or `scripted`; by default --model"
    )
    options = parser.parse_args()
    if not all((options.data / name).is_file() for name in ("db.json", "policy.md", "tasks.json")):
        parser.error(f"{options.data} must hold db.json, policy.md and tasks.json")
    tasks = {task["id"]: task for task in json.loads((options.data / "tasks.json").read_bytes())}
    if unknown := set(options.tasks or []) - tasks.keys():
        parser.error(f"there is no task {', '.join(sorted(unknown))}. Choose from {' '.join(tasks)}")
    player = options.customer or options.model or "scripted"
    if player != "scripted" and not options.model:
        parser.error("the scripted model follows only the scripted customer. Give --model too")
    print(f"Agent: {options.model or 'scripted'}. Customer: {player}.", flush=True)
    providers = Providers(Settings.load_for_worker())

    outcomes = []
    with TemporaryDirectory(prefix="prao-tau-") as folder:
        settings = {"db": str((options.data / "db.json").resolve()), "chats": folder}
        agent = {"name": "retail", "extends": "retail-desk", "settings": settings}
        agent["instructions"] = (options.data / "policy.md").read_text()
        (Path(folder) / "agent.yaml").write_text(json.dumps(agent))
        script = None
        with Harness(
            [HERE / "tau_retail", folder], model=options.model or (lambda prompt: script(prompt))
        ) as h:
            for id in dict.fromkeys(options.tasks or tasks):
                task = Task(tasks[id], settings)
                scripted = ScriptedCustomer(task)
                script = ScriptedModel(task, scripted)
                customer = scripted if player == "scripted" else PlayedCustomer(task, providers, player)
                outcomes.append(converse(h, task, customer, show=bool(options.model)))
                for fault in outcomes[-1].faults():
                    print(f"Task {id}: {fault}", flush=True)
    report(outcomes)
    return int(not options.model and any(fault for each in outcomes for fault in each.faults()))


if __name__ == "__main__":
    sys.exit(main())
