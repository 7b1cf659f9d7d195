"""Bytes as arguments and as results."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal, NamedTuple, Optional, TypedDict, Union

import pytest
from protoagent_host import ToolError, _crossing
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, PlainSerializer, TypeAdapter
from support import failure, printed

EVERY_BYTE = bytes(range(256))
BOXED = {"base64": "/wA="}


def show(data: bytes) -> str:
    return repr(data)


class Attachment(BaseModel):
    model_config = ConfigDict(strict=True)
    content: bytes = Field(alias="body")
    sent: date


@dataclass
class Buffer:
    data: bytearray


class Upload(TypedDict):
    data: Optional[bytes]


class Chunk(NamedTuple):
    name: str
    data: bytes


@pytest.mark.parametrize("data", [EVERY_BYTE, b"", b"test", b"hello", "é".encode()])
def test_bytes_arrive_as_themselves(host_of, data):
    host = host_of(show)
    for spelling in "{!r}", "bytearray({!r})", "memoryview({!r})":
        assert printed(host, f"print(show({spelling.format(data)}))") == repr(data)
    for value in data, bytearray(data), memoryview(data):
        assert host.call("show", {"data": value}) == repr(data)


def test_bytes_at_any_depth(host_of):
    got = []

    def send(
        files: list[Attachment],
        buffer: Buffer,
        upload: Upload,
        chunk: Chunk,
        signature: Annotated[Optional[bytes], Field(alias="sig")] = None,
        **parts: dict[str, set[bytes]],
    ) -> None:
        got.append([files, buffer, type(buffer.data), upload, chunk, signature, parts])

    host = host_of(send)
    script = """
        import datetime
        files = [{"body": data, "sent": datetime.date(2030, 1, 2)} for data in (b"\\xff", b"test")]
        send(files, {"data": b"\\xfe"}, {"data": b"\\xfd"}, ("test", b"test"), sig=b"\\xfc",
             more={"a": {b"\\xfb"}})
    """
    printed(host, script)
    files = [Attachment(body=data, sent=date(2030, 1, 2)) for data in (b"\xff", b"test")]
    buffer, upload, chunk = Buffer(bytearray(b"\xfe")), {"data": b"\xfd"}, Chunk("test", b"test")
    more = {"a": {b"\xfb"}}
    arguments = {"files": files, "buffer": buffer, "upload": upload, "chunk": chunk}
    host.call("send", {**arguments, "sig": b"\xfc", "more": more})
    assert got == [[files, buffer, bytearray, upload, chunk, b"\xfc", {"more": more}]] * 2


def test_text_is_its_utf8_even_if_it_looks_like_base64(host_of):
    def grow(data: bytearray) -> str:
        return repr(data)

    host = host_of(show, grow)
    texts = ["hello", "test", "/wA=", "é", "", "a,b\n1,2\n"]
    for text in texts:
        assert host.call("show", {"data": text}) == repr(text.encode())
    shown = host.run(f"[[show(text), grow(text)] for text in {texts}]").value
    assert shown == [[repr(text.encode()), repr(bytearray(text.encode()))] for text in texts]


def test_a_type_check_lets_bytes_through(host_of):
    host = host_of(show, typecheck=True)
    assert printed(host, "print(show(b'\\xff'), show('a'))") == r"b'\xff' b'a'"
    assert not host.run("show(1.5)").calls


def test_a_limit_counts_bytes(host_of):
    def key(data: Annotated[bytes, Field(min_length=4, max_length=4)]) -> int:
        return len(data)

    host = host_of(key)
    assert printed(host, "print(key(bytes(4)))") == "4"
    for size in 3, 5, 50:
        outcome = host.run(f"key(bytes({size}))")
        assert "ToolArgumentError: key: `data`" in outcome.stderr
        assert outcome.for_model().endswith("No tool call ran.")


def test_a_box_that_holds_no_base64_is_refused_before_the_tool(host_of):
    outcome = host_of(show).run("show({'base64': 'not so'})")
    assert "show: `data.base64`: this isn't standard base64" in outcome.stderr
    assert outcome.for_model().endswith("No tool call ran.")


def test_a_union_keeps_text_and_bytes_apart(host_of):
    class Words(BaseModel):
        kind: Literal["words"]
        data: str

    class Blob(BaseModel):
        kind: Literal["blob"]
        data: bytes

    def either(data: Union[str, bytes]) -> str:
        return repr(data)

    def tagged(parts: list[Union[Words, Blob]]) -> str:
        return repr([part.data for part in parts])

    host = host_of(either, tagged)
    assert printed(host, "print(either('test'), either(b'test'))") == "'test' b'test'"
    parts = "[{'kind': 'words', 'data': 'test'}, {'kind': 'blob', 'data': b'test'}]"
    assert printed(host, f"print(tagged({parts}))") == "['test', b'test']"


def test_bytes_in_one_argument_do_not_change_how_another_is_read(host_of):
    def stamp(data: bytes, when: Union[date, str]) -> str:
        return repr(when)

    script = "print(stamp(b'\\xff', '2030-01-02') == stamp('a', '2030-01-02'))"
    assert printed(host_of(stamp), script) == "True"


def test_a_type_that_decodes_base64_itself_is_decoded_once(host_of):
    def unwrap(data: Base64Bytes, raw: bytes) -> str:
        return repr([data, raw])

    assert printed(host_of(unwrap), "print(unwrap(b'test', b'test'))") == "[b'test', b'test']"


def test_a_type_that_encodes_its_bytes_itself_still_does(host_of):
    def wrap() -> Base64Bytes:
        return b"\xff\0"

    assert base64.b64decode(host_of(wrap).call("wrap")) == b"\xff\0"


def test_a_result_is_text_if_it_is_utf8_and_boxed_if_not(host_of):
    def load(name: str) -> bytes:
        return {"text": "é\n".encode(), "word": b"test", "binary": EVERY_BYTE}[name]

    host = host_of(load, show)
    assert host.call("load", {"name": "text"}) == "é\n"
    assert base64.b64decode(host.call("load", {"name": "binary"})["base64"]) == EVERY_BYTE
    assert printed(host, "print(show(load('binary')))") == repr(EVERY_BYTE)
    assert printed(host, "print(show(load('word')))") == "b'test'"
    assert "def load(name: str) -> Text | Binary:" in host.stub()


def test_bytes_within_a_result_change_nothing_around_them(host_of):
    class File(BaseModel):
        content: bytes = Field(serialization_alias="body")
        day: Annotated[date, PlainSerializer(lambda day: day.year, when_used="json")]

    class OwnedFile(File):
        password: str

    files = [
        OwnedFile(content=data, day=date(2030, 1, 2), password="x") for data in (b"\xff\0", b"a")
    ]

    def listed() -> dict[int, list[File]]:
        return {1: files}

    def streamed() -> Iterable[File]:
        yield from files

    def buffered() -> Buffer:
        return Buffer(bytearray(b"\xff\0"))

    def untyped():
        return {"pair": (b"a", b"\xff\0", 1), "set": {b"\xff\0"}, "view": memoryview(b"\xff\0")}

    host = host_of(listed, streamed, buffered, untyped)
    expected = [{"body": BOXED, "day": 2030}, {"body": "a", "day": 2030}]
    assert host.call("listed") == {"1": expected}
    assert host.call("streamed") == expected
    assert host.call("buffered") == {"data": BOXED}
    assert host.call("untyped") == {"pair": ["a", BOXED, 1], "set": [BOXED], "view": BOXED}


def test_an_iterator_that_has_been_read_is_not_passed_off_as_empty(host_of):
    def files():
        return {"names": iter(["a", "b"]), "data": b"\xff"}

    with pytest.raises(ToolError, match="holds an iterator"):
        host_of(files).call("files")


def test_bytes_go_nowhere_that_takes_only_text(host_of):
    def shout(text: str) -> str:
        return text.upper()

    host = host_of(shout)
    assert "bytes are sent only where" in failure(host, "shout(b'test')")
    assert host.call("shout", {"text": b"test"}) == "TEST"


def test_a_frameworks_own_schema_and_validator():
    class Arguments(BaseModel):
        files: list[Attachment]
        format: dict = {"type": "string", "format": "binary"}

    validator = TypeAdapter(Arguments)
    original = validator.json_schema()
    schema = _crossing.offer_bytes(original)
    assert original == validator.json_schema() != schema == _crossing.offer_bytes(schema)
    assert schema["properties"]["format"] == original["properties"]["format"]

    plain = {"files": []}
    assert _crossing.decode(plain, schema) is plain
    sent = {"files": [{"body": BOXED, "sent": "2030-01-02"}]}
    arguments = validator.validate_python(_crossing.decode(sent, schema), strict=False)
    assert arguments.files[0].content == b"\xff\0"
    assert sent["files"][0]["body"] == BOXED
