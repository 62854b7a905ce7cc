"""Who or what a write affects must not be chosen by untrusted text."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from prao.agent.plans import walk
from prao.agent.tools import Tool
from prao.base.values import as_json, as_text, fingerprint, leaves, shortened
from prao.engine.guards.verdicts import Verdict
from prao.run.calls import SUCCEEDED, CallRecord, Pending, StoredValue
from prao.run.state import RunState
from prao.store.runs.workspace import Workspace

_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")


class _Target(NamedTuple):
    argument: str
    value: str
    is_key: bool


def check(space: Workspace, pending: Pending, tool: Tool[..., Any], args: dict[str, Any]) -> Verdict | None:
    """None where the guard does not apply: nothing untrusted was read, or no model had a hand in the call."""
    options = tool.options
    if not space.run.tainted or options.effect == "read" or not (pending.by_model or pending.chosen):
        return None
    if options.targets is None and options.effect == "irreversible":
        why = f"The run has read untrusted text, and {tool.name} names no targets that could be checked."
        return Verdict("provenance", "ask", why)
    targets = _chosen_targets(pending, tool, args)
    if not targets:
        return None
    for name, value in _untrusted(space, targets):
        why = f"A model chose {name}={shortened(value, 200)!r}, which no trusted place holds."
        return Verdict("provenance", "ask", f"{why} {_source(space, value)}")
    return Verdict("provenance", "allow", "Every target equals a value from a trusted place.")


def chance_to_look_up(
    space: Workspace, pending: Pending, tool: Tool[..., Any], args: dict[str, Any]
) -> Verdict | None:
    """Once for each value, a model is told which tool could vouch for it, before a person is asked."""
    advice, marks = [], []
    for name, value in _untrusted(space, _chosen_targets(pending, tool, args)):
        vouchers = _vouchers(space, name)
        tried = any(call.tool in vouchers and value in leaves(call.args) for call in space.calls())
        marks.append(fingerprint(value)[:12])
        if not (pending.by_model and vouchers) or tried or marks[-1] in space.run.looked_up:
            return None
        advice.append(f"{name} {as_json(shortened(value, 200))} with {' or '.join(vouchers)}")
    if not advice:
        return None
    space.run.looked_up += marks
    why = (
        f"A target has not been checked yet. First look up {', and '.join(advice[:10])}. "
        "If that confirms it, make this call again. Without that, it goes to a person."
    )
    return Verdict("provenance", "deny", why)


def _vouchers(space: Workspace, target: str) -> list[str]:
    """The reads that vouch for an argument of this name, or else for one that is no other write's target."""
    specs = space.definition.tools.values()
    reads = [spec for spec in specs if spec.effect == "read" and spec.vouches]
    taken = {name for spec in specs for name in spec.targets or []}
    return [spec.name for spec in reads if target in spec.vouches] or [
        spec.name for spec in reads if not taken.issuperset(spec.vouches)
    ]


def _chosen_targets(pending: Pending, tool: Tool[..., Any], args: dict[str, Any]) -> list[_Target]:
    # An argument left to its default was chosen by the tool's author.
    chosen = {name: args[name] for name in tool.spec.targets or [] if name in pending.chosen}
    targets = [_Target(name, value, False) for name, target in chosen.items() for value in leaves(target)]
    # In a map, such as amounts by account, the keys are what matters. The names of a record's fields are not.
    keys = [_Target(name, key, True) for name, target in chosen.items() for key in _keys(target)]
    fields = set(_fields(tool.spec.parameters)) if keys else set()
    return targets + [each for each in keys if each.value not in fields]


def _untrusted(space: Workspace, targets: list[_Target]) -> Iterator[tuple[str, str]]:
    trusted = cache(lambda with_keys: trusted_values(space, with_keys=with_keys))
    return ((name, value) for name, value, is_key in targets if value not in trusted(is_key))


