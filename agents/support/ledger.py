"""Refunds with no payment service: a JSON Lines file of what the shop owes. No money moves."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from prao import RetryLater, ToolError
from prao.connectors.orders import Order, Refund, plain

_FORMAT = 1


@dataclass(frozen=True)
class Ledger:
    path: Path

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """So that two workers cannot both find the same amount still refundable."""
        from filelock import FileLock, Timeout

        lock = FileLock(f"{self.path}.lock", timeout=10)
        try:
            lock.acquire()
        except Timeout:
            raise RetryLater(f"Another process is holding {self.path}.") from None
        except OSError as error:
            raise self._unusable(error) from None
        try:
            yield
        finally:
            lock.release()

    def refunds(self, order: Order) -> list[Refund]:
        return [refund for refund in self.all() if plain(refund.order_id) == plain(order.id)]

    def all(self) -> list[Refund]:
        try:
            lines = self.path.read_bytes().splitlines() if self.path.exists() else []
        except OSError as error:
            raise self._unusable(error) from None
        return [self._read(line, number) for number, line in enumerate(lines, 1) if line.strip()]

    def refund(self, order: Order, amount: Decimal, key: str, run_id: str) -> Refund:
        owed = {"order_id": order.id, "amount": amount, "currency": order.currency, "key": key}
        refund = Refund(id=f"rf_{key[:8]}", state="recorded", **owed)
        context = {"customer": order.customers, "run_id": run_id, "at": datetime.now(UTC).isoformat()}
        line = json.dumps({"format": _FORMAT} | refund.model_dump(mode="json") | context)
        try:
            file = self.path.open("a+b")
        except OSError as error:
            raise self._unusable(error) from None
        with file:
            file.seek(max(0, file.tell() - 1))
            gap = "" if file.read() in (b"", b"\n") else "\n"  # an editor may have dropped the last one
            file.write(f"{gap}{line}\n".encode())
            file.flush()
            os.fsync(file.fileno())
        return refund

    def _read(self, line: bytes, number: int) -> Refund:
        try:
            written = json.loads(line)
            if written["format"] > _FORMAT:
                raise ToolError(f"{self.path} was written by a later release of prao. Upgrade this worker.")
            return Refund.model_validate(written)
        except (ValueError, KeyError, TypeError):
            raise ToolError(
                f"Line {number} of {self.path} is not a refund, so what has been refunded is not known. "
                "Repair or remove that line."
            ) from None

    def _unusable(self, error: OSError) -> ToolError:
        return ToolError(f"{self.path} cannot be used: {error.strerror}. Check the setting `refunds`.")
