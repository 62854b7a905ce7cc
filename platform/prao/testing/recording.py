"""A real run, written down as a case."""

import math
import re
from collections.abc import Iterator
from datetime import datetime
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from prao.agent.config import NAME
from prao.agent.definitions import Definition
from prao.agent.flow import ONCE
from prao.agent.loading import LoadedAgent
from prao.agent.loading.own_tools import META_TOOLS
from prao.base.durations import parse_duration
from prao.base.errors import Conflict, InvalidInput
from prao.base.values import MIB
from prao.client.client import Client
from prao.run.chat import Reply
from prao.run.meta_tools import DIRECTING
from prao.run.views import Run
from prao.testing.cases import RECORDED
from prao.testing.writes import attempted_writes, family_of

_HEADER = f"{RECORDED}: remove what is private, and loosen what may vary.\n"


def record(client: Client, run: Run, agent: LoadedAgent, name: str) -> Path:
    """Write `evals/NAME.yaml`, and the job's files to `evals/NAME/`. Replaces nothing."""
    if not re.fullmatch(NAME, name):
        raise InvalidInput(f'"{name}" cannot name a case. Use up to 64 letters, digits, "-", "_" and ".".')
    if run.status in ("queued", "running"):
        raise Conflict(f"Run {run.id} is still {run.status}. Record it once it has ended or stopped to wait.")
    file = agent.folders[0] / "evals" / f"{name}.yaml"
    if file.exists() or file.with_suffix("").exists():
        raise Conflict(f"There is already a case {file}. Choose another name with --case.")
    turns = [*list(earlier_turns(client, run, agent.definition))[::-1], run]
    given = [
        _given_files(client, turn, name if turn is run else f"{name}/turn-{number}")
        for number, turn in enumerate(turns, 1)
    ]
    files = {path: content for each in given for path, content in each.items()}
    text = _as_yaml(_case(client, turns, agent, given))
    if len(text) > MIB:
        raise InvalidInput(
            f"Run {run.id} makes a case of over 1 MiB, which is the limit. Record a smaller run."
        )
    try:
        for path, content in (files | {file.name: text}).items():
            (file.parent / path).parent.mkdir(parents=True, exist_ok=True)
            (file.parent / path).write_bytes(content)
    except OSError as error:
        raise InvalidInput(f"{file} cannot be written: {error.strerror}.") from None
    return file


def earlier_turns(client: Client, run: Run, definition: Definition) -> Iterator[Run]:
    """The runs before this one in its conversation, newest first."""
    if not (definition.agent.conversation and run.signal.subject) or run.parent_id:
        return
    began = run.created_at
    for turn in client.runs(agent=run.agent, subject=run.signal.subject, until=run.created_at):
        if turn.id == run.id or turn.parent_id or turn.undo_of or not turn.ended_at:
            continue
        if (began - turn.ended_at).total_seconds() > client._settings.conversation_timeout:
            return
        yield turn
        began = turn.created_at


def _given_files(client: Client, run: Run, folder: str) -> dict[str, bytes]:
    stored, given = client.files(run.id), run.signal.data.get("files")
    names = [each for each in given if isinstance(each, str)] if isinstance(given, list) else []
    return {f"{folder}/{Path(each).name}": stored[each] for each in names if each in stored}


def _case(
    client: Client, turns: list[Run], agent: LoadedAgent, files: list[dict[str, bytes]]
) -> dict[str, Any]:
    """The last of `turns` is the run itself. Those before it set the scene."""
    run, everyone = turns[-1], [each for turn in turns for each in family_of(client, turn)]
    steps = [
        step
        for turn, given in zip(turns, files, strict=True)
        for step in (_start(turn, list(given)), *_happenings(client, turn))
    ]
    expected = _given(status=run.status, calls=[{"tool": c.tool, "status": c.status} for c in run.calls])
    writes = [call for each in family_of(client, run) for call in attempted_writes(client, each)]
    expected["writes"] = [{"tool": call["tool"], "status": call["status"]} for call in writes]
    case = _given(
        description=f"As run {run.id} went.",
        tenant=run.tenant,
        triggers=any(turn.signal.source == "event" for turn in turns),
        settings={name: value for turn in turns for name, value in _connected(turn, agent).items()},
        tools=_stand_ins(client, everyone, agent),
        model=_script(client, everyone),
    )
    case |= {"input": steps.pop(0)["submit"]} if "submit" in steps[0] else {}
    case |= _given(then=steps)
    return case | {"expect": expected | ({} if run.output is None else {"output": run.output})}


