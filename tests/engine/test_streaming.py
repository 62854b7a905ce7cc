from hypothesis import given
from hypothesis import strategies as st

from prao.base.secrets import Masker
from prao.engine import streaming
from prao.run.chat import ModelBusy, Reply
from prao.testing import Call
from prao.testing.scripts import ScriptedChat
from tests.support.runs import play


def kinds(h, run):
    wanted = ("text", "void", "model_call", "called", "ended")
    return [entry.data.get("text", entry.type) for entry in h.stream(run.id) if entry.type in wanted]


def writing(monkeypatch, *replies):
    """A model that writes each reply piece by piece, and raises where a piece is an exception."""
    left = list(replies)

    def ask(self, model, prompt, *, on_text, **_):
        pieces = left.pop(0)
        for piece in pieces:
            if isinstance(piece, Exception):
                raise piece
            on_text(piece)
        return Reply(text="".join(pieces))

    monkeypatch.setattr(ScriptedChat, "ask", ask)
    monkeypatch.setattr(streaming, "_FLUSH_EVERY", 0)


def test_text_comes_between_the_trace_s_entries_and_is_no_part_of_the_trace(harness):
    h = harness("tools: [echo]", model=[Call("echo"), "Done."])
    run = play(h)
    assert kinds(h, run) == ["model_call", "called", "Done.", "model_call", "ended"]
    assert [entry for entry in h.stream(run.id) if not entry.is_text] == list(h.trace(run.id, follow=True))


def test_a_step_that_is_taken_again_voids_its_text(harness):
    h = harness(model=["Done."])
    h.crash_at("reason.before_commit")
    assert kinds(h, play(h)) == ["Done.", "void", "Done.", "model_call", "ended"]


def test_a_reply_that_breaks_off_or_is_refused_is_void(harness, monkeypatch):
    writing(monkeypatch, ["Your refund was", ModelBusy("Cut.")], ["No"], ["Y", "es"])
    h = harness("done_when: output == 'Yes'", model=[])
    assert kinds(h, play(h)) == [
        "Your refund was",
        "void",
        "No",
        "void",
        "model_call",
        "Y",
        "es",
        "model_call",
        "ended",
    ]


def test_a_secret_stays_masked_across_pieces(harness, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "hunter2-secret")
    writing(monkeypatch, ["It is hun", "ter2-", "secret, hun"])
    h = harness("settings: {key: {env: SHOP_KEY}}", model=[])
    run = play(h)
    assert "".join(kinds(h, run)[:-2]) == run.output == "It is [secret], hun"


@given(
    st.lists(st.text("ab ", max_size=6)),
    st.lists(st.text("ab", min_size=4, max_size=7), min_size=1, max_size=3),
)
def test_text_is_masked_alike_however_it_is_cut_up(pieces, secrets):
    mask, held, shown = Masker.of(secrets), "", ""
    for piece in pieces:
        ready, held = mask.split(held + piece)
        shown += mask(ready)
    assert shown + mask(held) == mask("".join(pieces))
