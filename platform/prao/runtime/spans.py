"""OpenTelemetry spans, by the GenAI conventions. They carry names, counts and times, and no content.

A run outlives any process, so each span is made once its step has committed, and the run's when it ends.
"""

import os
from contextvars import ContextVar
from typing import Any

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace import Span, SpanKind, StatusCode, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from prao.run import traceparents
from prao.run.transitions import End, Transition
from prao.store.scheduling.leases import Claim

_fixed: ContextVar[tuple[int, int] | None] = ContextVar("trace and span id", default=None)


class _Ids(RandomIdGenerator):
    """A run's span must have the ids that its steps have already named as their parent."""

    def generate_trace_id(self) -> int:
        return ids[0] if (ids := _fixed.get()) else super().generate_trace_id()

    def generate_span_id(self) -> int:
        return ids[1] if (ids := _fixed.get()) else super().generate_span_id()


class Spans:
    def __init__(self) -> None:
        resource = Resource.create({SERVICE_NAME: os.environ.get("OTEL_SERVICE_NAME", "prao")})
        provider = TracerProvider(resource=resource, id_generator=_Ids())
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = provider.get_tracer("prao")

    def report(self, claim: Claim, made: Transition) -> None:
        run = made.run
        own = traceparents.of_run(run.id, run.traceparent)
        about = {"gen_ai.agent.name": run.agent, "prao.run.id": run.id}
        step = self._span(f"{run.agent}.{claim.phase}", _within(own), claim.now, made.now, about)
        for at, _, kind, data in made.changes.trace:
            if kind == "model_call":
                self._model_call(step, at, data, about)
            elif kind == "called":
                self._tool_call(step, claim.now, at, data, about)
        if isinstance(made.next, End):
            self._whole_run(own, claim, made, made.next, about)

    def _model_call(self, step: Span, ended: float, data: dict[str, Any], about: dict[str, Any]) -> None:
        provider, _, model = data["model"].partition(":")
        attributes = about | {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": {"google": "gcp.gemini"}.get(provider, provider),
            "gen_ai.request.model": model,
            "gen_ai.usage.input_tokens": data["input_tokens"],
            "gen_ai.usage.output_tokens": data["output_tokens"],
        }
        began = ended - data["seconds"]
        self._span(f"chat {model}", set_span_in_context(step), began, ended, attributes, SpanKind.CLIENT)

    def _tool_call(
        self, step: Span, began: float, ended: float, data: dict[str, Any], about: dict[str, Any]
    ) -> None:
        attributes = about | {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": data["tool"],
            "gen_ai.tool.call.id": data["call"],
            "error.type": data["status"] if data.get("error") else None,
        }
        self._span(f"execute_tool {data['tool']}", set_span_in_context(step), began, ended, attributes)

    def _whole_run(self, own: str, claim: Claim, made: Transition, end: End, about: dict[str, Any]) -> None:
        run = made.run
        attributes = about | {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.usage.input_tokens": run.spent.input_tokens,
            "gen_ai.usage.output_tokens": run.spent.output_tokens,
            "prao.run.status": end.status,
            "error.type": end.failure and end.failure.reason,
        }
        _, trace, span, _ = own.split("-")
        fixing = _fixed.set((int(trace, 16), int(span, 16)))
        self._span(f"invoke_agent {run.agent}", _within(run.traceparent), claim.since, made.now, attributes)
        _fixed.reset(fixing)

    def _span(
        self,
        name: str,
        parent: Context,
        began: float,
        ended: float,
        attributes: dict[str, Any],
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Span:
        stated = {key: value for key, value in attributes.items() if value is not None}
        span = self._tracer.start_span(name, parent, kind, stated, start_time=int(began * 1e9))
        if "error.type" in stated:
            span.set_status(StatusCode.ERROR)
        span.end(int(max(began, ended) * 1e9))
        return span


def _within(traceparent: str | None) -> Context:
    return TraceContextTextMapPropagator().extract({"traceparent": traceparent} if traceparent else {})
