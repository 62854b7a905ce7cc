"""What the columns of one kind of table are called, in general and in the exports of well-known tools."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict


class Layout(BaseModel):
    """One tool's export, where the usual names would miss a column or take the wrong one."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    """What results call it, such as "Shopify orders"."""
    recognised_by: list[str]
    """A file has this layout if it has all of these headers."""
    columns: dict[str, list[str]] = {}
    """The headers that come before the usual names. An empty list says that there is no such column."""
    day_first: bool | None = None
    """The order of day and month, if the tool always writes the same one and the file does not show it."""


class Layouts(BaseModel):
    """The names of a kind of table's columns. Subclass it to keep more in the same file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: dict[str, list[str]] = {}
    """Each wanted column, and the other names that it may have, the likeliest first."""
    never: dict[str, list[str]] = {}
    """For a required column, words that rule out a header which only contains its name: "Tax total"."""
    prefixes: list[str] = []
    """Words that may stand before any name, as "Deal" does in "Deal - Value"."""
    exports: Sequence[Layout] = ()
    """The first that fits a file is used."""

    @classmethod
    def at(cls, path: Path) -> Self:
        """Return what the YAML file at `path` holds. Each file is read once."""
        return cls.model_validate(_loaded(path))


@cache
def _loaded(path: Path) -> object:
    from ruamel.yaml import YAML

    return YAML(typ="safe").load(path)
