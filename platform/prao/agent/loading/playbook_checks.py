"""Checks a playbook against its agent's tools."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from prao.agent.expressions import MAX_ITEMS
from prao.agent.loading.expression_checks import Visible
from prao.agent.loading.own_tools import META_TOOLS, find_tool
from prao.agent.loading.problems import Fault
from prao.agent.plans import Location, Playbook, Step
from prao.agent.tools import ToolSpec
from prao.base.durations import parse_duration
from prao.base.errors import suggest
from prao.base.schemas import Schema, schema_fault

_DURATION_TYPE = ["string", "number"]


def playbook_faults(playbook: Playbook, tools: Mapping[str, ToolSpec], visible: Visible) -> Iterator[Fault]:
    yield from replace(visible, steps=()).check_condition(("playbook", "when"), playbook.when)
    yield from _step_faults(("playbook", "steps"), playbook.steps, tools, replace(visible, steps=()))
    yield from visible.check_template(("playbook", "output"), playbook.output)


def _step_faults(
    location: Location, steps: Sequence[Step], tools: Mapping[str, ToolSpec], visible: Visible
) -> Iterator[Fault]:
    for index, step in enumerate(steps):
        here = (*location, index)
        inside = visible if step.for_each is None else visible.plus("item")
        yield from visible.check_condition((*here, "for_each"), step.for_each)
        if isinstance(step.for_each, list) and len(step.for_each) > MAX_ITEMS:
            yield (
                (*here, "for_each"),
                f"there are {len(step.for_each):,} items, and the limit is {MAX_ITEMS:,}",
            )
        yield from inside.check_condition((*here, "when"), step.when)
        yield from inside.plus("result").check_condition((*here, "expect"), step.expect)
        for name, value in step.args.items():
            if (step.tool, name) == ("wait", "where") and "${" not in str(value):
                yield from inside.plus("event").check_condition((*here, "args", name), value)
            else:
                yield from inside.check_template((*here, "args", name), value)
        if step.tool:
            yield from _call_faults(here, step.tool, step, tools)
        yield from _step_faults((*here, "steps"), step.steps, tools, inside)
        if step.id:  # the ids of its inner steps mean something only within one item
            visible = replace(visible, steps=[*visible.steps, step.id])


def _call_faults(here: Location, tool: str, step: Step, tools: Mapping[str, ToolSpec]) -> Iterator[Fault]:
    meta = find_tool(tool) if tool in META_TOOLS and tool not in tools else None
    if not (spec := meta.spec if meta else tools.get(tool)):
        yield (*here, "tool"), f'"{tool}" is not listed under `tools`. {suggest(tool, [*tools, *META_TOOLS])}'
        return
    parameters = spec.parameters.get("properties", {})
    closed = spec.parameters.get("additionalProperties") is False
    for name, value in step.args.items():
        location = (*here, "args", name)
        if closed and name not in parameters:
            yield location, f'{tool} has no argument "{name}". {suggest(name, parameters)}'
        elif value is None or "${" in str(value):
            continue
        elif meta and name == "schema" and (fault := schema_fault(value)):
            yield location, fault
        elif _is_duration(parameters.get(name)):
            try:
                parse_duration(value)
            except ValueError as error:
                yield location, str(error)
    named = step.args.get("tools") if tool == "solve" and meta else None
    for index, name in enumerate(named if isinstance(named, list) else []):
        if "${" not in str(name) and str(name) not in (*tools, *META_TOOLS):
            yield (
                (*here, "args", "tools", index),
                f'"{name}" is not listed under `tools`. {suggest(str(name), tools)}',
            )
    if missing := [name for name in spec.parameters.get("required", ()) if name not in step.args]:
        yield (*here, "args"), f"{tool} also needs {', '.join(missing)}"


def _is_duration(parameter: Schema | None) -> bool:
    forms = parameter.get("anyOf", [parameter]) if isinstance(parameter, dict) else []
    return any(isinstance(form, dict) and form.get("type") == _DURATION_TYPE for form in forms)
