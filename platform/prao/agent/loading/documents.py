"""YAML 1.2 files as JSON data that remembers its lines."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner

from prao.agent.loading.problems import Fault, Problems, refusals
from prao.agent.plans import Location
from prao.base.values import MAX_DEPTH, MIB

M = TypeVar("M", bound=BaseModel)

_TYPED = {f"tag:yaml.org,2002:{kind}" for kind in ("null", "bool", "int", "float")}
_MERGE = "tag:yaml.org,2002:merge"
_TOO_DEEP = f"this is nested more than {MAX_DEPTH} deep, which is the limit"
_QUOTE = 'Quote an expression that starts with "!", holds ": ", or stands inside {…} or […]'
_REMEDIES = {"\t": "Indent with spaces, not tabs", "\xa0": "Replace each no-break space with a plain one"}
_REMEDIES |= dict.fromkeys(("${", "?", "!"), _QUOTE)


@dataclass(frozen=True)
class Document:
    data: dict[str, Any]
    sources: Sequence[tuple[Path, dict[Location, int]]]
    """The files that the data came from, the overriding one first, with the line of each value."""

    def origin(self, location: Location) -> tuple[Path, int]:
        location = _present(self.data, location)
        while not (found := [(file, lines[location]) for file, lines in self.sources if location in lines]):
            location = location[:-1]
        return found[0]

    def refuse(self, faults: Iterable[Fault]) -> None:
        """Raise Problems if there are any faults."""
        if placed := self.placed(faults):
            raise Problems(*placed)

    def placed(self, faults: Iterable[Fault]) -> list[str]:
        """Each after its file, line and keys."""
        messages: dict[str, list[str]] = {}
        for location, message in faults:
            file, line = self.origin(location)
            keys = "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in _present(self.data, location))
            messages.setdefault(f"{file}:{line}: {keys[1:]}".removesuffix(": "), []).append(message)
        return [f"{place}: {'; '.join(dict.fromkeys(said))}" for place, said in messages.items()]

    def parsed(self, model: type[M]) -> M:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            self.refuse(refusals(error, model))
            raise


def _present(data: Any, location: Location) -> Location:
    """As much of a location as was written: pydantic's also name missing keys and members of unions."""
    for depth, key in enumerate(location):
        if key not in (
            range(len(data)) if isinstance(data, list) else data if isinstance(data, dict) else ()
        ):
            return location[:depth]
        data = data[key]
    return location


def read_text(file: Path) -> str:
    """UTF-8, UTF-16 or UTF-32, with any line ends."""
    try:
        if (size := file.stat().st_size) > MIB:
            raise Problems(f"{file}:1: the file is {size:,} bytes, and the limit is 1 MiB")
        content = file.read_bytes()
        # JSON tells encodings apart as YAML does: by byte-order mark, or else by the first zero bytes.
        return content.decode(json.detect_encoding(content)).replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise Problems(f"{file}:1: the file cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise Problems(
            f"{file}:{line}: this is not {error.encoding.upper()}. Save the file as UTF-8"
        ) from None


def read_document(file: Path) -> Document:
    text = read_text(file)
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner, yaml.max_depth = _StrictScanner, MAX_DEPTH
    lines: dict[Location, int] = {(): 1}
    try:
        root = yaml.compose(text)
        if not isinstance(root, MappingNode):
            raise Problems(f"{file}:1: the file must be a map of keys and values")
        _expanded_size(root, {}, 0)
        return Document(_plain(yaml, root, (), lines), [(file, lines)])
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise Problems(
            f"{file}:{line}: YAML allows no character U+{error.character:04X}. Remove it"
        ) from None
    except MarkedYAMLError as error:
        raise Problems(f"{file}:{_explained(error, text)}") from None


def _explained(error: MarkedYAMLError, text: str) -> str:
    lines = text.split("\n")
    line = min((error.problem_mark or error.context_mark).line + 1, len(lines))
    if isinstance(error, MaxDepthExceededError):
        return f"{line}: {_TOO_DEEP}"
    if isinstance(error, _Refused):
        return f"{line}: {error.problem}"
    context = (
        error.context_mark and error.context and f" ({error.context} from line {error.context_mark.line + 1})"
    )
    nearby = "".join(lines[max(line - 2, 0) : line])  # a mistake often shows only on the next line
    hint = next((f". {remedy}" for sign, remedy in _REMEDIES.items() if sign in nearby), "")
    return f"{line}: not valid YAML: {error.problem}{context or ''}{hint}"


