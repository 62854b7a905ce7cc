"""One attempt at a case: what it says happens, and then what must hold."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from prao.agent.loading import examples
from prao.agent.loading.problems import Fault, Problems
from prao.agent.plans import Location
from prao.base.errors import Conflict, InvalidInput
from prao.base.records import Record
from prao.run.calls import spelled
from prao.testing.cases import Case, Expectation, Happening, Job
from prao.testing.harness import Harness
from prao.testing.matching import fits, paired_off, shown, told, unmet
from prao.testing.staging import NO_STAND_IN, staged
from prao.testing.writes import attempted_writes, family_of

_CALLS_TOLD = 40


class Attempt(Record):
    broken: list[str]
    """Each names the file and line of an expectation, and says what happened instead."""
    story: list[str]
    """Where something broke, what the run did."""
    usd: float | None
    tokens: int
    seconds: float


def attempt(case: Case, *, real_model: str | None = None, redis_url: str | None = None) -> Attempt:
    """`real_model` takes the place of the case's script. Raises InvalidInput if the case cannot be staged."""
    began = time.monotonic()
    with staged(case, real_model, redis_url) as harness:
        play, broken = _Play(case, harness), []
        try:
            play.through(scripted=not real_model)
        except Problems as problems:
            broken = list(problems.args)
        spent = [run.usage for run in harness.runs() if not run.parent_id]
        prices = [usage.usd for usage in spent]
        return Attempt(
            broken=broken,
            story=play.story() if broken else [],
            usd=None if None in prices else sum(filter(None, prices)),
            tokens=sum(usage.input_tokens + usage.output_tokens for usage in spent),
            seconds=round(time.monotonic() - began, 3),
        )


