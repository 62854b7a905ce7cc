"""What a guard says of a call."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Verdict:
    guard: str
    verdict: Literal["allow", "deny", "ask", "replay", "draft", "stuck"]
    why: str
