"""The names of everything in Redis. The scripts in lua/ build the same names from the same prefixes."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from urllib.parse import quote


@lru_cache(maxsize=4096)
def part(text: str | None) -> str:
    """A user's text as one part of a key: it can hold no separator and no pattern."""
    return quote(text or "", safe="", errors="surrogatepass")


@dataclass(frozen=True)
class Keys:
    """`fleet` keys are `NAMESPACE:…`. All that belongs to a tenant is `NAMESPACE:@TENANT:…`."""

    namespace: str
    tenant: str | None = None

    @cached_property
    def home(self) -> str:
        return f"{self.namespace}:@{part(self.tenant)}:"

    def fleet(self, *parts: str | None) -> str:
        return ":".join([self.namespace, *map(part, parts)])

    def of(self, *parts: str | None) -> str:
        return self.home + ":".join(map(part, parts))

    def run(self, run_id: str, beside: str | None = None) -> str:
        """A run's record, or one of the keys beside it, which are deleted with it."""
        return f"{self.home}run:{part(run_id)}" + (f":{beside}" if beside else "")
