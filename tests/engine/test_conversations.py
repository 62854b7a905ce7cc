import re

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


def test_after_a_day_of_silence_a_new_conversation_sees_the_last_twenty_messages(harness):
    h = harness(TALK, model=[Call("echo", value="looked up"), *(f"reply-{n}." for n in range(13))])
    for n in range(11):
        play(h, f"message-{n}.", subject="ann")
        h.advance("23h")
    assert "looked up" in h.prompts[-1] and "reply-0." in h.prompts[-1]
    h.advance("2h")
    play(h, "Back again.", subject="ann")
    assert "message-1." in h.prompts[-1] and "reply-10." in h.prompts[-1]
    assert "reply-0." not in h.prompts[-1] and "looked up" not in h.prompts[-1]
    play(h, "Hi", subject="bob")
    assert "reply-" not in h.prompts[-1]


def test_the_next_run_goes_on_from_the_transcript(harness):
    h = harness(TALK, model=[Call("echo", value="order 7"), "Shall I?", "Done."])
    play(h, "Hi", subject="ann")
    second = play(h, "Yes", subject="ann")
    before, after = h.prompts[1:]
    assert after.messages[: len(before.messages)] == before.messages
    assert [each.text for each in after.messages if each.role == "model"] == ["", "Shall I?"]
    assert h.prompts(second.id) == [after]


def test_the_opening_request_outlasts_every_compaction(harness):
    h = harness(TALK + "limits: {context: 4000}", model=lambda _: "Noted. " + "x" * 400)
    for n in range(40):
        play(h, "The opening request." if n == 0 else f"message-{n}. " + "y" * 400, subject="ann")
    last = h.prompts[-1]
    assert "The opening request." in last and "message-39." in last and "message-5." not in last
    assert "older calls and messages are not listed" in last


def test_an_earlier_run_s_result_can_be_read_again_by_the_name_that_the_prompt_gives(harness):
    def model(prompt):
        if "Second" not in prompt:
            return "Seen." if "aaa" in prompt else Call("echo")
        name = re.search(r'read_result\(call="(c1@\w+)"', prompt.user)[1]
        return "Found." if "NEEDLE" in prompt else Call("read_result", call=name, offset=9_000)

    h = harness(TALK, model=model, tools={"echo": lambda value: "a" * 9_000 + "NEEDLE"})
    play(h, "First", subject="ann")
    assert play(h, "Second", subject="ann").output == "Found."


def test_what_an_expired_run_read_leaves_the_conversation_with_it(harness):
    script = [Call("echo", value="old secret"), "one", "two", "three"]
    h = harness(TALK, model=script, retention="30h")
    for text in ("First", "Second", "Third"):
        play(h, text, subject="ann")
        h.advance("20h")
    assert "old secret" in h.prompts[2]
    assert "old secret" not in h.prompts[3] and "Second" in h.prompts[3]


def test_a_model_is_told_of_the_turns_that_a_playbook_took_or_that_were_cancelled(harness):
    playbook = (
        "playbook: {when: has(signal.data.n), steps: [{tool: echo, args: {value: read}}], output: said}"
    )
    h = harness(TALK + playbook, model=[Call("send", to="ann", body="ask"), "Fine."])
    play(h, "First", subject="ann", data={"n": 1})
    h.cancel(play(h, "Second", subject="ann").id)
    play(h, "Third", subject="ann")
    told = h.prompts[-1].user
    places = [told.index(each) for each in ("First", "'read'", '"said"', "Second", "cancelled", "Third")]
    assert places == sorted(places)
    assert [each.role for each in h.prompts[-1].messages].count("result") == 1


def test_a_denial_says_what_to_read_again(harness):
    rule = "!calls.exists(c, c.tool == 'get_order' && c.ok)"
    config = f'conversation: true\ntools: [get_order, {{name: tag, deny_when: "{rule}"}}]'
    h = harness(config, model=[Call("get_order", order_id="7"), "Tag it?", Call("tag", label="a"), "No."])
    play(h, "Hi", subject="ann")
    play(h, "Yes", subject="ann")
    assert "Call get_order again" in h.prompts[-1]


def test_a_hand_over_can_carry_a_reply(harness):
    h = harness(TALK, model=[Call("escalate", summary="Needs a person.", reply="A colleague will write.")])
    run = play(h, "Hi", subject="ann")
    assert run.reply == asked(h, run).reply == "A colleague will write."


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
