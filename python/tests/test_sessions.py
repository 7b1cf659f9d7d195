"""Sessions, what comes back from a run, and answering a model's calls."""

import asyncio
import gc
import json
import os
import threading
from pathlib import Path

import pytest
from protoagent_host import HostError, OutputFile, Session
from support import TIMEOUT, eventually, finish, is_running, printed

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg=="
WHERE = "import os\n[os.getpid(), os.getcwd()]"


def double(n: int) -> int:
    return 2 * n


def test_a_session_keeps_its_variables_until_it_is_closed(host_of):
    with host_of(double).session() as session:
        assert isinstance(session, Session)
        process, folder = session.run(WHERE).value
        assert session.run("x = double(21)").ok
        assert session.run("x", fence=[]).value == 42
    assert not is_running(process) and not os.path.exists(folder)
    with pytest.raises(HostError, match="it was closed"):
        session.run("x")


def test_a_session_that_is_collected_ends(host_of):
    session = host_of().session()
    process, folder = session.run(WHERE).value
    del session
    gc.collect()
    assert eventually(lambda: not is_running(process) and not os.path.exists(folder))


def test_closing_the_host_first_is_no_error(host_of):
    host = host_of()
    with host.session() as session:
        process, _ = session.run(WHERE).value
        host.close()
        assert not is_running(process)


def test_cancelling_arun_keeps_the_variables(host_of):
    async def main():
        reached = asyncio.Event()

        async def hang() -> None:
            reached.set()
            await asyncio.Event().wait()

        async with host_of(hang).session() as session:
            running = asyncio.ensure_future(session.arun("x = 1\nhang()"))
            await asyncio.wait_for(reached.wait(), TIMEOUT)
            running.cancel()
            with pytest.raises(asyncio.CancelledError):
                await running
            return await session.arun("x")

    outcome = asyncio.run(main())
    assert (outcome.value, outcome.state_lost) == (1, False)


def test_another_thread_can_close_a_session_in_mid_run(host_of):
    def close() -> None:
        threading.Thread(target=session.close).start()

    session = host_of(close).session()
    assert session.run("close()\nwhile True: pass").cancelled


def test_a_forked_child_leaves_its_parents_session_alone(start):
    program = """
        import gc, os, sys
        from protoagent_host import Host
        host = Host()
        session = host.session()
        session.run("x = 1")
        if os.fork() == 0:
            session.close()
            del session, host
            gc.collect()
            sys.exit()
        os.wait()
        print(session.run("x").value)
    """
    assert finish(start("-W", "ignore", "-c", program)) == (0, "1\n", "")


def test_files_go_in_and_come_out(host_of, tmp_path):
    host = host_of(output_dir=tmp_path / "out")
    source = tmp_path / "in.csv"
    source.write_text("a")
    for files in source, str(source), [source]:
        assert printed(host, "open('in.csv').read()", files=files) == "a"

    files = {"p": source, "t": "é", "d/b": b"\xff"}
    script = (
        "_ = open('all.bin', 'wb').write(b''.join(open(n, 'rb').read() for n in ['p', 't', 'd/b']))"
    )
    outcome = host.run(script, files=files)
    path = tmp_path / "out" / outcome.run_id / "all.bin"
    assert outcome.files == [OutputFile("all.bin", 4, "application/octet-stream", path)]
    assert Path(path).read_bytes() == b"a\xc3\xa9\xff"


def test_one_run_can_have_its_own_limits(host_of):
    host = host_of(double)
    assert host.run("while True: pass", timeout=0.1).timed_out
    assert "budget of 1 calls" in host.run("double(double(1))", max_calls=1).stderr
    assert host.run("'x' * 20", output_truncate=10, timeout=None).truncated


@pytest.mark.parametrize(
    ("options", "kind", "phrase"),
    [
        ({"timeout": -1}, HostError, "timeout"),
        ({"timeout": float("inf")}, HostError, "`timeout`"),
        ({"max_calls": "many"}, HostError, "max_calls"),
        ({"files": {"a": 1}}, HostError, "the file 'a' must be"),
        ({"files": ["/no/such"]}, HostError, "/no/such"),
        ({"allow": ["x"]}, TypeError, "unexpected keyword argument 'allow'"),
    ],
)
def test_a_wrong_option_is_named(host_of, options, kind, phrase):
    with pytest.raises(kind, match=phrase):
        host_of().run("pass", **options)


def test_a_model_is_offered_and_answered_as_by_serve(host_of):
    host = host_of(double)
    names = [tool["function"]["name"] for tool in host.model_tools("openai")]
    assert names == ["execute_code", "search_tools", "describe_tools"]
    assert "double(n: int)" in host.handle("search_tools", {"query": "double"}).text
    assert host.handle("execute_code", '{"code": ').is_error

    first = host.handle("execute_code", json.dumps({"code": "x = double(2)", "session": "new"}))
    session = first.text.rpartition("Session: ")[2]
    arguments = {"code": f"display({PNG!r})\nx", "session": session}
    reply = asyncio.run(host.ahandle("execute_code", arguments))
    assert reply.outcome.value == 4 and not reply.is_error
    assert reply.blocks == reply.to_mcp()["content"][1:] and reply.blocks[0]["data"] == PNG
    assert reply.to_anthropic()[1]["source"]["data"] == PNG
    assert reply.to_openai()[1]["image_url"]["url"].endswith(PNG)
    assert host.handle("execute_code", arguments, session_id="another").is_error


@pytest.mark.parametrize(("ending", "status"), [("print('see')", "success"), ("1 / 0", "error")])
def test_the_langchain_tool_returns_images_as_images(host_of, ending, status):
    tool = host_of().execute_code_tool()
    arguments = {"code": f"display({PNG!r})\n{ending}"}
    message = tool.invoke({"type": "tool_call", "name": tool.name, "id": "1", "args": arguments})
    text, image = message.content_blocks
    assert (message.status, text["type"]) == (status, "text") and "display(x)" in tool.description
    assert image == {"type": "image", "base64": PNG, "mime_type": "image/png"}
