"""An agent's cases, `agents/NAME/evals/*.yaml`, run on the Harness. Only `expect` is required.

    description: A large refund waits for a person.
    settings: {orders: evals/orders.csv}      # laid over the agent's; paths start at the agent's folder
    agent: {limits: {replans: 1}}             # any other keys of agent.yaml, laid over as by `extends`
    triggers: true                            # the agent's triggers are off without this
    memory:                                   # there before the job, as for record_many and assert_facts
      episodes: [{text: Returns are free., fields: {source: returns.md}}]
      facts: [{entity: Acme, predicate: price, value: 10}]
    tools:                                    # stand-ins; the guards and the schema stay
      get_order:                              # the first entry that fits answers; one entry needs no list
        - {args: {order_id: "7"}, result: {cents: 900}}
        - {times: 2, retry_later: Busy.}      # used twice, and then passed over
        - {error: There is no such order.}    # ToolError; `crash: TEXT` is any other exception
    model:                                    # replies, all to be used; without this there is no model
      - {call: get_order, args: {order_id: "7"}}
      - [{call: one}, {call: other}]          # several calls in one reply
      - {finish: {refunded: true}}            # the output, or the answer to a `judge` step
      - Plain text.
    input: {text: …, data: {…}, subject: …, files: [beside-this-file.csv]}      # or {example: NAME}
    then:                                     # in order; after each, every run goes as far as it can
      - expect: {status: escalated}
      - resolve: {action: approve}            # the run's open escalation; also note, value, args
      - submit: {text: …, subject: …}         # a further message or job, as `input`; also `agent`
      - emit: {type: email.replied, subject: …, text: …, data: {…}}
      - advance: 48h
      - crash_at: act.after_call              # the worker dies there, once, in what follows
    expect:
      status: succeeded
      output: {refund: {cents: 900}}
      calls: [get_order, {tool: refund, status: done, args: {cents: 900}}]     # in this order, among others
      never: [send_email, {tool: refund, status: failed}]                      # no such call
      escalations: [{reason: approval, summary: {contains: "900"}}]            # all of the run's, in order
      prompt: {contains: [Returns are free.], lacks: sk_test}                  # the model's latest
      files: {report.md: {contains: Total}}                                    # the run's, as text
      run: {replans: 0, usage: {model_calls: 2}}                               # any other field of the Run
      holds: [size(output.lines) > 3]         # CEL over run, output, calls, escalations and all runs

"The run" is the one last submitted or, after an event or a timer has started one, the agent's newest. To
crash in the first job, leave `input` out, and put `crash_at` and then `submit` under `then`.

A map matches if the keys that it names do. A list matches item by item, and so must be as long. In place of
any value, `{contains: X}` and `{lacks: X}` look for X, or each of a list, in a text or among a list's items.
Secrets in the environment are hidden from a case, so nothing is connected unless its `settings` do that.

Run one agent's cases with `pytest tests/e2e/test_agent_cases.py -k support/`.
"""

import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any
from unittest.mock import patch

from pydantic import Field, model_validator

from prao.domain.errors import RetryLater, ToolError
from prao.domain.expressions import ExpressionError, holds
from prao.domain.records import Config
from prao.domain.values import as_json, shortened
from prao.runtime.folders.catalog import BUILT_IN
from prao.runtime.folders.documents import read_document
from prao.testing import Call, Finish, Harness


class Expectation(Config):
    status: str | None = None
    output: Any = None
    calls: list[str | dict] = []
    never: list[str | dict] = []
    escalations: Any = None
    prompt: dict | None = None
    files: dict | None = None
    run: dict | None = None
    holds: list[str] = []


class Job(Config):
    agent: str | None = None
    example: str | None = None
    text: str = ""
    data: dict = {}
    subject: str | None = None
    files: list[str] = []


class Happening(Config):
    expect: Expectation | None = None
    resolve: dict | None = None
    submit: Job | None = None
    emit: dict | None = None
    advance: str | float | None = None
    crash_at: str | None = None

    @model_validator(mode="after")
    def _is_one_thing(self):
        if len(self.model_fields_set) != 1:
            raise ValueError(f"give exactly one of {', '.join(type(self).model_fields)}")
        return self


class StandIn(Config):
    args: dict = {}
    times: int | None = None
    result: Any = None
    error: str | None = None
    retry_later: str | None = None
    crash: str | None = None


