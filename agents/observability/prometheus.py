"""Range queries over Prometheus's HTTP API, which Thanos, Mimir and VictoriaMetrics also serve.

Settings: `prometheus_url`; `prometheus_token`, a bearer token or with `prometheus_user` a password; and
`service_labels`, of which the first that a series has names its service.
"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from prao import RetryLater, ToolError
from prao.connectors.statuses import raise_if_temporary
from prao.kit import shortened

from .series import Series, service_name

if TYPE_CHECKING:
    import httpx2

MOST_SERIES = 500
_MOST_STEPS = 11_000
"""Prometheus's own limit."""
_TIMEOUT = 30


class NoNumbers(ToolError):
    """The query is valid, and matches nothing."""


def service_of(labels: Mapping[str, str], settings: Mapping[str, Any]) -> str:
    named = (labels.get(label) for label in settings.get("service_labels") or ("service", "job"))
    return service_name(next(filter(None, named), ""))


def query_range(
    settings: Mapping[str, Any], query: str, *, end: float, lookback: float, step: float, name: str = ""
) -> tuple[list[Series], list[str]]:
    """The series, and the server's warnings. `name` is what to call the metric."""
    if step <= 0 or not 1 <= lookback / step <= _MOST_STEPS:
        raise ToolError(f"`lookback` must be from 1 to {_MOST_STEPS:,} times `step`. Change one of them.")
    # On a fixed grid, one fault has the same start in every run that sees it.
    end -= end % step
    window = {"start": f"{end - lookback:.3f}", "end": f"{end:.3f}", "step": f"{step:.3f}"}
    answer = _answer(_send(settings, {"query": query, "limit": MOST_SERIES + 1, **window}), query)
    results = answer["data"]["result"]
    if len(results) > MOST_SERIES:
        raise ToolError(f"`{query}` gives over {MOST_SERIES} series. Aggregate it, as in sum by (job) (…).")
    found = [series for result in results if (series := _series(result, name, settings)).values]
    if not found:
        raise NoNumbers(
            f"`{query}` gives no numbers for this time. Check the metric's name and labels, and that "
            "Prometheus scrapes it."
        )
    return found, [f"Prometheus warns of `{query}`: {warning}" for warning in answer.get("warnings", [])]


def _series(result: Mapping[str, Any], name: str, settings: Mapping[str, Any]) -> Series:
    labels = dict(result["metric"])
    own_name, service = labels.pop("__name__", "value"), service_of(labels, settings)
    rest = ",".join(f"{label}={text}" for label, text in labels.items() if service_name(text) != service)
    # A ratio is NaN while there is no traffic, and a quantile beyond the last bucket is infinite.
    points = [(at, number) for at, text in result.get("values", []) if math.isfinite(number := float(text))]
    metric = shortened((name or own_name) + (f"{{{rest}}}" if rest else ""), 200)
    return Series(metric, service, [at for at, _ in points], [value for _, value in points])


def _send(settings: Mapping[str, Any], form: Mapping[str, Any]) -> "httpx2.Response":
    import httpx2

    if not (url := str(settings.get("prometheus_url") or "").strip().rstrip("/")):
        raise ToolError("Prometheus is not connected. Set prometheus_url, or send a table with --file.")
    user, token = settings.get("prometheus_user"), str(settings.get("prometheus_token") or "").strip()
    login: dict[str, Any] = {"headers": {"Authorization": f"Bearer {token}"}} if token else {}
    if user:
        login = {"auth": (str(user), token)}
    try:
        return httpx2.post(f"{url}/api/v1/query_range", data=form, timeout=_TIMEOUT, **login)
    except (httpx2.UnsupportedProtocol, httpx2.InvalidURL):
        raise ToolError("prometheus_url is no address. Set it to one like http://prometheus:9090.") from None
    except httpx2.ReadTimeout:
        raise ToolError(
            f"Prometheus took over {_TIMEOUT}s. Narrow the query, or shorten `lookback`."
        ) from None
    except httpx2.TransportError as error:
        raise RetryLater(
            f"Prometheus could not be reached: {error}. Check prometheus_url, and that the server is up."
        ) from error


def _answer(reply: "httpx2.Response", query: str) -> dict[str, Any]:
    status = reply.status_code
    if status != 500:  # which is its answer to a query that it cannot run
        raise_if_temporary("Prometheus", status, reply.headers, advice="It is busy or starting.")
    if status in (401, 403):
        raise ToolError(
            f"Prometheus refused the login ({status}). Check prometheus_token and prometheus_user."
        )
    try:
        answer = dict(reply.json())
        if answer["status"] == "success":
            return answer
        why = shortened(answer["error"], 500)
    except (ValueError, TypeError, KeyError):
        raise ToolError(
            f"prometheus_url answered {status}, and not as Prometheus does. Give the address without /api/v1."
        ) from None
    raise ToolError(f"Prometheus refused `{query}`: {why}. Correct the query.")