class _Refused(MarkedYAMLError):
    def __init__(self, mark: Any, problem: str) -> None:
        super().__init__(problem=problem, problem_mark=mark)


class _StrictScanner(Scanner):
    def fetch_tag(self) -> None:
        # Otherwise `when: ! steps.a.ok` would be read as its opposite.
        problem = 'YAML takes "!" for a tag, and tags are not allowed. Quote the expression: "!steps.a.ok"'
        raise _Refused(self.reader.get_mark(), problem)

    def fetch_flow_collection_start(self, *args: Any, **kwargs: Any) -> None:
        if self.flow_level > MAX_DEPTH:  # the scanner looks far ahead, in quadratic time
            raise _Refused(self.reader.get_mark(), _TOO_DEEP)
        super().fetch_flow_collection_start(*args, **kwargs)

    def scan_yaml_directive_value(self, start_mark: Any) -> Any:
        if (version := super().scan_yaml_directive_value(start_mark)) != (1, 2):
            raise _Refused(start_mark, "files are YAML 1.2. Remove this line")
        return version


def _expanded_size(node: Node, known: dict[int, int], depth: int) -> int:
    """An alias is the same node again, so a size is known without expanding anything."""
    if depth > MAX_DEPTH:
        raise _Refused(node.start_mark, _TOO_DEEP)
    if isinstance(node, ScalarNode):
        return len(node.value) + 1
    if id(node) not in known:
        children = node.value if isinstance(node, SequenceNode) else (n for pair in node.value for n in pair)
        known[id(node)] = 2 + sum(_expanded_size(child, known, depth + 1) for child in children)
    if known[id(node)] > MIB:
        raise _Refused(node.start_mark, "once aliases are expanded, this is past the limit of 1 MiB")
    return known[id(node)]


def _plain(yaml: YAML, node: Node, location: Location, lines: dict[Location, int]) -> Any:
    if isinstance(node, ScalarNode):
        return _scalar(yaml, node)
    if len(location) >= MAX_DEPTH:
        raise _Refused(node.start_mark, _TOO_DEEP)
    entries = (
        _entries(node) if isinstance(node, MappingNode) else {i: (n, n) for i, n in enumerate(node.value)}
    )
    values = {}
    for key, (start, child) in entries.items():
        lines[*location, key] = start.start_mark.line + 1
        values[key] = _plain(yaml, child, (*location, key), lines)
    return values if isinstance(node, MappingNode) else list(values.values())


def _entries(node: Node) -> dict[str | int, tuple[Node, Node]]:
    """A map's key and value nodes, by the key's text, with `<<` merged in."""
    if not isinstance(node, MappingNode):
        raise _Refused(node.start_mark, "`<<` can only merge maps")
    entries: dict[str | int, tuple[Node, Node]] = {}
    for key, value in node.value:
        if not isinstance(key, ScalarNode):
            raise _Refused(key.start_mark, f"a key must be plain text. {_QUOTE}")
        if key.value in entries:
            first = entries[key.value][0].start_mark.line + 1
            raise _Refused(key.start_mark, f'duplicate key "{key.value}", first on line {first}. Keep one')
        entries[key.value] = key, value
    if "<<" in entries and entries["<<"][0].tag == _MERGE:
        merged = entries.pop("<<")[1]
        for other in merged.value if isinstance(merged, SequenceNode) else [merged]:
            entries = _entries(other) | entries
    return entries


def _scalar(yaml: YAML, node: ScalarNode) -> Any:
    """Anything that JSON has no type for, such as a date, stays text."""
    try:
        if node.tag not in _TYPED:
            return node.value.encode("utf-16", "surrogatepass").decode("utf-16")  # joins JSON's \ud83d\ude00
        value = yaml.constructor.construct_object(node)
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError("it is not a finite number")
    except ValueError as error:
        raise _Refused(
            node.start_mark, f"this value cannot be read ({error}). If it is text, quote it"
        ) from None
    return value
