"""Random plans, faults, answers, time and cancels on the real state layer. The promises hold after each."""

import json
import re
import sys
import uuid
from collections import Counter

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from prao.base import fault_points
from prao.run.views import ENDED
from prao.testing import Call, Finish
from tests.guards.rough_world import LEASE, RoughHarness, Services, Write
from tests.support.agents import write_agent

FREE, FORBIDDEN, QUOTA, TOOL_CALLS, MODEL_CALLS = 50, 100, 150, 4, 4
CONFIG = f"""
    tools:
      - name: refund
        needs_approval: args.cents > {FREE}
        deny_when: args.cents > {FORBIDDEN}
        quota: {{sum: args.cents, max: {QUOTA}}}
      - {{name: pay, needs_approval: false}}
      - send
      - get_order
      - delegate
    done_when: calls.exists(c, c.ok)
    limits: {{tool_calls: {TOOL_CALLS}, model_calls: {MODEL_CALLS}, replans: 1, concurrency: 2}}
    escalation: {{expires: 1d, on_expire: reject}}
"""
WRITES = ("refund", "pay", "send")

tenants = st.sampled_from(["acme", "acme", "bolt"])
picks = st.integers(0, 5)
amounts = st.sampled_from([50, 90, 40, 110])
own_steps = st.sampled_from([*WRITES, *WRITES, "refund", "read", "fail", "wait", "decide", "ask"])
plans = st.lists(
    st.tuples(own_steps | st.sampled_from([*WRITES, "delegate"]), amounts), min_size=1, max_size=6
)
points = st.sampled_from(["act.after_call", "act.after_intent", "act.after_result", "act.before_commit"])
points |= st.sampled_from([point for point in fault_points.POINTS if not point.startswith("notice")])
weather = st.tuples(
    st.sampled_from(["dies", "stalls", "overtaken", "keeps dying", "loses", "doubles", "dies", "calm"]),
    points,
    st.sampled_from([12, 20, 4, 1]),
    st.lists(st.sampled_from(["cut after", "refuses", "cut before", "busy"]), max_size=2),
)


