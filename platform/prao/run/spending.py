"""What a run has spent, in the terms of its limits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from prao.run.views import Usage


@dataclass(frozen=True)
class Spending:
    model_calls: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0
    unpriced_calls: int = 0
    seconds: float = 0

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return iter(vars(self).items())

    def __add__(self, other: "Spending") -> "Spending":
        return Spending(**{name: mine + getattr(other, name) for name, mine in self})

    def __sub__(self, other: "Spending") -> "Spending":
        return Spending(**{name: mine - getattr(other, name) for name, mine in self})

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def public(self) -> Usage:
        usd = None if self.unpriced_calls else round(self.usd, 8)
        return Usage(**dict(self) | {"usd": usd, "seconds": round(self.seconds, 3)})


NOTHING = Spending()
