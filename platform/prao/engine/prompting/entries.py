"""Putting into entries what has happened in a run since its model last replied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from prao.base.values import as_json, leaves
from prao.engine.prompting import media
from prao.engine.prompting.references import how_to_read, reference
from prao.engine.prompting.wording import cut, one_line, quoted, sections
from prao.run.calls import SUCCEEDED, CallRecord, spelled
from prao.run.chat import ChatMessage
from prao.run.signals import Message
from prao.run.transcript import BYTES_PER_TOKEN, Entry, Line, Transcript
from prao.store.runs.workspace import HEAD, Workspace

_LONGEST_MESSAGE = 12_000
_MESSAGES = 20
_CALLS_IN_A_LIST = 100


@dataclass
class EntryWriter:
    viewer: Workspace
    """The run whose model is to be told."""
    space: Workspace
    """The run to tell of: the same one, or an earlier one of its conversation."""
    room: int
    """The tokens that a request has for its transcript."""

    def __post_init__(self) -> None:
        self._run, self._told = self.space.run, self.space.run.transcript or Transcript()
        self._media_room = self.room // 2

    def entries(self) -> Iterator[Entry]:
        run, told = self._run, self._told
        if not told.messages:
            yield self._request()
        yield from self._results()
        if self.space is not self.viewer:
            yield from self._messages()
            yield from self._ending()
            return
        if told.finished or run.draft:
            yield self._entry(self._fate_of_answer())
        elif run.diverged:
            setbacks = [quoted(setback, 2_000) for setback in run.setbacks[-1:]]
            advice = "Mend it, or try another way."
            asked_for = [tool for _, tool in told.unanswered]
            if asked_for == ["submit_plan"] or (run.last_plan and not asked_for):
                advice = f"The rest of that plan was dropped. {advice}"
            yield self._entry(sections([("What went wrong", [*setbacks, advice])]))
        yield from self._messages()
        if run.solving and not told.messages:
            yield self._goal()

    def _goal(self) -> Entry:
        asked, mask = self.space.solve_arguments(), self.viewer.settings.mask
        more = f"; {how_to_read(self.space, 'input')} has it all"
        given = asked.get("input")
        shown = [] if given is None else [quoted(mask(given), self.room * BYTES_PER_TOKEN // 2, more)]
        goal = quoted(asked["goal"], 8_000)
        again = f" [its input: {how_to_read(self.space, 'input')}]" if shown else ""
        brief = Line(run=self._run.id, kind="request", text=f"Your goal: {goal}{again}")
        # The model is shown the images and PDFs that the input names.
        files = media.references(
            self.space, sorted(set(leaves(given)).intersection(self.space.run_data.files()))
        )
        return self._entry(sections([("Input", shown), ("Your goal", [goal])]), [brief], files)

    def _request(self) -> Entry:
        signal = self._run.signal
        about = quoted(signal.model_dump(include={"type", "source", "subject"}, exclude_none=True), 2_000)
        return self._said("The signal", [about, *self._content(signal)], signal, "request")

    def _messages(self) -> Iterator[Entry]:
        # What a person finished the run without reading has begun the next one.
        end = self._run.messages_read if self.space.status == "succeeded" else None
        untold = self._run.signal.messages[max(0, self._told.messages - 1) : end]
        if len(untold) > _MESSAGES:
            left_out = f"{len(untold) - _MESSAGES} messages are not shown"
            yield self._entry(f"({left_out}: {how_to_read(self.space, 'signal')} has them.)")
        for message in untold[-_MESSAGES:]:
            yield self._said("A later message", list(self._content(message)), message, "said")

    def _content(self, message: Message) -> Iterator[str]:
        limit = min(_LONGEST_MESSAGE, self.room * BYTES_PER_TOKEN // 8)
        more = f"; {how_to_read(self.space, 'signal')} has it all"
        for name, value in (("text", message.text), ("data", message.data)):
            if value:
                yield f"{name}: {quoted(self.viewer.settings.mask(value), limit, more)}"

    def _said(self, heading: str, lines: list[str], message: Message, kind: str) -> Entry:
        files = media.references(self.space, message.data.get("files"))
        brief = Line.model_validate(
            {"run": self._run.id, "kind": kind, "text": f"{heading}: {' '.join(lines)}"}
        )
        return self._entry(sections([(heading, lines)]), [brief], files)

    def _results(self) -> Iterator[Entry]:
        """Every call of the last reply gets a result, as providers require."""
        told = self._told
        calls = {call.number: call for call in self.space.calls(told.calls)}
        share = self.room * BYTES_PER_TOKEN // 2 // max(1, min(len(calls), _CALLS_IN_A_LIST))
        for number, (request_id, tool) in enumerate(told.unanswered, told.calls + 1):
            answering: dict[str, Any] = {"role": "result", "answers": request_id, "tool": tool}
            if tool == "submit_plan" and len(told.unanswered) == 1 and (calls or self._run.last_plan):
                yield self._list(list(calls.values()), share, [self._run.last_plan], **answering)
                calls = {}
            elif number in calls and calls[number].tool == tool:
                call = calls.pop(number)
                (text,) = self._outcomes([call], share)
                failed = call.status not in (*SUCCEEDED, "drafted") and not call.nothing_found
                yield self._entry(text, [self._line(call)], call.files, failed=failed, **answering)
            else:
                yield self._entry(self._without_result(tool), **answering)
        # A playbook made these, or the run began in a release that kept no transcript.
        if calls or (self._run.last_plan and not told.unanswered):
            heading = "## Calls so far"
            yield self._list(list(calls.values()), share, [self._run.last_plan], heading)

    def _list(
        self, calls: list[CallRecord], share: int, after: list[str], *before: str, **fields: object
    ) -> Entry:
        shown, lines = calls[-_CALLS_IN_A_LIST:], list(before)
        if len(shown) < len(calls):
            first, last = calls[0].id, calls[-len(shown) - 1].id
            lines.append(f"({first} to {last} are not shown: {how_to_read(self.space, first)} reads one.)")
        for call, outcome in zip(shown, self._outcomes(shown, share), strict=True):
            lines.append(f"{call.id} {one_line(spelled(call.tool, call.args))}: {outcome}")
        files = [name for call in shown for name in call.files]
        return self._entry(
            "\n".join(filter(None, lines + after)), list(map(self._line, shown)), files, **fields
        )

    def _outcomes(self, calls: Sequence[CallRecord], share: int) -> Iterator[str]:
        for call, head in zip(calls, self.space.heads([call.result for call in calls]), strict=True):
            size = max(call.result.size, len(head))
            if size > min(2 * HEAD, max(share, 200)):
                head = head[: min(HEAD, max(share, 200))]
                head = cut(head, size, f"; {how_to_read(self.space, call.id, len(head))} goes on")
            yield "\n".join(one_line(line) for line in (_outcome(call, head), call.edit) if line)

    def _line(self, call: CallRecord) -> Line:
        readable = (
            [how_to_read(self.space, call.id)]
            if call.result.name or len(as_json(call.result.value)) > 100
            else []
        )
        readable += [f"read_result(call={as_json(name)})" for name in call.files]
        again = f" [to read it again: {', '.join(readable)}]" if readable else ""
        text = f"{reference(self.space, call.id)} {call.line(100)}{again} {call.edit or ''}"
        return Line(run=self._run.id, kind="call", text=text.strip())

    def _without_result(self, tool: str) -> str:
        if tool == "escalate" and self._run.escalations:
            return "The job went to a person." + (" They have handed it back." * (self.space is self.viewer))
        if self.space is not self.viewer:
            return (
                "Your answer was given." if self._told.finished else "The job ended before it had a result."
            )
        if self._told.finished or self._run.draft:
            return "The answer has not been given yet."
        if tool == "finish" and self._run.diverged:
            return "The finish was refused."
        return f"This call has no result. {self._run.last_plan or 'It was not made.'}"

    def _fate_of_answer(self) -> str:
        if self._run.draft:
            draft = self.space.heads([self._run.draft])
            return sections([("Your draft, which has passed its checks: write the final answer now", draft)])
        return (
            "Your last answer was not given, because a message came first. Answer again, with that in mind."
        )

    def _ending(self) -> Iterator[Entry]:
        run, status = self._run, self.space.status
        if status == "succeeded" and self._told.finished:
            return
        said = [f"Meanwhile they were told: {quoted(run.reply, 2_000)}"] if run.reply else []
        if status == "succeeded" and run.output:
            said.append(f"The answer that was given: {self.space.heads([run.output])[0]}")
        else:
            why = quoted(run.failure.message, 500) if run.failure else ""
            said.append(f"It gave no answer, and its status is {status}. {why}".strip())
        brief = Line(run=run.id, kind="said", text=" ".join(said))
        yield self._entry(sections([("How that job ended", said)]), [brief])

    def _entry(
        self, text: str, lines: Sequence[Line] = (), files: Sequence[str] = (), **fields: object
    ) -> Entry:
        mask = self.viewer.settings.mask
        shown, about = media.to_show(self.viewer, files, self._media_room)
        self._media_room -= sum(each.tokens for each in shown)
        message = {"role": "user", "text": mask("\n".join([text, *about])), "media": shown} | fields
        lines = [line.model_copy(update={"text": mask(line.text)}) for line in lines]
        return Entry(message=ChatMessage.model_validate(message), run=self._run.id, lines=lines)


def _outcome(call: CallRecord, result: str) -> str:
    error = quoted(call.error, 2_100)
    match call.status:
        case "done":
            return "Done." if result == "null" and call.tool in ("decide", "note") else result
        case "replayed":
            return f"This write had been made already, and was not repeated. Its result was: {result}"
        case "drafted":
            return f"Not carried out, only kept as a draft: {result}"
        case "denied":
            return f"Not made. {call.error}"
        case "uncertain":
            return f"Uncertain: {error}"
    return f"Nothing was found: {error}" if call.nothing_found else f"Failed: {error}"
