"""A real run, written down as a case."""

import math
import re
from datetime import datetime
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from prao.agent.config import NAME
from prao.agent.loading import LoadedAgent
from prao.agent.loading.own_tools import META_TOOLS
from prao.base.durations import parse_duration
from prao.base.errors import Conflict, InvalidInput
from prao.base.values import MIB
from prao.client.client import Client
from prao.run.chat import Reply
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
    stored, given = client.files(run.id), run.signal.data.get("files")
    names = (
        [each for each in given if isinstance(each, str) and each in stored]
        if isinstance(given, list)
        else []
    )
    files = {f"{name}/{Path(each).name}": stored[each] for each in names}
    text = _as_yaml(_case(client, run, agent, list(files)))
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


def _case(client: Client, run: Run, agent: LoadedAgent, files: list[str]) -> dict[str, Any]:
    family, signal = list(family_of(client, run)), run.signal
    data = {key: value for key, value in signal.data.items() if not (files and key == "files")}
    job = _given(text=signal.text, data=data, subject=signal.subject)
    by_event = signal.source == "event"
    start = [{"emit": {"type": signal.type, **job}}] if by_event else []
    expected = _given(status=run.status, calls=[{"tool": c.tool, "status": c.status} for c in run.calls])
    writes = [call for each in family for call in attempted_writes(client, each)]
    expected["writes"] = [{"tool": call["tool"], "status": call["status"]} for call in writes]
    case = _given(
        description=f"As run {run.id} went.",
        tenant=run.tenant,
        triggers=by_event,
        settings=_connected(run, agent),
        tools=_stand_ins(family, agent),
        model=_script(client, family),
    )
    case |= {} if by_event else {"input": job | _given(files=files)}
    case |= _given(then=[*start, *_happenings(client, run)])
    return case | {"expect": expected | ({} if run.output is None else {"output": run.output})}


def _connected(run: Run, agent: LoadedAgent) -> dict[str, str]:
    """A case hides secrets, and without a value in their place a write that was made would be a draft."""
    tools, known = agent.definition.tools, agent.definition.open_settings
    made = [tools[call.tool] for call in run.calls if call.tool in tools and call.status != "drafted"]
    return {setting: "stand-in" for tool in made for setting in tool.requires if not known.get(setting)}


def _stand_ins(family: list[Run], agent: LoadedAgent) -> dict[str, list[dict[str, Any]]]:
    """Every tool gets one, so that playing the case repeats nothing in the world."""
    tools: dict[str, list[dict[str, Any]]] = {name: [] for name in agent.tools if name not in META_TOOLS}
    for run in family:
        for call in run.calls:
            # A model may also have named a tool that there is not.
            exists = call.tool in tools or (call.ok and call.tool not in META_TOOLS)
            if exists and call.status in ("done", "failed", "uncertain"):
                key = {"done": "result", "failed": "error", "uncertain": "crash"}[call.status]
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
            timed.append((entry.at, {"resolve": {k: v for k, v in answer.items() if v is not None}}))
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
