"""A run's place in a distributed trace. Its ids follow from its own, so every worker agrees on them."""

import hashlib
import re
import sys

_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})")


def valid(traceparent: object) -> str | None:
    return traceparent if isinstance(traceparent, str) and _TRACEPARENT.fullmatch(traceparent) else None


def current() -> str | None:
    """The caller's span. A process that has not loaded OpenTelemetry has none, and does not load it."""
    if "opentelemetry.trace" not in sys.modules:
        return None
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    carrier: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(carrier)
    return valid(carrier.get("traceparent"))


def of_run(run_id: str, submitter: str | None) -> str:
    """The run's own span: in its submitter's trace and sampled as that is, or else in a new one."""
    digest = hashlib.sha256(run_id.encode()).hexdigest()
    _, trace, _, flags = submitter.split("-") if submitter else ("", digest[:32], "", "01")
    return f"00-{trace}-{digest[32:48]}-{flags}"
