"""Writes that are asked for twice. Each write leaves marks beside the run, so a look-up is one read."""

from typing import Any

from prao.agent.arguments import Arguments, identity
from prao.agent.tools import Tool
from prao.base.values import as_text, fingerprint, leaves
from prao.engine.guards.verdicts import Verdict
from prao.run.calls import CallRecord, Correction, Pending
from prao.store.runs.workspace import Workspace


def _targets(tool: Tool[..., Any], args: dict[str, Any]) -> list[list[str]]:
    """Most services take "A-1" and " a-1" for one order, and a list of recipients in any order."""
    names = tool.spec.targets or []
    return [sorted(each.strip().casefold() for each in leaves(args.get(name))) for name in names]


def _marks(tool: Tool[..., Any], canonical: dict[str, Any]) -> list[str]:
    """The names of the marks for the same call, and for the same targets."""
    return [f"did.{identity(tool.name, canonical)}", f"hit.{identity(tool.name, _targets(tool, canonical))}"]


def _old_marks(tool: Tool[..., Any], shown: dict[str, Any]) -> list[str]:
    """As release 0.1 names them, by the arguments as they were spelt."""
    targets = [as_text(shown.get(name)).strip().casefold() for name in tool.options.targets or []]
    return [f"did.{fingerprint(tool.name, shown)}", f"hit.{fingerprint(tool.name, targets)}"]


def mark(space: Workspace, tool: Tool[..., Any], args: Arguments, number: int) -> None:
    run = space.run
    run.writes += 1
    run.writes_marked += 1
    if tool.name not in run.written:
        run.written.append(tool.name)
    # Both, since an older worker may take the run's next step.
    for same_call, same_targets in (_marks(tool, args.canonical), _old_marks(tool, args.shown)):
        space.changes.values[same_call] = [number, run.waits, run.writes]
        if tool.options.effect == "irreversible":
            space.changes.values[same_targets] = number


def look_back(space: Workspace, tool: Tool[..., Any], args: Arguments) -> CallRecord | Verdict | None:
    """The earlier call whose result stands in for this one, or a reason to ask a person, or neither."""
    run, options = space.run, tool.options
    if tool.name not in run.written:
        return None
    same_call, same_targets = space.values(_marks(tool, args.canonical))
    if run.writes_marked < run.writes:
        same_call, same_targets = _among_the_calls(space, tool, args)
    if same_call and not options.repeatable:
        number, waits, writes = same_call
        if waits == run.waits and (options.effect == "irreversible" or writes == run.writes):
            return space.run_data.calls([number])[0]
    if same_targets and run.diverged_since_wait:
        (earlier,) = space.run_data.calls([same_targets])
        why = f"The plan changed after a setback, and this run has already made the call {earlier.line()}."
        return Verdict("second_write", "ask", why)
    return None


def _among_the_calls(space: Workspace, tool: Tool[..., Any], args: Arguments) -> tuple[Any, Any]:
    """Release 0.1 made some of this run's writes, so its marks are found by how each call was spelt."""
    made = [call for call in space.calls() if call.tool == tool.name and call.status == "done"]
    equal = [call for call in made if args.equals(call.args)]
    targets = _targets(tool, args.canonical)
    alike = [call.number for call in made if _targets(tool, args.respell(call.args)) == targets]
    same_call = space.values(_old_marks(tool, equal[-1].args))[0] if equal else None
    return same_call, alike[-1] if alike and tool.options.effect == "irreversible" else None


def mark_corrected(space: Workspace, tool: str, versions: list[dict[str, Any]], what: str) -> None:
    """A person has edited or rejected a call, whose arguments were `versions` before and after."""
    spec = space.definition.tools.get(tool)
    if spec and spec.effect == "irreversible":
        for args in versions:
            targets = {name: args.get(name) for name in spec.targets or []}
            space.run.corrections.append(Correction(tool=tool, targets=targets, what=what))


def after_correction(
    space: Workspace, pending: Pending, tool: Tool[..., Any], args: Arguments
) -> Verdict | None:
    """Or a model could pay the 45 that a person has just cut from its 80, now or after the next message."""
    options = tool.options
    # With no targets to tell them apart, a playbook's other calls are those that its author wrote.
    if options.effect != "irreversible" or not (options.targets or pending.by_model or pending.chosen):
        return None
    for each in (space, *space.earlier):
        for made in reversed(each.run.corrections):
            if made.tool == tool.name and _targets(tool, args.respell(made.targets)) == _targets(
                tool, args.canonical
            ):
                return Verdict(
                    "second_write", "ask", f"A person has already ruled on such a call: {made.what}."
                )
    return None
