"""examples/sales: a large CSV, three runs of one session, a chart and a table."""

from __future__ import annotations

import base64
import csv
import runpy
import struct
import subprocess
import sys
import zlib
from collections import Counter
from pathlib import Path

import pytest
from protoagent_host import Outcome
from support import ROOT, TOOLS

EXAMPLE = ROOT / "examples/sales"
DATA_PYTHON = str(TOOLS / "data/bin/python")
REGIONS = ["east", "north", "south", "west"]
MONTHS = range(1, 13)


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("sales")


@pytest.fixture(scope="module")
def outcomes(folder: Path) -> list[Outcome]:
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLE)
        example = runpy.run_path(str(EXAMPLE / "main.py"))
    return list(example["analyse"](folder, DATA_PYTHON))


@pytest.fixture(scope="module")
def orders(folder: Path, outcomes: list[Outcome]) -> Path:
    """The CSV, which is there once the example has run."""
    return folder / "orders.csv"


@pytest.fixture(scope="module")
def cents(orders: Path) -> Counter[tuple[int, str]]:
    """The revenue by month and region, in whole numbers and without pandas."""
    totals: Counter[tuple[int, str]] = Counter()
    with orders.open(newline="") as file:
        for row in csv.DictReader(file):
            month = int(row["day"].split("-")[1])
            totals[month, row["region"]] += int(row["quantity"] or 0) * int(row["price_cents"])
    return totals


def kept(outcome: Outcome, name: str) -> Path:
    [path] = [file.path for file in outcome.files if file.name == name]
    assert path is not None
    return path


def decode_png(data: bytes) -> tuple[int, int, bytes]:
    """The width, the height and the filtered rows of an RGBA image whose checksums all hold."""
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    chunks: dict[bytes, bytes] = {}
    rest = data[8:]
    while rest:
        size, kind = struct.unpack_from(">I4s", rest)
        content, checksum = struct.unpack_from(f">{size}sI", rest, 8)
        assert zlib.crc32(kind + content) == checksum
        chunks[kind] = chunks.get(kind, b"") + content
        rest = rest[12 + size :]
    assert list(chunks)[-1] == b"IEND"
    width, height = struct.unpack_from(">II", chunks[b"IHDR"])
    rows = zlib.decompress(chunks[b"IDAT"])
    assert len(rows) == height * (1 + 4 * width)
    return width, height, rows


def test_the_tool_is_called_once_for_20_mb(orders: Path, outcomes: list[Outcome]) -> None:
    size = orders.stat().st_size
    assert 20_000_000 <= size < 21_000_000
    calls = [[call.tool for call in outcome.calls] for outcome in outcomes]
    assert calls == [["export_orders"], [], []]
    assert outcomes[0].result_bytes >= size


def test_the_model_reads_little_and_no_warning(outcomes: list[Outcome]) -> None:
    assert sum(len(outcome.for_model()) for outcome in outcomes) < 2000
    assert [outcome.stderr for outcome in outcomes] == ["", "", ""]


def test_every_order_is_loaded(orders: Path, outcomes: list[Outcome]) -> None:
    text = orders.read_text()
    assert ",," in text
    expected = {"orders": text.count("\n") - 1, "without_quantity": text.count(",,")}
    assert outcomes[0].value == expected


def test_the_figures(cents: Counter[tuple[int, str]], outcomes: list[Outcome]) -> None:
    revenue, best_month = {}, {}
    for region in REGIONS:
        by_month = [cents[month, region] for month in MONTHS]
        revenue[region] = sum(by_month) / 100
        best_month[region] = 1 + by_month.index(max(by_month))
    assert outcomes[1].value == {"revenue": revenue, "best_month": best_month}


def test_only_the_last_run_returns_files(folder: Path, outcomes: list[Outcome]) -> None:
    files = [[(file.name, file.mime_type) for file in outcome.files] for outcome in outcomes]
    assert files == [[], [], [("revenue.csv", "text/csv"), ("revenue.png", "image/png")]]
    for file in outcomes[2].files:
        assert file.path == folder / outcomes[2].run_id / file.name
        assert file.path.stat().st_size == file.size


def test_the_kept_table(cents: Counter[tuple[int, str]], outcomes: list[Outcome]) -> None:
    expected = [["month", *REGIONS]]
    for month in MONTHS:
        amounts = [divmod(cents[month, region], 100) for region in REGIONS]
        expected.append([str(month), *(f"{whole}.{part:02}" for whole, part in amounts)])
    table = kept(outcomes[2], "revenue.csv").read_text()
    assert list(csv.reader(table.splitlines())) == expected


def test_the_chart_is_shown_and_kept(outcomes: list[Outcome]) -> None:
    [block] = outcomes[2].blocks
    assert (block["type"], block["mimeType"]) == ("image", "image/png")
    for data in base64.b64decode(block["data"]), kept(outcomes[2], "revenue.png").read_bytes():
        width, height, rows = decode_png(data)
        assert width >= 400 and height >= 300
        # A blank image has only a few different bytes.
        assert len(set(rows)) > 100


def test_as_a_command_it_gives_the_same(
    tmp_path: Path, orders: Path, outcomes: list[Outcome]
) -> None:
    folder = tmp_path / "new"
    command = [sys.executable, "-B", str(EXAMPLE / "main.py"), str(folder), DATA_PYTHON]
    printed = subprocess.check_output(command, text=True)
    assert (folder / "orders.csv").read_bytes() == orders.read_bytes()
    [table] = folder.glob("*/revenue.csv")
    assert printed.splitlines() == [
        f"Loaded: {outcomes[0].value}",
        f"Found: {outcomes[1].value}",
        "For the model to see: image/png",
        f"Kept: {table}",
        f"Kept: {table.with_suffix('.png')}",
    ]
