"""Writes docs/reference from the code. A test fails while the two differ."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from prao.agent.config import AgentConfig
from prao.agent.loading.schema import WithDocstrings
from prao.base.durations import format_duration
from prao.base.settings import Settings
from prao.surfaces.cli import app, memory

FOLDER = Path(__file__).parents[1] / "docs/reference"
NOTICE = "<!-- Written by `make reference` from the code. Change the code, not this page. -->"
DURATIONS = "A duration is seconds, or text such as `90s`, `10m`, `48h` or `5d`."
KINDS = {"string": "text", "object": "map", "boolean": "boolean"}

Schema = dict[str, Any]


def pages() -> dict[str, str]:
    written = {"agent-yaml.md": _agent_yaml(), "settings.md": _settings(), "commands.md": _commands()}
    return {name: "\n\n".join([NOTICE, *parts]) + "\n" for name, parts in written.items()}


def _agent_yaml() -> Iterator[str]:
    yield "# agent.yaml"
    yield f"Only `name` is required. {DURATIONS} [Agents](../agents.md) explains how the keys work together."
    schema = AgentConfig.model_json_schema(schema_generator=WithDocstrings)
    yield _keys(schema, "Key", str)
    for name, part in schema["$defs"].items():
        yield f"## {name}"
        yield _keys(part, "Key", str)


def _settings() -> Iterator[str]:
    yield "# Settings"
    yield f"They come from the environment, or from `.env` in the working directory. {DURATIONS}"
    schema = Settings.model_json_schema(schema_generator=WithDocstrings)
    yield _keys(schema, "Variable", lambda key: f"PRAO_{key.upper()}")


def _keys(schema: Schema, heading: str, spelled: Callable[[str], str]) -> str:
    rows = (
        (f"`{spelled(key)}`", _kind(field), _default(field), field["description"])
        for key, field in schema["properties"].items()
    )
    return _table((heading, "Type", "Default", "Meaning"), rows)


def _is_duration(field: Schema) -> bool:
    return field.get("type") == ["string", "number"]


def _kind(field: Schema) -> str:
    if name := field.get("$ref", "").rpartition("/")[2]:
        return f"[{name}](#{name.lower()})"
    if "anyOf" in field:
        return " or ".join(_kind(each) for each in field["anyOf"] if each != {"type": "null"})
    if "enum" in field:
        return ", ".join(f"`{choice}`" for choice in field["enum"])
    if _is_duration(field):
        return "duration"
    if field.get("type") == "array":
        return f"list of {_kind(field['items'])}" if field.get("items") else "list"
    return str(KINDS.get(field.get("type", ""), field.get("type", "any")))


def _default(field: Schema) -> str:
    default = field.get("default")
    if default in (None, "", [], {}):
        return ""
    if _is_duration(field):
        default = format_duration(default)
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


def _commands() -> Iterator[str]:
    yield "# Every command"
    yield "[Commands](../commands.md) explains how they work together."
    yield from _command("prao", get_command(app.app))


def _command(name: str, command: Any) -> Iterator[str]:
    if name == "prao memory":
        command = get_command(memory.app)
    inner = getattr(command, "commands", {})
    if not inner or getattr(command, "invoke_without_command", False):
        yield f"## {name}"
        yield command.help.strip()
        rows = [(_spelling(each), _preset(each), each.help or "") for each in command.params]
        if rows:
            yield _table(("Argument", "Default", "Meaning"), rows)
    for word, each in inner.items():
        yield from _command(f"{name} {word}", each)


def _spelling(parameter: Any) -> str:
    flags = [flag for flag in (*parameter.opts, *parameter.secondary_opts) if flag.startswith("-")]
    return ", ".join(f"`{each}`" for each in flags or [(parameter.metavar or parameter.name).upper()])


def _preset(parameter: Any) -> str:
    if parameter.required:
        return "required"
    default = getattr(parameter.default, "value", parameter.default)
    return f"`{default}`" if default else ""


def _table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [headings, ("---",) * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text)
