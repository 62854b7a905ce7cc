"""Where the agents and tools that come with prao are. Both are listed in data files, and named in no code."""

import tomllib
from functools import cache
from pathlib import Path

import prao

_PACKAGE = Path(prao.__file__).resolve().parent
BUILT_IN = _PACKAGE / "agents" if (_PACKAGE / "agents").is_dir() else _PACKAGE.parents[1] / "agents"


@cache
def tool_homes() -> dict[str, str | Path]:
    """By a tool's name, the module that has it, or the folder of the agent whose `tools.py` does."""
    index = tomllib.loads((BUILT_IN / "built-in-tools.toml").read_text("utf-8"))
    homes: dict[str, str | Path] = {}
    for module, names in index["modules"].items():
        homes |= dict.fromkeys(names, module)
    for agent, names in index["agents"].items():
        homes |= dict.fromkeys(names, BUILT_IN / agent)
    return homes


def holds_built_in_tools(folder: Path) -> bool:
    return folder in tool_homes().values()
