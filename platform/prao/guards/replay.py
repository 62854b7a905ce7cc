"""Writes that are asked for twice. Each write leaves marks beside the run, so a look-up is one read."""

from collections.abc import Sequence
from typing import Any

from prao.domain.calls import CallRecord, Pending
from prao.domain.tools import Tool
from prao.domain.values import as_text, fingerprint, leaves
from prao.guards.verdicts import Verdict
from prao.state.workspace import Workspace


def _marks(tool: Tool[..., Any], args: dict[str, Any]) -> list[str]:
    targets = [as_text(args.get(name)).strip().casefold() for name in tool.options.targets or []]
    return [f"did.{fingerprint(tool.name, args)}", f"hit.{fingerprint(tool.name, targets)}"]


def _correction_mark(tool: str, targets: Sequence[str] | None, args: dict[str, Any]) -> str:
    values = [sorted(each.strip().casefold() for each in leaves(args.get(name))) for name in targets or []]
    return fingerprint(tool, values)


def mark_corrected(space: Workspace, tool: str, versions: Sequence[dict[str, Any]], what: str) -> None:
    """A person has edited or rejected a call, whose arguments were `versions` before and after."""
    spec = space.definition.tools.get(tool)
    if spec and spec.effect == "irreversible":
        space.run.corrections |= {_correction_mark(tool, spec.targets, args): what for args in versions}


def after_correction(
    space: Workspace, pending: Pending, tool: Tool[..., Any], args: dict[str, Any]
) -> Verdict | None:
    """Or a model could pay the 45 that a person has just cut from its 80, now or after the next message."""
    options = tool.options
    # With no targets to tell them apart, a playbook's other calls are those that its author wrote.
    if options.effect != "irreversible" or not (options.targets or pending.by_model or pending.chosen):
        return None
    mark = _correction_mark(tool.name, options.targets, args)
    for each in (space, *space.earlier):
        if mark in each.run.corrections:
            why = f"A person has already ruled on such a call: {each.run.corrections[mark]}."
            return Verdict("second_write", "ask", why)
    return None


def mark(space: Workspace, tool: Tool[..., Any], args: dict[str, Any], number: int) -> None:
    run = space.run
    run.writes += 1
    if tool.name not in run.written:
        run.written.append(tool.name)
    same_call, same_targets = _marks(tool, args)
    space.changes.values[same_call] = [number, run.waits, run.writes]
    if tool.options.effect == "irreversible":
        space.changes.values[same_targets] = number


def look_back(space: Workspace, tool: Tool[..., Any], args: dict[str, Any]) -> CallRecord | Verdict | None:
    """The earlier call whose result stands in for this one, or a reason to ask a person, or neither."""
    run, options = space.run, tool.options
    if tool.name not in run.written:
        return None
    same_call, same_targets = space.values(_marks(tool, args))
    if same_call and not options.repeatable:
        number, waits, writes = same_call
        if waits == run.waits and (options.effect == "irreversible" or writes == run.writes):
            return space.beside.calls([number])[0]
    if same_targets and run.shaken:
        (earlier,) = space.beside.calls([same_targets])
        why = f"The plan changed after a setback, and this run has already made the call {earlier.line()}."
        return Verdict("second_write", "ask", why)
    return None