class _Play:
    def __init__(self, case: Case, harness: Harness) -> None:
        self._case, self._harness = case, harness
        self._run_id: str | None = None
        self._known_runs: set[str] = set()
        self._raised: dict[str, str] = {}
        """The run of each escalation that has been open."""

    def through(self, *, scripted: bool) -> None:
        """Raises Problems at the first step that goes otherwise than the case says."""
        written = self._case.written
        steps: list[tuple[Location, Happening]] = [(("then", n), each) for n, each in enumerate(written.then)]
        if written.input:
            steps.insert(0, (("input",), Happening(submit=written.input)))
        if written.memory.episodes or written.memory.facts:
            self._remember()
        for place, happening in steps:
            if happening.expect:
                self._check((*place, "expect"), happening.expect)
                continue
            try:
                self._act(happening)
            except (Conflict, InvalidInput) as refusal:
                self._fail([(place, str(refusal))])
        self._check(("expect",), written.expect)
        self._fail(self._unforeseen_writes())
        asked = len(self._harness.prompts)
        if scripted and written.model and len(written.model) != asked:
            self._fail([(("model",), f"it has {len(written.model)} replies, and was asked {asked} times")])

    def _unforeseen_writes(self) -> Iterator[Fault]:
        """Those that were only blocked, so that the run went on as if they had not been attempted."""
        harness, written = self._harness, self._case.written
        patterns = [
            each for expected in written.expectations for each in expected.calls + (expected.writes or [])
        ]
        failures = [
            each.model_dump(exclude_unset=True)
            for each in patterns
            if each.model_fields_set & {"status", "ok", "error"}
        ]
        for run in harness.runs():
            for call in attempted_writes(harness, harness.get(run.id)):
                if (call["error"] or "").startswith(NO_STAND_IN) and not any(fits(f, call) for f in failures):
                    yield ("tools", call["tool"]), f"no stand-in answers the write {told(call)}"
        # Release 0.1 recorded no `writes`, but its `calls` are all that the run itself made.
        if self._run_id and self._case.is_recorded and "writes" not in written.expect.model_fields_set:
            _, others = paired_off(written.expect.calls, attempted_writes(harness, harness.get(self._run_id)))
            for call in others:
                if call["status"] not in ("done", "asked"):
                    why = "If that is right, list all of the writes under `writes`"
                    yield ("expect", "calls"), f"the recorded run did not attempt {told(call)}. {why}"

    def story(self) -> list[str]:
        if not self._run_id:
            return []
        run = self._harness.get(self._run_id)
        why = run.failure.message if run.failure else run.waiting_for and f"It waits for {run.waiting_for}."
        untold = len(run.calls) - _CALLS_TOLD
        return [
            f"The run is {run.status}. {why or ''}".strip(),
            *([f"  ({untold} earlier calls)"] if untold > 0 else []),
            *(
                f"  {spelled(call.tool, call.args, 600)} {call.status}: {shown(call.error or call.result)}"
                for call in run.calls[-_CALLS_TOLD:]
            ),
            *(f"  {each.reason}: {each.summary}" for each in self._harness.escalations(run_id=run.id)),
            *([f"  output: {shown(run.output)}"] if run.output is not None else []),
        ]

    def _remember(self) -> None:
        memory, given = self._harness.memory(self._case.agent_name), self._case.written.memory
        try:
            memory.record_many(given.episodes)
            memory.assert_facts(given.facts)
        except InvalidInput as refusal:
            self._fail([(("memory",), str(refusal))])

    def _act(self, happening: Happening) -> None:
        harness = self._harness
        if happening.crash_at:
            harness.crash_at(happening.crash_at)
            return
        if happening.submit:
            self._run_id = self._submit(happening.submit)
        elif happening.resolve:
            if not (waiting := self._run_id and harness.get(self._run_id).escalation_id):
                raise Conflict("the run has no open escalation to resolve")
            harness.resolve(waiting, **dict(happening.resolve))
        elif happening.emit:
            harness.emit(**dict(happening.emit))
        else:
            harness.advance(happening.advance or 0)
        self._settle()

    def _submit(self, job: Job) -> str:
        name = job.agent or self._case.agent_name
        given = job.model_dump(include={"text", "data", "subject"}, exclude_unset=True)
        files = [self._case.file.parent / file for file in job.files]
        if job.example:
            example = next(e for e in examples(self._case.catalog.agents[name]) if e.name == job.example)
            given = {"text": example.text, "data": example.data, "subject": example.subject} | given
            files = files if "files" in job.model_fields_set else example.files
        return self._harness.submit(name, files=files, **given).id

    def _settle(self) -> None:
        harness = self._harness
        harness.work()
        new = [run for run in harness.runs(agent=self._case.agent_name) if run.id not in self._known_runs]
        self._known_runs |= {run.id for run in new}
        triggered = (run.id for run in new if run.signal.source in ("event", "timer"))
        self._run_id = next(triggered, self._run_id)
        if self._run_id:
            harness.wait(self._run_id)
        self._raised |= {escalation.id: escalation.run_id for escalation in harness.escalations()}

    def _check(self, place: Location, expected: Expectation) -> None:
        if self._run_id:
            self._fail(((*place, *keys), why) for keys, why in unmet(expected, self._observed(self._run_id)))
        else:
            self._fail([(place, "no run has started. Give the case an `input`")])

    def _observed(self, run_id: str) -> dict[str, Any]:
        harness = self._harness
        family = list(family_of(harness, harness.get(run_id)))
        run = family[0].model_dump(mode="json")
        raised = [harness.escalation(id) for id, of_run in self._raised.items() if of_run == run_id]
        return {
            "run": run,
            "status": run["status"],
            "output": run["output"],
            "calls": run["calls"],
            "writes": [call for each in family for call in attempted_writes(harness, each)],
            "escalations": [escalation.model_dump(mode="json") for escalation in raised],
            "prompt": "".join(f"{prompt.system}\n{prompt.user}" for prompt in harness.prompts[-1:]),
            "files": {name: data.decode(errors="replace") for name, data in harness.files(run_id).items()},
            "runs": [each.model_dump(mode="json") for each in harness.runs()],
        }

    def _fail(self, faults: Iterable[Fault]) -> None:
        self._case.document.refuse(faults)