class Promises(RuleBasedStateMachine):
    def __init__(self, folder, redis_url, log):
        super().__init__()
        self.services = Services(log)
        self.h = RoughHarness(
            folder,
            model=self.model,
            tools={tool: self.services.stand_in(tool) for tool in WRITES},
            redis_url=redis_url,
            namespace=uuid.uuid4().hex,
            lease=LEASE,
            retention="3000d",
        )
        self.clients = {tenant: self.h.for_tenant(tenant) for tenant in ("acme", "bolt")}
        self.plans, self.runs, self.accepted, self.endings, self.cancelled = [], {}, {}, {}, {}
        self.approved, self.allowances, self.finished_by_hand = set(), Counter(), set()

    def job(self, plan):
        """Every write is named after its place, so that no two are the same by chance."""
        job = len(self.plans)
        self.plans.append(steps := [])
        for place, (kind, cents) in enumerate(plan):
            name = f"{job}.{place}"
            child = kind == "delegate" and self.job([("pay", 0), ("refund", cents)])
            tool, args = {
                "refund": ("refund", {"order_id": name, "cents": cents}),
                "pay": ("pay", {"account": name}),
                "send": ("send", {"to": name}),
                "read": ("get_order", {"order_id": name}),
                "fail": ("get_order", {"order_id": "missing"}),
                "wait": ("wait", {"event": "nudge", "timeout": "1h"}),
                "decide": ("decide", {"key": name, "ruling": f"Ruling {name}"}),
                "ask": ("ask_human", {"question": "Go on?"}),
                "delegate": ("delegate", {"agent": "shop", "data": child}),
            }[kind]
            steps.append({"tool": tool, "args": args})
        return {"job": job, "names": [f"{job}.{place}" for place in range(len(plan))]}

    def model(self, prompt):
        """After a setback it asks for the whole plan again, writes and all, unless a wait makes them new."""
        steps = self.plans[int(re.search(r'"job":(\d+)', prompt.user)[1])]
        first = "## Your reply" not in prompt.user
        setback = "## What went wrong" in prompt.user.rpartition("## Your reply")[2]
        again = setback and all(step["tool"] != "wait" for step in steps)
        return Call("submit_plan", steps=steps) if first or again else Finish()

    def work(self, weather):
        mishap, point, count, self.services.troubles = *weather[:3], list(weather[3])
        match mishap:
            case "calm":
                self.h.take_steps(count)
            case "loses":
                self.h.take_steps(count // 4)
                self.h.lose_messages()
            case "doubles":
                self.h.double_messages()
                self.h.take_steps(count)
            case _:
                self.h.take_steps_with(mishap, point, count)
        self.look()

    def look(self):
        listed = {tenant: list(client.runs()) for tenant, client in self.clients.items()}
        assert all(run.tenant == tenant for tenant, runs in listed.items() for run in runs)
        self.runs = {run.id: run for runs in listed.values() for run in runs}

    def having(self, *statuses):
        return [run for run in self.runs.values() if run.status in statuses]

    def landed(self, run):
        return [write for write in self.services.landed if write.run_id == run.id]

    def answer(self, run, choice, cents):
        """A person may choose anything, but tells the truth about what has happened."""
        client = self.clients[run.tenant]
        asked = client.escalation(run.escalation_id)
        action, more = [*asked.actions[:1] * 3, *asked.actions][choice % (3 + len(asked.actions))], {}
        if asked.reason == "uncertain" and action != "abort":
            happened = Write.of(run.id, asked.call.tool, asked.call.args) in self.services.landed
            action = "happened" if happened else "did_not_happen"
        elif action == "approve":
            more = {"args": {"cents": cents}} if choice == 2 and asked.call.tool == "refund" else {}
            self.approved.add(Write.of(run.id, asked.call.tool, asked.call.args | more.get("args", {})))
        elif action == "answer":
            more = {"value": "yes"}
        elif action == "finish":
            self.finished_by_hand.add(run.id)
        client.resolve(asked.id, action, by="ann", **more)

    @initialize(first=plans, second=plans, weather=weather)
    def begin(self, first, second, weather):
        self.submit(first, "acme", weather)
        self.submit(second, "acme", weather)

    @rule(plan=plans, tenant=tenants, weather=weather)
    def submit(self, plan, tenant, weather):
        self.accepted[self.clients[tenant].submit("shop", data=self.job(plan)).id] = tenant
        self.work(weather)

    @rule(choices=st.lists(picks, min_size=3, max_size=3), cents=amounts, weather=weather)
    def people_answer(self, choices, cents, weather):
        for run, choice in zip(self.having("escalated"), choices, strict=False):
            self.answer(run, choice, cents)
        self.h.pass_time(LEASE)
        self.work(weather)

    @rule(seconds=st.sampled_from([LEASE, LEASE, 3_600, 86_400]), weather=weather)
    def time_passes(self, seconds, weather):
        self.h.pass_time(seconds)
        self.work(weather)

    @rule(action=st.sampled_from(["cancel", "retry", "emit"]), pick=picks, tenant=tenants, weather=weather)
    def a_client_steps_in(self, action, pick, tenant, weather):
        fit = self.having("failed") if action == "retry" else self.having("running", "escalated", "waiting")
        run = fit[pick % len(fit)] if fit else None
        if action == "emit" or not run:
            self.clients[tenant].emit("nudge", data={"tenant": tenant})
        elif action == "cancel":
            self.clients[run.tenant].cancel(run.id)
            self.cancelled[run.id] = self.landed(run)
        else:
            self.clients[run.tenant].retry(run.id)
            self.allowances[run.id] += 1
            del self.endings[run.id]
        self.work(weather)

    @invariant()
    def no_job_is_lost(self):
        assert {id: self.runs[id].tenant for id in self.accepted} == self.accepted
        inbox = [(each.run_id, each.id) for client in self.clients.values() for each in client.escalations()]
        assert sorted(inbox) == sorted((run.id, run.escalation_id) for run in self.having("escalated"))
        assert all(run.waiting_for for run in self.having("waiting"))
        self.endings = {run.id: run.status for run in self.having(*ENDED)} | self.endings
        assert {id: self.runs[id].status for id in self.endings} == self.endings
        assert not [run.failure for run in self.having("failed") if run.failure.reason == "error"]

    @invariant()
    def no_write_is_repeated_or_hidden(self):
        assert [write for write, count in Counter(self.services.landed).items() if count > 1] == []
        for run in self.runs.values():
            calls = [(Write.of(run.id, c.tool, c.args), c) for c in run.calls if c.tool in WRITES]
            assert {write for write, call in calls if call.ok} <= set(self.landed(run))
            if run.status in ENDED:
                assert set(self.landed(run)) <= {
                    w for w, call in calls if call.status in ("done", "uncertain")
                }
            if run.id in self.cancelled:
                assert self.landed(run) == self.cancelled[run.id]

    @invariant()
    def every_write_has_a_rule_or_an_approval(self):
        refunded = Counter()
        for write in self.services.landed:
            cents = json.loads(write.args).get("cents", 0)
            refunded[self.runs[write.run_id].tenant] += cents
            assert cents <= FORBIDDEN
            assert write in self.approved or (write.tool != "send" and cents <= FREE)
        assert max(refunded.values(), default=0) <= QUOTA

    @invariant()
    def runs_are_bounded_and_done_is_checked(self):
        for run in self.runs.values():
            family = [run, *(self.runs[child] for child in run.children)]
            allowances = 1 + sum(self.allowances[each.id] for each in family)
            assert sum(len(self.landed(each)) for each in family) <= TOOL_CALLS * allowances
            assert run.usage.tool_calls <= TOOL_CALLS * allowances
            assert run.usage.model_calls <= MODEL_CALLS * allowances
            if run.status == "succeeded" and run.id not in self.finished_by_hand:
                assert any(call.ok for call in run.calls)

    @invariant()
    def no_event_crosses_tenants_or_is_taken_twice(self):
        for run in self.runs.values():
            waits = [call.result for call in run.calls if call.tool == "wait" and call.ok]
            events = [wait["event"] for wait in waits if wait["event"]]
            assert all(event["data"]["tenant"] == run.tenant for event in events)
            assert len({event["id"] for event in events}) == len(events)

    def teardown(self):
        try:
            if not sys.exception():
                self.every_run_ends_once_the_faults_stop()
                self.no_step_counts_twice()
                self.prompts_hold_the_decisions()
        finally:
            self.h.close()

    def every_run_ends_once_the_faults_stop(self):
        self.services.troubles = []
        for _ in range(40):
            self.h.pass_time(3_600)
            assert self.h.take_steps(500), "A run takes steps without end."
            self.look()
            self.no_job_is_lost()
            self.no_write_is_repeated_or_hidden()
            self.every_write_has_a_rule_or_an_approval()
            self.runs_are_bounded_and_done_is_checked()
            if len(self.having(*ENDED)) == len(self.runs):
                return
            for run in self.having("escalated"):
                going_round = self.clients[run.tenant].escalation(run.escalation_id).reason in (
                    "breaker",
                    "stuck",
                )
                self.answer(run, 4 if going_round else 0, 0)
        raise AssertionError([(run.status, run.waiting_for) for run in self.runs.values()])

    def no_step_counts_twice(self):
        for run in self.runs.values():
            trace = list(self.clients[run.tenant].trace(run.id))
            calls = [each.data for each in trace if each.type == "called"]
            once = [call["call"] for call in calls if call["status"] != "uncertain"]
            once += [each.data.get("prompt") for each in trace if each.type in ("model_call", "scored")]
            assert len(once) == len(set(once))

    def prompts_hold_the_decisions(self):
        for prompt in self.h.prompts:
            decided = re.findall(r"decide\(key='(\S+)', .*\): Done", prompt.user)
            log = "".join(re.findall(r"## Decisions already made\n(?:.+\n?)+", prompt.user))
            assert all(f"Ruling {key}" in log for key in decided)


@pytest.mark.parametrize(
    "histories", [25, pytest.param(400, marks=[pytest.mark.trial, pytest.mark.timeout(3_600)])]
)
def test_the_promises_hold(tmp_path, redis_url, effects, histories):
    folder = write_agent(tmp_path, "shop", CONFIG)
    # Shrinking replays hundreds of histories, which only the trial has time for.
    phases = [Phase.generate, *([Phase.shrink] if histories > 25 else [])]
    run_state_machine_as_test(
        lambda: Promises(folder, redis_url, effects.path),
        settings=settings(max_examples=histories, stateful_step_count=15, phases=phases),
    )