class Remembered(Config):
    episodes: list[dict] = []
    facts: list[dict] = []


class Case(Config):
    description: str = ""
    settings: dict = {}
    agent: dict = {}
    triggers: bool = False
    memory: Remembered = Field(default_factory=Remembered)
    tools: dict[str, StandIn | list[StandIn]] = {}
    model: list[Any] | None = None
    input: Job | None = None
    then: list[Happening] = []
    expect: Expectation


def all_cases():
    return sorted(BUILT_IN.glob("*/evals/*.yaml"))


def run_case(file, scratch, **settings):
    """Raises AssertionError, naming each expectation that broke. `settings` go to the Harness."""
    case, name = read_document(file).parsed(Case), file.parents[1].name
    laid_over = {"name": name, "extends": name, "settings": case.settings}
    laid_over |= ({} if case.triggers else {"triggers": []}) | case.agent
    (folder := Path(scratch) / name).mkdir()
    (folder / "agent.yaml").write_text(json.dumps(laid_over))
    tools = {tool: _stand_in(tool, entries) for tool, entries in case.tools.items()}
    script = None if case.model is None else [_line(line) for line in case.model]
    with (
        patch.dict(os.environ, _environment_without_secrets(), clear=True),
        Harness(folder, model=script, tools=tools, **settings) as harness,
    ):
        if case.memory.episodes or case.memory.facts:
            harness.memory(name).record_many(case.memory.episodes)
            harness.memory(name).assert_facts(case.memory.facts)
        play = _Play(harness, file)
        if case.input:
            play.act("input", Happening(submit=case.input))
        for number, happening in enumerate(case.then):
            play.act(f"then[{number}]", happening)
        play.check("expect", case.expect)
        if script and len(script) != len(harness.prompts):
            play.fail([f"model: it has {len(script)} replies, and was asked {len(harness.prompts)} times"])


class _Play:
    def __init__(self, harness, file):
        self.harness, self.file, self.agent = harness, file, file.parents[1].name
        self.run_id, self.known_runs, self.raised = None, set(), {}

    def act(self, place, happening):
        harness = self.harness
        if happening.expect:
            return self.check(f"{place}.expect", happening.expect)
        if happening.crash_at:
            return harness.crash_at(happening.crash_at)
        if happening.submit:
            self.run_id = self._submit(happening.submit).id
        elif happening.resolve:
            if not (waiting := self.run_id and harness.get(self.run_id).escalation_id):
                self.fail([f"{place}.resolve: the run has no open escalation"])
            harness.resolve(waiting, **{"by": "a-person"} | happening.resolve)
        elif happening.emit:
            harness.emit(**happening.emit)
        else:
            harness.advance(happening.advance)
        return self._settle()

    def _submit(self, job):
        agent, beside = job.agent or self.agent, self.file.parent
        if job.example:
            beside = BUILT_IN / agent / "examples"
            example = read_document(beside / f"{job.example}.yaml").data
            job = Job(**example | job.model_dump(exclude_unset=True))
        files = [beside / name for name in job.files]
        return self.harness.submit(agent, job.text, data=job.data, subject=job.subject, files=files)

    def _settle(self):
        self.harness.work()
        new = [run for run in self.harness.runs(agent=self.agent) if run.id not in self.known_runs]
        self.known_runs |= {run.id for run in new}
        triggered = (run.id for run in new if run.signal.source in ("event", "timer"))
        self.run_id = next(triggered, self.run_id)
        if self.run_id:
            self.harness.wait(self.run_id)
        self.raised |= {escalation.id: escalation.run_id for escalation in self.harness.escalations()}

    def check(self, place, expected):
        if not self.run_id:
            self.fail([f"{place}: no run has started"])
        if broken := [f"{place}.{fault}" for fault in _broken(expected, self._observed())]:
            self.fail(broken)

    def _observed(self):
        harness = self.harness
        run = harness.get(self.run_id).model_dump(mode="json")
        raised = [harness.escalation(id) for id, run_id in self.raised.items() if run_id == self.run_id]
        return {
            "run": run,
            "status": run["status"],
            "output": run["output"],
            "calls": run["calls"],
            "escalations": [escalation.model_dump(mode="json") for escalation in raised],
            "prompt": "".join(f"{prompt.system}\n{prompt.user}" for prompt in harness.prompts[-1:]),
            "files": {name: data.decode(errors="replace") for name, data in harness.files(run["id"]).items()},
            "runs": [each.model_dump(mode="json") for each in harness.runs()],
        }

    def fail(self, broken):
        story = []
        if self.run_id:
            run = self.harness.get(self.run_id)
            story.append(f"The run is {run.status}. {run.failure.message if run.failure else ''}")
            story += [
                f"  {c.tool}({_shown(c.args)}) {c.status}: {_shown(c.error or c.result)}" for c in run.calls
            ]
            story += [f"  {each.reason}: {each.summary}" for each in self.harness.escalations(run_id=run.id)]
        raise AssertionError("\n".join([str(self.file), *broken, "", *story]))


