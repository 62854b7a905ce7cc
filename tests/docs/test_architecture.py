"""The architecture page says what the code does."""

import re
import tomllib
from typing import get_args

from prao.engine.writes.states import TRANSITIONS, State
from tests.support.manual import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()


def rows_under(header):
    table = PAGE.partition(f"\n| {header} |")[2].partition("\n\n")[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def named(states):
    return ", ".join(f"`{state.__name__}`" for state in get_args(State) if state in states)


def test_the_table_of_a_write_is_the_one_in_the_code():
    assert [name for name, _ in rows_under("State")] == named(get_args(State)).split(", ")
    assert rows_under("Transition") == [
        [f"`{name}`", named(each.sources), named(each.targets), each.when]
        for name, each in TRANSITIONS.items()
    ]


def test_every_path_exists():
    paths = re.findall(r"`([a-z_]+(?:/[\w.-]+)+)`", PAGE)
    assert len(paths) > 20
    assert [
        path for path in paths if not ((ROOT / "platform/prao" / path).exists() or (ROOT / path).exists())
    ] == []


def test_the_layers_are_in_the_order_that_import_linter_checks():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    checked = list(dict.fromkeys(re.findall(r"prao\.(\w+)", " ".join(contracts[0]["layers"]))))
    folders = [name for name in checked if (ROOT / "platform/prao" / name).is_dir()]
    assert [row[0].split("`")[1] for row in rows_under("Folder")] == folders
