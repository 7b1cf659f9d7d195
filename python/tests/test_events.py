"""`on_event`, and the OpenTelemetry spans that are made of events."""

import asyncio
import threading

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from support import TIMEOUT, finish


def add(a: int, b: int) -> int:
    return a + b


def test_events_come_while_the_script_runs_to_the_hosts_listener_and_the_runs(host_of):
    of_host, of_run, printed = [], [], threading.Event()

    def wait_for_output() -> bool:
        return printed.wait(TIMEOUT)

    async def listen(event):
        of_run.append(event)
        if event.kind == "output":
            printed.set()

    host = host_of(wait_for_output, on_event=of_host.append)
    outcome = host.run("print('early')\nwait_for_output()", on_event=listen)
    assert outcome.value is True
    assert of_host == of_run and {event.run_id for event in of_run} == {outcome.run_id}
    assert (of_run[0].kind, of_run[-1].kind, of_run[-1].success) == ("run_began", "run_ended", True)
    assert "".join(event.text for event in of_run if event.stream == "stdout") == "early\n"


def test_an_async_listener_finishes_with_each_event_before_the_next(host_of):
    kinds = []

    async def listen(event):
        await asyncio.sleep(0.2 if event.kind == "run_began" else 0)
        kinds.append(event.kind)

    host_of(add, on_event=listen).run("n = add(1, 2)")
    assert kinds == ["run_began", "call_began", "call_ended", "run_ended"]


def test_a_listener_that_raises_is_a_warning(host_of):
    outcome = host_of(add, on_event=lambda _: 1 / 0).run("add(1, 2)")
    assert outcome.value == 3
    assert any("`on_event` raised" in warning for warning in outcome.warnings)


@pytest.fixture
def tracing():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, exporter.get_finished_spans


def test_a_tools_spans_nest_under_its_own_call_under_the_run_under_the_caller(host_of, tracing):
    provider, finished = tracing
    tracer = provider.get_tracer("test")

    def plain() -> None:
        tracer.start_span("inside plain").end()

    async def awaited() -> None:
        tracer.start_span("inside awaited").end()

    host = host_of(plain, awaited, tracer_provider=provider)
    script = "from threading import Thread\nThread(target=plain).start()\nawaited()"
    with tracer.start_as_current_span("agent"):
        assert asyncio.run(host.arun(script)).ok

    names = {span.context.span_id: span.name for span in finished()}
    assert {span.name: names[span.parent.span_id] for span in finished() if span.parent} == {
        "run_script": "agent",
        "execute_tool plain": "run_script",
        "execute_tool awaited": "run_script",
        "inside plain": "execute_tool plain",
        "inside awaited": "execute_tool awaited",
    }


def test_a_span_says_how_its_call_ended_and_holds_no_argument(host_of, tracing):
    provider, finished = tracing
    host = host_of(add, ask=["add"], approve=lambda _: False, tracer_provider=provider)
    host.run("add(73173173173173, 1)")
    call, run = finished()
    assert call.attributes["protoagent.approval"] == "declined"
    assert [event.name for event in call.events] == ["waits for approval"]
    assert call.attributes["error.type"] == "blocked"
    assert run.status.status_code is trace.StatusCode.ERROR
    assert "73173173173173" not in call.to_json()


def test_the_global_provider_is_used_and_opentelemetry_is_never_imported_unasked(start):
    program = """
        import sys
        from protoagent_host import Host
        host = Host(workspace=".")
        host.call("current_time")
        assert "opentelemetry" not in sys.modules

        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider, export
        provider = TracerProvider()
        provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
        trace.set_tracer_provider(provider)
        host.call("current_time")
    """
    status, stdout, stderr = finish(start("-c", program))
    assert status == 0, stderr
    assert stdout.count('"name": "execute_tool current_time"') == 1
