"""DataFrames and numpy's values, as arguments and as results."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Optional

import numpy as np
import pandas as pd
import pytest
from protoagent_host import HostError, ToolError
from pydantic import BaseModel, ConfigDict
from support import printed

SALES = """pd.DataFrame({
    "town": ["Oslo", None],
    "price": [1.5, float("nan")],
    "id": pd.array([2**60 + 1, None]),
    "sold": pd.to_datetime(["2030-01-02 03:04:05.000000006", None]),
    "paid": pd.to_datetime(["2030-01-02 03:04:05+01:00", "2030-01-03 00:00:00+01:00"]),
    "is_new": [True, False],
})"""


@pytest.fixture
def result_of(host_of):
    def deliver(value):
        def give():
            return value

        return host_of(give).call("give")

    return deliver


def test_a_dataframe_arrives_as_one(host_of):
    got = []

    def keep(table: pd.DataFrame) -> None:
        got.append(table)

    host = host_of(keep)
    sales = eval(SALES)
    printed(host, f"import pandas as pd\nkeep({SALES})")
    host.call("keep", {"table": sales})
    assert len(got) == 2
    for table in got:
        pd.testing.assert_frame_equal(table, sales)
    assert "x-python-type" not in str(host.definition("keep", "mcp"))


def test_rows_make_a_dataframe_at_any_depth(host_of):
    @dataclass
    class Sheet:
        table: pd.DataFrame

    class Report(BaseModel):
        model_config = ConfigDict(arbitrary_types_allowed=True)
        table: pd.DataFrame

    def shapes(
        sheet: Sheet, report: Report, more: list[pd.DataFrame], last: Optional[pd.DataFrame] = None
    ) -> list:
        return [table.shape for table in (sheet.table, report.table, *more)] + [last]

    script = """
        rows = [{"a": 1}, {"b": 2, "c": 3}]
        print(shapes({"table": rows}, {"table": rows[:1]}, [[], [{}]]))
    """
    assert printed(host_of(shapes), script) == "[[2, 3], [1, 1], [0, 0], [1, 0], None]"


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["2030-01-02T00:00:00", None], "M"),
        (["2030-01-02T00:00:00+01:00", "2030-07-02T00:00:00+02:00"], "M"),
        (["2030-01-02T00:00:00+01:00", "2030-07-02T00:00:00"], "O"),
        (["2030-01-02T00:00:00", "soon"], "O"),
        (["2030-13-02T00:00:00"], "O"),
        (["2030-01-02"], "O"),
        (["007"], "O"),
    ],
)
def test_only_a_column_of_moments_is_read_as_dates(host_of, values, kind):
    def kind_of(table: pd.DataFrame) -> str:
        return table["a"].dtype.kind

    assert host_of(kind_of).call("kind_of", {"table": [{"a": each} for each in values]}) == kind


def test_other_array_types_are_refused_as_parameters(host_of):
    def mean(values: np.ndarray): ...

    with pytest.raises(HostError, match="parameter `values`: `numpy.ndarray` can't cross"):
        host_of(mean)


def test_a_dataframe_result_is_its_rows(host_of, caplog):
    @dataclass
    class Report:
        sales: pd.DataFrame
        count: int

    def sales() -> pd.DataFrame:
        return eval(SALES)

    def report() -> Report:
        return Report(sales(), np.int64(2))

    host = host_of(sales, report)
    rows = host.call("sales")
    assert [list(row.values()) for row in rows] == [
        [
            "Oslo",
            1.5,
            2**60 + 1,
            "2030-01-02T03:04:05.000000006",
            "2030-01-02T03:04:05+01:00",
            True,
        ],
        [None, None, None, None, "2030-01-03T00:00:00+01:00", False],
    ]
    assert host.call("report") == {"sales": rows, "count": 2}
    assert "def sales() -> list[dict[str, Any]]:" in host.stub()
    assert "untyped" not in caplog.text


def test_an_index_with_labels_joins_the_columns(result_of):
    table = pd.DataFrame({"town": ["a", "a", "b"], "year": [1, 2, 2], "n": [1, 2, 3]})
    rows = table.to_dict("records")
    assert result_of(table[table.n > 1]) == rows[1:]
    assert result_of(table.set_index(["town", "year"])) == rows
    assert result_of(table.set_index("town", drop=False)) == rows
    assert result_of(table.groupby("town").n.sum()) == {"a": 3, "b": 3}
    by_day = pd.DataFrame({"n": [1]}, index=pd.to_datetime(["2030-01-02"]))
    assert result_of(by_day) == [{"index": "2030-01-02T00:00:00", "n": 1}]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([np.int64(3), np.bool_(True), np.float32(0.1)], [3, True, 0.1]),
        (np.array([[1.5, np.nan]]), [[1.5, None]]),
        (np.array([0.1], dtype="float32"), [0.1]),
        (np.ma.array([1, 2], mask=[False, True]), [1, None]),
        (np.array(["2030-01-02", "NaT"], dtype="datetime64[ns]"), ["2030-01-02T00:00:00", None]),
        (np.array([(1, b"\xff")], dtype="i4,S1"), [{"f0": 1, "f1": {"base64": "/w=="}}]),
        (np.timedelta64(90, "m"), "PT1H30M"),
        (np.array(7), 7),
        ([pd.NA, pd.NaT, {"last": pd.NaT}], [None, None, {"last": None}]),
        (pd.Series([1, 2]), [1, 2]),
        (pd.Series(["a"], dtype="category"), ["a"]),
        (pd.to_timedelta(["90min", "1ns"]), ["PT1H30M", "PT0.000000001S"]),
        (
            pd.DataFrame({0: [Decimal("1.10")], 1: [date(2030, 1, 2)]}),
            [{"0": "1.10", "1": "2030-01-02"}],
        ),
        (pd.DataFrame({"a": []}), []),
    ],
    ids=lambda value: type(value).__name__,
)
def test_numpy_and_pandas_values_in_a_result(result_of, value, expected):
    assert result_of(value) == expected


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "the same name"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "the same name"),
        (pd.Series([1, 2], index=["a", "a"]), "the same name"),
        (pd.DataFrame({("a", "b"): [1]}), "several levels"),
        (pd.DataFrame({"a": [1]}, index=pd.Index([2], name="a")), "already exists"),
        (pd.DataFrame({"a": [np.inf]}), "inf is not JSON"),
        (np.array([1j]), "doesn't fit a JSON number"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_would_be_lost_fails_the_call(result_of, value, cause):
    with pytest.raises(ToolError, match=f"it ran, but its result isn't JSON data: .*{cause}"):
        result_of(value)


def test_polars(host_of):
    import polars as pl

    got = []

    def echo(table: pl.DataFrame) -> pl.DataFrame:
        got.append(table)
        return table

    host = host_of(echo)
    rows = [{"n": 1, "at": "2030-01-02T03:04:00"}, {"n": 2.5, "at": None}]
    assert printed(host, f"print(echo({rows}) == {rows})") == "True"
    assert got[0].equals(pl.DataFrame({"n": [1.0, 2.5], "at": [datetime(2030, 1, 2, 3, 4), None]}))
    assert host.call("echo", {"table": pl.DataFrame({"n": [float("nan")]})}) == [{"n": None}]

    outcome = host.run("echo([{'n': 1}, {'n': 'a'}])")
    assert "ToolArgumentError: echo: `table`: these rows don't make a table" in outcome.stderr
    assert outcome.for_model().endswith("No tool call ran.")