def _broken(expected, observed):
    for key in ("status", "output", "escalations", "prompt", "files", "run"):
        if key in expected.model_fields_set:
            yield from mismatches(getattr(expected, key), observed[key], key)
    later = iter(observed["calls"])
    for number, call in enumerate(expected.calls):
        if not any(_is_call(call, made) for made in later):
            since = " after the one before" if number else ""
            yield f"calls[{number}]: no call{since} matches {_shown(call)}"
            break
    for number, call in enumerate(expected.never):
        yield from (
            f"never[{number}]: {c['id']} is {_shown(call)}" for c in observed["calls"] if _is_call(call, c)
        )
    for number, rule in enumerate(expected.holds):
        try:
            if not holds(rule, observed):
                yield f"holds[{number}]: `{rule}` is false"
        except ExpressionError as error:
            yield f"holds[{number}]: {error}"


def mismatches(wanted, found, place=""):
    if isinstance(wanted, dict) and wanted and wanted.keys() <= {"contains", "lacks"}:
        for test, parts in wanted.items():
            for part in parts if isinstance(parts, list) else [parts]:
                if not isinstance(found, str | list) or _has(found, part) != (test == "contains"):
                    yield f"{place}: expected a value that {test} {_shown(part)}, found {_shown(found)}"
    elif isinstance(wanted, dict) and isinstance(found, dict):
        for key, value in wanted.items():
            if key in found:
                yield from mismatches(value, found[key], f"{place}.{key}")
            else:
                yield f"{place}.{key}: it is missing; there are {', '.join(found) or 'no keys'}"
    elif isinstance(wanted, list) and isinstance(found, list) and len(wanted) == len(found):
        for number, pair in enumerate(zip(wanted, found, strict=True)):
            yield from mismatches(*pair, f"{place}[{number}]")
    elif wanted != found or isinstance(wanted, bool) != isinstance(found, bool):
        yield f"{place}: expected {_shown(wanted)}, found {_shown(found)}"


def _has(whole, part):
    return str(part) in whole if isinstance(whole, str) else any(_fits(part, item) for item in whole)


def _fits(wanted, found):
    return not any(mismatches(wanted, found))


def _is_call(wanted, call):
    return _fits({"tool": wanted} if isinstance(wanted, str) else wanted, call)


def _shown(value):
    return shortened(as_json(value), 600)


def _line(line):
    match line:
        case str():
            return line
        case list():
            return [_line(call) for call in line]
        case {"call": tool, **rest} if rest.keys() <= {"args"}:
            return Call(tool, **rest.get("args", {}))
        case {"finish": output, **rest} if not rest:
            return Finish(output)
    raise AssertionError(f"model: a reply is text, {{call, args}}, a list of those or {{finish}}, not {line}")


def _stand_in(tool, entries):
    entries, used = entries if isinstance(entries, list) else [entries], Counter()

    def answer(**args):
        for number, entry in enumerate(entries):
            if used[number] != entry.times and _fits(entry.args, json.loads(as_json(args))):
                used[number] += 1
                raises = {ToolError: entry.error, RetryLater: entry.retry_later, RuntimeError: entry.crash}
                for kind, message in raises.items():
                    if message:
                        raise kind(message)
                return entry.result
        raise ToolError(f"The case has no stand-in for {tool} with {_shown(args)}.")

    return answer


def _environment_without_secrets():
    written = "".join(file.read_text() for file in BUILT_IN.glob("*/agent.yaml"))
    secret = set(re.findall(r"\benv:\s*(\w+)", written))
    return {name: value for name, value in os.environ.items() if name not in secret}
