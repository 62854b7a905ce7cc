"""Child runs, and who goes first."""

from prao.testing import Call
from tests.support.agents import write_agent
from tests.support.runs import answer, play

BOSS = """
    playbook:
      on_divergence: fail
      steps: [{id: d, tool: delegate, for_each: signal.data.n, args: {agent: aide, data: {n: "${item}"}}}]
      output: ${steps.d.result}
"""
SLEEPS = 'playbook: {steps: [{tool: wait, args: {timeout: 1h}}], output: "${signal.data.n * 2}"}'


def team(harness, tmp_path, aide, boss=BOSS, **options):
    write_agent(tmp_path / "agents", "aide", aide)
    return harness(boss, **options)


def test_children_run_at_once_and_return_their_results_in_order(harness, tmp_path):
    h = team(harness, tmp_path, SLEEPS, tenant="acme")
    run = play(h, data={"n": [3, 1, 2]})
    children = [h.get(child) for child in run.children]
    assert [(each.status, each.parent_id, each.tenant) for each in children] == [
        ("waiting", run.id, "acme")
    ] * 3
    h.advance("61m")
    assert h.get(run.id).output == [
        {"run_id": child, "status": "succeeded", "output": n}
        for child, n in zip(run.children, (6, 2, 4), strict=True)
    ]


def test_a_child_has_a_context_of_its_own_and_gives_back_only_its_result(harness, tmp_path):
    script = [
        Call("delegate", agent="aide", text="Sub-task"),
        Call("echo", value="scratch"),
        "Found it.",
        "Done.",
    ]
    h = team(harness, tmp_path, "tools: [echo]", "tools: [delegate]", model=script)
    assert play(h, "The boss's job").usage.model_calls == 4
    assert "Sub-task" in h.prompts[1] and "boss" not in h.prompts[1]
    assert "Found it." in h.prompts[3] and "scratch" not in h.prompts[3]


def test_children_draw_on_the_root_s_budget(harness, tmp_path):
    h = team(harness, tmp_path, "", BOSS + "    limits: {model_calls: 3}", model=lambda _: "Done.")
    results = play(h, data={"n": list(range(5))}).output
    assert sorted(each["status"] for each in results) == ["failed"] * 2 + ["succeeded"] * 3
    assert len(h.prompts) == 3 and "root run" in results[-1]["failure"]["message"]


def test_children_are_cancelled_with_their_parent(harness, tmp_path):
    h = team(harness, tmp_path, SLEEPS)
    h.cancel(play(h, data={"n": [1, 2]}).id)
    assert [run.status for run in h.runs()] == ["cancelled"] * 3


def test_a_crash_starts_no_child_twice(harness, tmp_path):
    h = team(harness, tmp_path, SLEEPS)
    h.crash_at("act.before_commit")
    play(h, data={"n": [1, 2]})
    assert len(list(h.runs(agent="aide"))) == 2


def test_an_unknown_child_agent_is_a_divergence(harness):
    assert 'no agent "aide"' in play(harness(BOSS), data={"n": [1]}).failure.message


TAGS = 'tools: [tag]\nplaybook: {steps: [{tool: tag, args: {label: "${signal.text}"}}]}\n'


def test_an_urgent_job_goes_before_a_backlog(harness, effects):
    h = harness(TAGS)
    for _ in range(40):
        h.submit("shop", "ordinary")
    play(h, "urgent", urgency=1)
    assert effects.values("tag", "label")[0] == "urgent"


def test_one_agent_s_backlog_does_not_starve_another(harness, effects, tmp_path):
    write_agent(tmp_path / "agents", "aide", TAGS)
    h = harness(TAGS)
    for _ in range(100):
        h.submit("shop", "flood")
    play(h, "other", agent="aide")
    assert effects.values("tag", "label").index("other") <= 16


def test_a_run_past_the_agent_s_concurrency_is_parked_until_a_slot_frees(harness):
    h = harness(
        "tools: [busy]\nlimits: {concurrency: 1}\nplaybook: {steps: [{tool: busy, args: {times: 1}}]}"
    )
    first, second = h.submit("shop"), h.submit("shop")
    h.work()
    assert (h.get(first.id).status, h.get(second.id).status) == ("running", "queued")
    assert "at most 1 at a time" in h.get(second.id).waiting_for
    assert h.wait(second.id).status == "succeeded"


def test_waiting_and_escalated_runs_hold_no_slot(harness):
    h = harness("""
        limits: {concurrency: 1}
        playbook: {steps: [{tool: ask_human, args: {question: Go?}}, {tool: wait, args: {timeout: 1h}}]}
    """)
    runs = [play(h) for _ in range(3)]
    assert [answer(h, run, "answer", value="go").status for run in runs] == ["waiting"] * 3
