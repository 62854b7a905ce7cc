from prao.testing import Call
from tests.support.runs import answer, asked, play

TALK = "conversation: true\ntools: [{name: send, needs_approval: \"args.body == 'ask'\"}, echo]\n"


def test_a_subject_has_one_live_run(harness):
    h = harness(TALK, model=["One answer.", "Hello, Bob."])
    first, second, other = (
        h.submit("shop", text, subject=who) for text, who in [("Hi", "ann"), ("More", "ann"), ("Yo", "bob")]
    )
    assert first.id == second.id != other.id
    assert [message.text for message in h.wait(first.id).signal.messages] == ["More"]
    assert "More" in h.prompts[0] and "More" not in h.prompts[1]


def test_a_message_sent_twice_under_one_key_is_added_once(harness):
    h = harness(TALK)
    for key in ("1", "2", "2"):
        run = h.submit("shop", f"Message {key}", subject="ann", key=key)
    assert len(run.signal.messages) == 1


def _interrupted(h, first):
    """A model during whose first call the customer writes again."""

    def model(prompt):
        if "Never mind" in prompt:
            return "Fine."
        h().submit("shop", "Never mind", subject="ann")
        return first

    return model


def test_a_message_is_read_before_any_write(harness, effects):
    h = harness(TALK, model=_interrupted(lambda: h, Call("send", to="ann")))
    run = play(h, "Send it", subject="ann")
    assert (run.output, run.replans, effects.all()) == ("Fine.", 0, [])


def test_a_message_is_read_before_a_finish(harness):
    h = harness(TALK, model=_interrupted(lambda: h, "Stale."))
    assert play(h, "Hi", subject="ann").output == "Fine."


def test_a_message_withdraws_a_pending_approval(harness, effects):
    h = harness(TALK, model=[Call("send", to="ann", body="ask"), "Fine."])
    run = play(h, "Send it", subject="ann")
    assert play(h, "Never mind", subject="ann").output == "Fine."
    assert (asked(h, run).status, effects.all()) == ("withdrawn", [])


def test_a_playbook_thinks_again_from_its_last_write(harness, effects):
    h = harness(
        TALK
        + """playbook:
          steps:
            - {tool: send, args: {to: ann, body: first}}
            - {id: heard, tool: echo, args: {value: "${size(signal.messages)}"}}
            - {tool: send, args: {to: "${'ann' + string(steps.heard.result)}", body: ask}}
        """
    )
    play(h, "One", subject="ann")
    answer(h, play(h, "Two", subject="ann"), "approve")
    assert effects.values("send", "to") == ["ann", "ann1"]


def test_the_next_run_sees_the_last_twenty_messages_and_replies(harness):
    h = harness(TALK, model=[f"reply-{n}." for n in range(13)])
    for n in range(12):
        play(h, f"message-{n}.", subject="ann")
    assert "message-1." in h.prompts[-1] and "reply-10." in h.prompts[-1] and "reply-0." not in h.prompts[-1]
    play(h, "Hi", subject="bob")
    assert "reply-" not in h.prompts[-1]


def test_a_message_just_before_a_loop_skips_no_item_and_wakes_no_skipped_step(harness, effects):
    h = harness(f"""{TALK}playbook:
  steps:
    - {{tool: send, args: {{to: first}}}}
    - {{tool: send, when: false, args: {{to: never}}}}
    - {{tool: send, for_each: [a, b], args: {{to: "${{item}}", body: "${{item == 'a' ? 'ask' : ''}}"}}}}
""")
    play(h, subject="ann")
    run = play(h, "One more thing.", subject="ann")
    assert answer(h, run, "approve").status == "succeeded"
    assert effects.values("send", "to") == ["first", "a", "b"]


def test_what_came_while_a_person_was_finishing_begins_the_next_run(harness, tmp_path):
    h = harness(TALK, model=[Call("escalate", summary="Over to you."), "Both noted."])
    first = play(h, "Hi", subject="ann")
    h.submit("shop", "And this.", subject="ann", files={"photo.txt": b"dent"})
    h.submit("shop", "And that.", subject="ann")
    assert answer(h, first, "finish", value="Handled.").output == "Handled."
    (following,) = (run for run in h.runs() if run.id != first.id)
    assert (following.output, following.signal.text) == ("Both noted.", "And this.")
    assert [message.text for message in following.signal.messages] == ["And that."]
    assert dict(h.files(following.id)) == {"photo.txt": b"dent"}
    assert h.prompts[-1].user.count("And this.") == 1
