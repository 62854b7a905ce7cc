"""Cutting a transcript down in one large step, so that the provider's cache is seldom lost."""

from collections.abc import Sequence

from prao.base.values import shortened
from prao.engine.prompting.wording import sections
from prao.run.chat import ChatMessage
from prao.run.transcript import Entry, Line, estimate_tokens

_KEPT_WHOLE = 0.3
"""The share of the room that the newest entries keep."""
_IN_BRIEF = 0.15
_LONGEST_LINE = 1_500


def cut_point(entries: Sequence[Entry], room: float, most: float) -> int:
    """Where the entries that stay whole begin. A reply is never parted from its results.

    The newest exchange stays even if it is over its share of `room`, so long as it is within `most`.
    """
    size, point, has_reply = 0, len(entries), False
    for index in reversed(range(len(entries))):
        entry = entries[index]
        size += entry.tokens
        if size > (room * _KEPT_WHOLE if has_reply else most):
            break
        if entry.message.role != "result":
            point, has_reply = index, has_reply or entry.message.role == "model"
    return point


def summary(run_id: str, standing: str, removed: Sequence[Entry], live: set[str], room: float) -> Entry:
    """The entry that opens a compacted transcript. `live` are the runs that have not expired."""
    lines = [line for entry in removed for line in entry.lines if line.run in live]
    requests = [index for index, line in enumerate(lines) if line.kind == "request"]
    whole = {*requests[:1], *(index for index in requests if lines[index].run == run_id)}
    kept = {index: lines[index] for index in whole}
    left = room * _IN_BRIEF
    # What people said is worth more than a call, whose result can be read again.
    for index in sorted(set(range(len(lines))) - whole, key=lambda at: (lines[at].kind == "call", -at)):
        line = _shortened(lines[index])
        left -= estimate_tokens(line.text) + 1
        if left < 0:
            break
        kept[index] = line
    omitted = sum(entry.omitted for entry in removed) + len(lines) - len(kept)
    lines = [kept[index] for index in sorted(kept)]
    left_out = f'({omitted} older calls and messages are not listed. read_result(call="c1") reads a call.)'
    brief = [*([left_out] if omitted else []), *(line.text for line in lines)]
    text = "\n\n".join(filter(None, [standing, sections([("Earlier, in brief and oldest first", brief)])]))
    message = ChatMessage(role="user", text=text or "(Nothing earlier is kept.)")
    return Entry(message=message, run=run_id, kind="summary", lines=lines, omitted=omitted)


def _shortened(line: Line) -> Line:
    return line.model_copy(update={"text": shortened(line.text, _LONGEST_LINE)})
