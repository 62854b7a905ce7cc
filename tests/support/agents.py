"""Agent folders for tests, and a shop whose tools log what they really do."""

import json
from pathlib import Path
from textwrap import dedent

SHOP_TOOLS = (Path(__file__).parent / "shop_tools.py").read_text()


def write_agent(parent, name, config="", tools=SHOP_TOOLS, *, memory=False):
    """Write (or rewrite) an agent's folder. `config` is agent.yaml without its name."""
    folder = Path(parent) / name
    folder.mkdir(parents=True, exist_ok=True)
    switch = "" if memory or "memory:" in config else "memory: false\n"
    (folder / "agent.yaml").write_text(f"name: {name}\n{switch}{dedent(config)}")
    if tools:
        (folder / "tools.py").write_text(dedent(tools))
    return folder


class Effects:
    """The outside log that the shop's tools append to. It, not the run's own record, is the judge."""

    def __init__(self, path):
        self.path = Path(path)
        self.path.touch()

    def all(self, kind=None):
        lines = [json.loads(line) for line in self.path.read_text().splitlines()]
        return [line for line in lines if kind in (None, line["kind"])]

    def values(self, kind, field):
        return [line[field] for line in self.all(kind)]

    def open_gate(self):
        """Let the calls that were told to `hold` return."""
        self.path.with_suffix(".open").touch()
