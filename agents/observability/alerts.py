"""Alertmanager's webhook payload."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import Field, ValidationError

from prao import ToolError
from prao.kit import Record, in_utc, shortened, validation_message

from .prometheus import service_of
from .series import service_name


@dataclass(frozen=True)
class Alert:
    name: str
    service: str
    summary: str
    began: float
    firing: bool


class _Sent(Record):
    status: str | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] | None = None
    starts_at: datetime | None = Field(None, alias="startsAt")


class _Payload(Record):
    status: str = "firing"
    alerts: list[_Sent] = []


def alerts_in(data: Mapping[str, Any], settings: Mapping[str, Any], now: float) -> list[Alert]:
    """An alert that names no service stands for itself."""
    if "alerts" not in data:
        return []
    try:
        payload = _Payload.model_validate(data)
    except ValidationError as error:
        raise ToolError(
            f"The alerts are not as Alertmanager sends them: {validation_message(error)}."
        ) from None
    alerts = []
    for sent in payload.alerts:
        name, notes = shortened(sent.labels.get("alertname") or "alert", 100), sent.annotations or {}
        began = in_utc(sent.starts_at).timestamp() if sent.starts_at else 0
        alerts.append(
            Alert(
                name=name,
                service=service_of(sent.labels, settings) or service_name(name),
                summary=shortened(
                    " ".join((notes.get("summary") or notes.get("description", "")).split()), 200
                ),
                began=min(began, now) if began > 0 else now,  # Go writes "unset" as the year 1
                firing=(sent.status or payload.status) == "firing",
            )
        )
    return alerts
