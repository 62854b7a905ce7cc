"""What a run has spent, in the terms of its limits."""

from prao.domain.records import Record
from prao.domain.runs import Usage


class Spending(Record):
    model_calls: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0
    unpriced_calls: int = 0
    seconds: float = 0

    def __add__(self, other: "Spending") -> "Spending":
        return Spending(**{name: mine + other.__dict__[name] for name, mine in self.__dict__.items()})

    def __sub__(self, other: "Spending") -> "Spending":
        return Spending(**{name: mine - other.__dict__[name] for name, mine in self.__dict__.items()})

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def public(self) -> Usage:
        usd = None if self.unpriced_calls else round(self.usd, 8)
        return Usage(**self.model_dump() | {"usd": usd, "seconds": round(self.seconds, 3)})
