import threading

from prao.testing import Call
from tests.support.runs import plan, play


def waits(args, more=""):
    return f"""
        playbook:
          on_divergence: fail
          steps: [{{id: w, tool: wait, args: {{{args}}}}}{more}]
          output: ${{steps.w.result}}
    """


REPLY = 'event: replied, subject: "${signal.subject}", timeout: 48h'


def test_an_event_wakes_every_wait_for_its_subject_and_silence_times_out(harness):
    h = harness(waits(REPLY))
    one, two, other = (play(h, subject=subject) for subject in ("ann", "ann", "bob"))
    assert one.status == "waiting" and "replied for ann" in one.waiting_for
    h.advance("47h")
    h.emit("replied", "Yes", data={"n": 1}, subject="ann")
    for run in (one, two):
        event = h.wait(run.id).output["event"]
        assert (event["type"], event["text"], event["data"]) == ("replied", "Yes", {"n": 1})
    assert h.get(other.id).status == "waiting"
    h.advance("2h")
    assert h.get(other.id).output == {"timed_out": True, "event": None}


def test_an_event_that_comes_before_its_wait_counts_and_one_from_before_the_run_does_not(harness):
    h = harness(waits(REPLY))
    h.emit("replied", "too early", subject="ann")
    run = h.submit("shop", subject="ann")
    h.emit("replied", "early", subject="ann")
    assert h.wait(run.id).output["event"]["text"] == "early"


def test_where_passes_over_events_and_leaves_the_deadline_as_it_was(harness):
    h = harness(waits(f"{REPLY}, where: event.data.n > 1"))
    taken, lapsed = play(h, subject="ann"), play(h, subject="bob")
    h.advance("47h")
    for subject, n in [("ann", 1), ("bob", 1), ("ann", 2), ("ann", 3)]:
        h.emit("replied", data={"n": n}, subject=subject)
    h.advance("2h")
    assert h.get(taken.id).output["event"]["data"] == {"n": 2}
    assert h.get(lapsed.id).output["timed_out"]


def test_another_tenant_s_event_wakes_nothing(harness):
    h = harness(waits(REPLY))
    run = play(h, subject="ann")
    harness(waits(REPLY), tenant="acme").emit("replied", subject="ann")
    h.advance("49h")
    assert h.get(run.id).output["timed_out"]


def test_a_wait_until_a_time_and_one_with_a_bad_duration(harness):
    h = harness(waits("until: \"${now + duration('2h')}\""))
    run = play(h)
    h.advance("119m")
    assert h.get(run.id).status == "waiting"
    h.advance("2m")
    assert h.get(run.id).status == "succeeded"
    assert "timeout" in play(harness(waits('timeout: "${signal.text}"')), "soon").failure.message


def test_a_model_s_plan_can_wait_and_branch(harness, effects):
    steps = plan(
        {"id": "w", "tool": "wait", "args": {"event": "replied", "timeout": "48h"}},
        {"tool": "tag", "when": "steps.w.result.timed_out", "args": {"label": "silent"}},
    )
    h = harness("tools: [tag]", model=[steps, Call("wait", event="bye"), "Done."])
    run = play(h)
    h.advance("3d")
    h.emit("bye")
    assert (h.wait(run.id).output, effects.values("tag", "label")) == ("Done.", ["silent"])


def test_a_thousand_events_race_their_waits_and_none_is_missed_or_taken_twice(harness):
    h = harness("""
        playbook:
          steps: [{id: w, tool: wait, for_each: signal.data.turns,
             args: {event: e, subject: "${signal.subject}"}}]
          output: ${steps.w.result.map(each, each.event.data.n)}
    """)
    turns = list(range(100))
    for subject in "abcdefghij":
        run = h.submit("shop", data={"turns": turns}, subject=subject)
        for _ in ("perceive", "reason"):
            h.step()
        for n in turns:
            # The step that begins the wait and the event run side by side, so either may be first.
            rival = threading.Timer(n % 20 / 10_000, h.emit, ["e"], {"data": {"n": n}, "subject": subject})
            rival.start()
            h.step()
            rival.join()
            while len(h._store.run_data(h._keys.run(run.id)).calls([n + 1])) == 0:
                assert h.step(), f"event {n} was missed"
            h.step()
        assert h.wait(run.id).output == turns
