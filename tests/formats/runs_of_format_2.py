"""Live runs with all that format 2 added: a journal, a transcript, a solve, counted approvals and a
start-over.
"""

from prao import Agent, tool
from prao.testing import Call, Harness
from tests.support.runs import answer, play

TENANT = "second"


def _harness(settings, paid):
    @tool(effect="irreversible", targets=[])
    def pay(amount: int) -> str:
        paid.append(amount)
        return f"P{amount}"

    async def handle(run):
        first = await run.call(pay, 1)
        return [first, await run.solve("Settle the rest.", tools=[pay])]

    def model(prompt):
        return "Settled." if "Result of pay" in prompt.user else Call("pay", amount=500)

    tools = [{"name": pay, "needs_approval": "args.amount > 100", "approvers": 2}]
    agent = Agent("payer", tools=tools, playbook=handle, memory=False)
    return Harness(agent, model=model, tenant=TENANT, **settings.model_dump(exclude_defaults=True))


def begin_runs(settings):
    with _harness(settings, []) as h:
        h.wait(h.retry(play(h, agent="payer").id, latest=True).id)
        h.resolve(next(h.escalations()).id, "approve", by="ann", args={"amount": 400})


def finish_runs(settings):
    paid = []
    with _harness(settings, paid) as h:
        (run,) = h.runs()
        run = answer(h, run, "approve", by="bob")
        assert (run.output, paid, run.calls[-1].approvers) == (["P1", "Settled."], [400], ["ann", "bob"])
        assert "ann changed amount" in h.prompts(run.id)[-1].user
