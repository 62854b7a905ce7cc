"""A new agent's folder, for `prao new`."""

import json
import re
from pathlib import Path

from prao.agent.config import NAME
from prao.agent.loading.schema import agent_schema
from prao.base.errors import Conflict, InvalidInput

_TEMPLATE = Path(__file__).with_name("template")


def scaffold(name: str, parent: Path, *, yaml: bool = False) -> Path:
    """Write a small working agent to `parent/name`, in Python or in YAML."""
    if not re.fullmatch(NAME, name):
        raise InvalidInput(f'"{name}" cannot name an agent. Use up to 64 letters, digits, "-", "_" and ".".')
    folder = parent / name
    if folder.exists():
        raise Conflict(f"{folder} already exists. Choose another name, or remove it.")
    try:
        for part in (_TEMPLATE / "both", _TEMPLATE / ("yaml" if yaml else "python")):
            for template in part.rglob("*.template"):
                file = folder / template.relative_to(part).with_suffix("")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(template.read_text("utf-8").replace("AGENT_NAME", name), "utf-8")
        if yaml:
            (folder / "agent.schema.json").write_text(json.dumps(agent_schema(), indent=2) + "\n", "utf-8")
    except OSError as error:
        raise InvalidInput(f"{folder} cannot be written: {error.strerror}.") from None
    return folder
