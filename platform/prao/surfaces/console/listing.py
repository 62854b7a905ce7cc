"""What the lists of runs and of escalations share: filters in the address, and pages."""

from dataclasses import dataclass
from typing import Any

from prao.surfaces.console.visits import Visit

_PAGES_BACK = 10


@dataclass(frozen=True)
class Listing:
    chosen: dict[str, str]
    """Each filter, or "" where it is not set."""
    cursors: list[str]
    """Of the pages that led here, this one last. The first page has none."""
    all_tenants: bool

    @classmethod
    def of(cls, visit: Visit, *filters: str) -> "Listing":
        given = visit.request.query_params
        cursors = list(filter(None, given.get("cursor", "").split(".")))
        return cls({name: given.get(name, "").strip() for name in filters}, cursors, visit.all_tenants)

    @property
    def filters(self) -> dict[str, Any]:
        """As the client takes them."""
        return {name: value for name, value in self.chosen.items() if value} | {
            "all_tenants": self.all_tenants
        }

    @property
    def cursor(self) -> str | None:
        return self.cursors[-1] if self.cursors else None

    @property
    def view(self) -> dict[str, str]:
        """What an address needs in order to lead back to this page of the list."""
        return self._with(self.cursors)

    @property
    def previous(self) -> dict[str, str]:
        return self._with(self.cursors[:-1])

    def following(self, cursor: str) -> dict[str, str]:
        return self._with([*self.cursors, cursor][-_PAGES_BACK:])

    def _with(self, cursors: list[str]) -> dict[str, str]:
        return self.chosen | {"cursor": ".".join(cursors)}
