"""Makes OpenTelemetry spans of events, in a program that has set OpenTelemetry up."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import Context
from typing import TYPE_CHECKING

from . import _native
from ._loaded import loaded
from ._types import Event

if TYPE_CHECKING:
    from opentelemetry.trace import Span, TracerProvider
    from opentelemetry.util.types import AttributeValue


def spans_for(provider: TracerProvider | None) -> Spans | None:
    """Spans from `provider`, or else from the global one. None if the program has set neither."""
    if provider is None:
        get_global = loaded("opentelemetry.trace", "get_tracer_provider")
        if get_global is None:
            return None
        provider = get_global()
        if isinstance(provider, loaded("opentelemetry.trace", "ProxyTracerProvider")):
            return None
    return Spans(provider)


class Spans:
    """Those of one run or direct call, under the span that was current when it was asked for."""

    def __init__(self, provider: TracerProvider) -> None:
        from opentelemetry import context

        self._tracer = provider.get_tracer("protoagent_host", _native.VERSION)
        self._parent = context.get_current()
        self._run: Span | None = None
        self._calls: dict[int | None, Span] = {}

    def record(self, event: Event) -> None:
        call = self._calls.get(event.call_number)
        if event.kind == "run_began":
            self._begin_run(event)
        elif event.kind == "call_began":
            self._begin_call(event)
        elif event.kind == "call_waits" and call is not None:
            call.add_event("waits for approval")
        elif event.kind == "call_progress" and call is not None:
            said = {"progress": event.progress, "total": event.total, "message": event.message}
            call.add_event("progress", _without_none(said))
        elif event.kind == "call_ended" and call is not None:
            call.set_attributes(_without_none({"protoagent.approval": event.approval}))
            _end(self._calls.pop(event.call_number), event, event.error_kind or "cut_off")
        elif event.kind == "run_ended" and self._run is not None:
            _end(self._run, event, "script_failed")

    def make_current(self, call_number: int, variables: Context) -> None:
        """Has spans that start among these context variables nest under the call's."""
        from opentelemetry import context, trace

        if (span := self._calls.get(call_number)) is not None:
            variables.run(context.attach, trace.set_span_in_context(span, self._parent))

    def _begin_run(self, event: Event) -> None:
        from opentelemetry import trace

        self._run = self._tracer.start_span("run_script", self._parent, attributes=_ids(event))
        self._parent = trace.set_span_in_context(self._run, self._parent)

    def _begin_call(self, event: Event) -> None:
        attributes = {
            **_ids(event),
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": event.tool,
            "gen_ai.tool.call.id": f"{event.run_id}_{event.call_number}",
            "protoagent.via": event.via,
        }
        self._calls[event.call_number] = self._tracer.start_span(
            f"execute_tool {event.tool}", self._parent, attributes=_without_none(attributes)
        )


def _ids(event: Event) -> dict[str, str]:
    return {"protoagent.run_id": event.run_id, "protoagent.session_id": event.session_id}


def _without_none(values: Mapping[str, str | float | None]) -> dict[str, AttributeValue]:
    return {key: value for key, value in values.items() if value is not None}


def _end(span: Span, event: Event, error_type: str) -> None:
    from opentelemetry.trace import StatusCode

    if not event.success:
        span.set_attribute("error.type", error_type)
        span.set_status(StatusCode.ERROR)
    span.end()