def _fields(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from declared if isinstance(declared := schema.get("properties"), dict) else ()
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from _fields(part)


def trusted_values(space: Workspace, *, with_keys: bool = False) -> set[str]:
    """Of this run, and of the earlier runs of its conversation for as long as they are kept."""
    trusted = set(leaves(space.settings.open)) | set(_in_playbook(space))
    if with_keys:
        trusted.update(_keys(space.settings.open))
    signal = space.run.signal
    # Whoever can name any subject must not gain that subject's trust by doing so.
    inherits = bool(space.run.earlier) and signal.subject in signal.trusted_values()
    planted: list[str] = []
    for each in space.earlier:
        theirs = _trusted_in(each, planted, with_keys)
        trusted |= theirs if inherits else set()
    return trusted | _trusted_in(space, planted, with_keys)


def _trusted_in(space: Workspace, planted: list[str], with_keys: bool) -> set[str]:
    """Adds to `planted` what a model has had the run write."""
    run, calls = space.run, space.calls()
    trusted = run.signal.trusted_values()
    if with_keys:
        trusted.update(
            _keys([each.data for each in (run.signal, *run.signal.messages) if not each.origin.untrusted])
        )
    # "Never write to X", said of a call that was refused, is no word in favour of X.
    said = [word.strip("\"'()<>[],;:.!?") for note in run.guidance for word in note.split()]
    trusted |= _without_echoes(said, list(leaves([call.args for call in calls if call.status == "denied"])))
    results = space.fetch(
        [call.result if call.trusted and call.status in SUCCEEDED else StoredValue() for call in calls]
    )
    for call, result in zip(calls, results, strict=True):
        trusted.update(call.vouched)
        # What a model has stored somewhere does not become trusted by being read back, or looked up.
        trusted |= _without_echoes(call.checked, planted) if call.checked else set()
        given = _given(call)
        planted += planted_by(run, call)
        if result is not None:
            trusted |= _without_echoes(
                [result, [*_keys(result)]] if with_keys else result, [*planted, *given]
            )
    return trusted


def planted_by(run: RunState, call: CallRecord) -> list[str]:
    """What a model may have stored somewhere through this call, or through the child that it started."""
    wrote = call.effect != "read" and call.status not in ("denied", "failed")
    return _given(call) if wrote and run.model_had_a_hand else call.planted


def _given(call: CallRecord) -> list[str]:
    return [*leaves(call.args), *_keys(list(call.args.values()))]


def same_spelling(one: Any, other: Any) -> bool:
    """Apart from case, spacing, punctuation and encoding."""
    return "".join(_tokens(as_text(one))) == "".join(_tokens(as_text(other)))


def _without_echoes(result: Any, arguments: list[str]) -> set[str]:
    """An echo may have been trimmed, recased, decoded, or put together from several arguments."""
    spelt = [_tokens(argument) for argument in arguments]
    given = {token for tokens in spelt for token in tokens} | {"".join(tokens) for tokens in spelt}
    values = ((value, _tokens(value)) for value in leaves(result))
    return {value for value, tokens in values if not (given.issuperset(tokens) or "".join(tokens) in given)}


def _tokens(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", unquote(text)).casefold()
    if not plain.isascii():
        plain = "".join(each for each in plain if unicodedata.category(each) not in ("Mn", "Cf"))
    return re.findall(r"[^\W_]+", plain)


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _keys(part)


def _in_playbook(space: Workspace) -> Iterator[str]:
    for _, step in walk(space.agent.playbook.steps if space.agent.playbook else []):
        yield from leaves([step.args, step.for_each])
        for expression in step.expressions("args"):
            yield from (single or double for single, double in _QUOTED.findall(expression.source))


def _source(space: Workspace, value: str) -> str:
    """Where a person can look to see how the value got in."""
    needle = as_json(value)[1:-1].casefold()
    for each in (space, *reversed(space.earlier)):
        for place, content in _read_by(each):
            text = as_json(content)
            at = text.casefold().find(needle)
            if at >= 0:
                where = place if each is space else f"{place} of the earlier run {each.run.id}"
                return f"It appears in {where}: …{text[max(0, at - 80) : at + min(len(needle), 200) + 80]}…"
    return "It appears nowhere in the text that the run has read."


def _read_by(space: Workspace) -> Iterator[tuple[str, Any]]:
    signal, calls = space.run.signal, space.calls()
    yield "the signal's text", signal.text
    yield "the signal's untrusted data", signal.data
    yield from (("a later message", [message.text, message.data]) for message in signal.messages)
    for call, result in zip(calls, space.fetch([call.result for call in calls]), strict=True):
        if call.status != "denied":  # whose error is ours, and quotes the target
            yield _described(call), [result, call.error]
    yield "recalled memory", space.values(["recalled"])[0]


def _described(call: CallRecord) -> str:
    return f"the {'error' if call.error else 'result'} of {call.tool} ({call.id})"
