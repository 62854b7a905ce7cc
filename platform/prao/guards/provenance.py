"""Who or what a write affects must not be chosen by untrusted text."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import unquote

from prao.domain.calls import SUCCEEDED, CallRecord, Kept, Pending
from prao.domain.plans import walk
from prao.domain.tools import Tool
from prao.domain.values import as_json, leaves, shortened
from prao.guards.verdicts import Verdict
from prao.state.workspace import Workspace

_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")


def check(space: Workspace, pending: Pending, tool: Tool[..., Any], args: dict[str, Any]) -> Verdict | None:
    """None where the guard does not apply: nothing untrusted was read, or no model had a hand in the call."""
    options = tool.options
    if not space.run.tainted or options.effect == "read" or not (pending.by_model or pending.chosen):
        return None
    if options.targets is None and options.effect == "irreversible":
        why = f"The run has read untrusted text, and {tool.name} names no targets that could be checked."
        return Verdict("provenance", "ask", why)
    # An argument left to its default was chosen by the tool's author.
    chosen = {name: args[name] for name in options.targets or [] if name in pending.chosen}
    targets = [(name, value, False) for name, target in chosen.items() for value in leaves(target)]
    # In a map, such as amounts by account, the keys are what matters. The names of a record's fields are not.
    if keys := [(name, key, True) for name, target in chosen.items() for key in _keys(target)]:
        fields = set(_fields(tool.spec.parameters))
        targets += [each for each in keys if each[1] not in fields]
    if not targets:
        return None
    trusted = cache(lambda with_keys: trusted_values(space, with_keys=with_keys))
    for name, value, is_key in targets:
        if value not in trusted(is_key):
            why = f"A model chose {name}={shortened(value, 200)!r}, which no trusted place holds."
            return Verdict("provenance", "ask", f"{why} {_source(space, value)}")
    return Verdict("provenance", "allow", "Every target equals a value from a trusted place.")


def _fields(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from declared if isinstance(declared := schema.get("properties"), dict) else ()
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from _fields(part)


def trusted_values(space: Workspace, *, with_keys: bool = False) -> set[str]:
    run = space.run
    trusted = run.signal.trusted_values() | set(leaves(space.settings.open)) | set(_in_playbook(space))
    if with_keys:
        sent = [each.data for each in (run.signal, *run.signal.messages) if not each.origin.untrusted]
        trusted.update(_keys([sent, space.settings.open]))
    calls = space.calls()
    # "Never write to X", said of a call that was refused, is no word in favour of X.
    said = [word.strip("\"'()<>[],;:.!?") for note in run.guidance for word in note.split()]
    trusted |= _without_echoes(said, list(leaves([call.args for call in calls if call.status == "denied"])))
    results = space.fetch(
        [call.result if call.trusted and call.status in SUCCEEDED else Kept() for call in calls]
    )
    planted: list[str] = []
    for call, result in zip(calls, results, strict=True):
        trusted.update(call.vouched)
        given = [*leaves(call.args), *_keys(list(call.args.values()))]
        # What a model has stored somewhere does not become trusted by being read back.
        if call.effect != "read" and run.model_had_a_hand:
            planted += given
        if result is not None:
            trusted |= _without_echoes(
                [result, [*_keys(result)]] if with_keys else result, [*planted, *given]
            )
    return trusted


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
    signal, calls = space.run.signal, space.calls()
    places: list[tuple[str, Any]] = [
        ("the signal's text", signal.text),
        ("the signal's untrusted data", signal.data),
    ]
    places += [("a later message", [message.text, message.data]) for message in signal.messages]
    results = space.fetch([call.result for call in calls])
    places += [(_described(call), [result, call.error]) for call, result in zip(calls, results, strict=True)]
    places.append(("recalled memory", space.values(["recalled"])[0]))
    needle = as_json(value)[1:-1].casefold()
    for place, content in places:
        text = as_json(content)
        if (at := text.casefold().find(needle)) >= 0:
            return f"It appears in {place}: …{text[max(0, at - 80) : at + min(len(needle), 200) + 80]}…"
    return "It appears nowhere in what the run has read."


def _described(call: CallRecord) -> str:
    return f"the {'error' if call.error else 'result'} of {call.tool} ({call.id})"