def _start(run: Run, files: list[str]) -> dict[str, Any]:
    signal = run.signal
    data = {key: value for key, value in signal.data.items() if not (files and key == "files")}
    job = _given(text=signal.text, data=data, subject=signal.subject)
    if signal.source == "event":
        return {"emit": {"type": signal.type, **job}}
    return {"submit": job | _given(files=files)}


def _connected(run: Run, agent: LoadedAgent) -> dict[str, str]:
    """A case hides secrets, and without a value in their place a write that was made would be a draft."""
    tools, known = agent.definition.tools, agent.definition.open_settings
    made = [tools[call.tool] for call in run.calls if call.tool in tools and call.status != "drafted"]
    return {setting: "stand-in" for tool in made for setting in tool.requires if not known.get(setting)}


def _stand_ins(client: Client, family: list[Run], agent: LoadedAgent) -> dict[str, list[dict[str, Any]]]:
    """Every tool gets one, so that playing the case repeats nothing in the world."""
    tools: dict[str, list[dict[str, Any]]] = {name: [] for name in agent.tools if name not in META_TOOLS}
    for run in family:
        in_vain = {each.data["call"] for each in client.trace(run.id) if each.data.get("nothing_found")}
        for call in run.calls:
            # A model may also have named a tool that there is not.
            exists = call.tool in (*tools, ONCE) or (call.ok and call.tool not in (*META_TOOLS, *DIRECTING))
            if exists and call.status in ("done", "failed", "uncertain"):
                key = {"done": "result", "failed": "error", "uncertain": "crash"}[call.status]
                key = "nothing_found" if call.id in in_vain else key
                answer = {"args": call.args, "times": 1, key: call.error or call.result}
                tools.setdefault(call.tool, []).append(answer)
    return tools


def _script(client: Client, family: list[Run]) -> list[Any]:
    timed: list[tuple[datetime, Reply]] = []
    for run in family:
        times = [entry.at for entry in client.trace(run.id) if entry.type == "model_call"]
        timed += zip(times, client.replies(run.id), strict=True)
    return [_line(reply) for _, reply in sorted(timed, key=lambda pair: pair[0])]


def _line(reply: Reply) -> Any:
    calls = [_given(call=request.tool, args=request.args) for request in reply.requests]
    return calls[0] if len(calls) == 1 else calls or reply.text


def _happenings(client: Client, run: Run) -> list[dict[str, Any]]:
    """What people, events and time did to the run, in order."""
    waits = {call.id: call for call in run.calls if call.tool == "wait" and call.ok}
    timed: list[tuple[datetime | None, dict[str, Any]]] = [
        (message.at, {"submit": _given(text=message.text, data=message.data, subject=run.signal.subject)})
        for message in run.signal.messages
    ]
    for entry in client.trace(run.id):
        if entry.type == "resolved":
            answer = {key: entry.data.get(key) for key in ("action", "note", "args", "value")}
            # Where several people approved, the first made any edit. A list of approvers needs their names.
            for by in [*entry.data.get("others", []), entry.data.get("by")]:
                given = {k: v for k, v in (answer | {"by": by}).items() if v is not None}
                timed.append((entry.at, {"resolve": given}))
                answer["args"] = None
        elif entry.type == "called" and (wait := waits.get(entry.data["call"])):
            if event := wait.result["event"]:
                sent = _given(**{key: event.get(key) for key in ("type", "text", "data", "subject")})
                timed.append((entry.at, {"emit": sent}))
            else:
                length = wait.args.get("timeout") or math.ceil((entry.at - run.created_at).total_seconds())
                timed.append(
                    (entry.at, {"advance": length if isinstance(length, str) else parse_duration(length)})
                )
    return [happening for _, happening in sorted(timed, key=lambda pair: pair[0] or run.created_at)]


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _as_yaml(case: dict[str, Any]) -> bytes:
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.default_flow_style, yaml.sort_base_mapping_type_on_output, yaml.width = None, False, 110  # type: ignore[assignment]
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(case, text)
    return (_HEADER + text.getvalue()).encode()
