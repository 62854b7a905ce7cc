"""The names that other people's programs rely on. Run as a module, it adds the new ones to the snapshot."""

import inspect
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from typer.main import get_command

from prao.agent.config import AgentConfig
from prao.base.settings import Settings
from prao.memory.api.memory import Memory
from prao.run.views import Usage
from prao.surfaces.cli import app, memory
from prao.surfaces.http.app import create_app
from prao.testing.cases import Written

SNAPSHOT = Path(__file__).with_suffix(".txt")
MODULES = ("prao", "prao.testing", "prao.kit", "prao.tables", "prao.addresses", "prao.plugins")


def public_names() -> set[str]:
    names = {f"setting PRAO_{name.upper()}" for name in Settings.model_fields}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            names.update(_in_python(f"{module.__name__}.{name}", getattr(module, name)))
    names.update(_in_python("Memory", Memory), _in_python("Usage", Usage))
    names.update(_commands("prao", get_command(app.app)), _commands("prao memory", get_command(memory.app)))
    for path, methods in create_app(Settings(_env_file=None)).openapi()["paths"].items():
        names.update(f"route {method.upper()} {path}" for method in methods)
    for kind, model in (("agent.yaml", AgentConfig), ("case", Written)):
        schema = model.model_json_schema()
        names.update(f"{kind} {key}" for key in _keys(schema, schema["$defs"], ()))
    return names


def _in_python(name, thing) -> Iterator[str]:
    yield f"python {name}"
    if inspect.isfunction(thing):
        yield from (
            f"python {name}({each}=)" for each in inspect.signature(thing).parameters if each != "self"
        )
    elif fields := getattr(thing, "model_fields", None) or getattr(thing, "__dataclass_fields__", None):
        named = (getattr(field, "alias", None) or key for key, field in fields.items())
        yield from (f"python {name}.{key}" for key in named if not key.startswith("_"))
    if inspect.isclass(thing) and not hasattr(thing, "model_fields"):
        for key, member in vars(thing).items():
            if key == "__init__":
                yield from _in_python(name, member)
            elif not key.startswith("_"):
                yield from _in_python(f"{name}.{key}", member)


def _commands(name, command) -> Iterator[str]:
    yield f"command {name}"
    flags = (flag for each in command.params for flag in (*each.opts, *each.secondary_opts))
    yield from (
        f"command {name} {flag}" for flag in flags if flag.startswith("-") and "completion" not in flag
    )
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", inner)


def _keys(schema, definitions, within) -> Iterator[str]:
    if (reference := schema.get("$ref")) and reference not in within:
        yield from _keys(definitions[reference.rpartition("/")[2]], definitions, (*within, reference))
    for inner in (*schema.get("anyOf", []), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from _keys(inner, definitions, within)
    for key, inner in schema.get("properties", {}).items():
        yield key
        yield from (f"{key}.{below}" for below in _keys(inner, definitions, within))


if __name__ == "__main__":
    kept = set(SNAPSHOT.read_text().splitlines()) if SNAPSHOT.exists() else set()
    SNAPSHOT.write_text("".join(f"{name}\n" for name in sorted(kept | public_names())))
