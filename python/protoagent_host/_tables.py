"""DataFrames and numpy's values, to and from JSON data, by the rules that the stub follows.

The stub and the wheel can't import each other: see `_plain_object` in its `arguments.py`.
"""

from __future__ import annotations

import datetime
import math
import re
import sys
from typing import Any

from ._loaded import is_instance, loaded

LIBRARIES = ("pandas", "polars")
# A date with a time of day, as the stub writes one.
MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{6}|\.\d{9})?([-+]\d\d:\d\d)?")


def library_of(kind: object) -> str | None:
    """The library whose `DataFrame` this class is."""
    for library in LIBRARIES:
        if kind is not None and kind is loaded(library, "DataFrame"):
            return library
    return None


def is_array_class(kind: object) -> bool:
    """Whether `to_plain` takes this class's instances."""
    classes = [loaded("numpy", "ndarray"), loaded("numpy", "generic"), loaded("pandas", "Index")]
    classes += [loaded(library, name) for library in LIBRARIES for name in ("DataFrame", "Series")]
    classes += [loaded("pandas", name) for name in ("Timestamp", "Timedelta", "Period", "Interval")]
    classes.append(loaded("pandas.api.extensions", "ExtensionArray"))
    return isinstance(kind, type) and issubclass(kind, tuple(filter(None, classes)))


def is_missing(value: object) -> bool:
    if value is None:
        return False
    marks = loaded("pandas", "NA"), loaded("pandas", "NaT"), loaded("numpy.ma", "masked")
    return any(value is mark for mark in marks)


def to_plain(value: Any) -> Any:
    """Such a value as lists, dicts and the standard library's scalars."""
    if is_instance(value, "numpy", "generic") and not value.dtype.names:
        return _numpy_scalar(value)  # On its own, NaN is no more JSON than a float's is.
    return _cell(value)


def from_rows(library: str, rows: list[dict[str, Any]]) -> Any:
    """A DataFrame with a column for each key."""
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row.get(name) for row in rows] for name in names}
    module = sys.modules[library]
    if library == "polars":
        return module.DataFrame({name: _polars_column(each) for name, each in columns.items()})
    columns = {name: _pandas_column(module, each) for name, each in columns.items()}
    return module.DataFrame(columns, index=range(len(rows)))


def _cell(value: Any) -> Any:
    """A value in a table or an array, where NaN stands for a missing one."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        if math.isinf(value):
            raise ValueError(f"{value} is not JSON")
        return None if math.isnan(value) else float(value)
    if isinstance(value, (list, tuple)):
        return [_cell(item) for item in value]
    if isinstance(value, dict):
        return _fields(list(value), list(value.values()))
    if is_missing(value):
        return None
    if not is_array_class(type(value)):
        return value
    if is_instance(value, "polars", "DataFrame"):
        return _cell(value.to_dicts())
    if is_instance(value, "polars", "Series"):
        return _cell(value.to_list())
    if is_instance(value, "numpy", "ndarray") or is_instance(value, "numpy", "generic"):
        return _numpy(value)
    return _pandas(value)


def _fields(keys: list[Any], values: list[Any]) -> dict[str, Any]:
    return dict(zip(_names(keys), map(_cell, values)))


def _names(keys: list[Any]) -> list[str]:
    from pydantic_core import to_json, to_jsonable_python

    names = []
    for key in keys:
        plain = to_jsonable_python(_cell(key))
        if isinstance(plain, (list, dict)):
            raise TypeError(f"the label {key!r} has several levels, and a key in JSON has one")
        names.append(plain if isinstance(plain, str) else to_json(plain).decode())
    if len(set(names)) < len(names):
        raise ValueError("two of its columns or labels have the same name")
    return names


def _numpy(value: Any) -> Any:
    if value.ndim == 0 and is_instance(value, "numpy", "ndarray"):
        return _cell(value[()])
    if value.ndim == 0 and value.dtype.names:
        return {name: _cell(value[name]) for name in value.dtype.names}
    if value.ndim == 0:
        return _cell(_numpy_scalar(value))
    if is_instance(value, "numpy", "matrix"):
        value = value.A  # A matrix's rows are matrices, without end.
    # `tolist` is quick, but spoils times, records and floats of other widths.
    is_simple = value.dtype.kind in "biuOU" or value.dtype == float
    return _cell(value.tolist() if is_simple else list(value))


def _numpy_scalar(value: Any) -> Any:
    kind = value.dtype.kind
    if kind in "mM":
        return _numpy_time(value)
    if kind == "f" and value.itemsize < 8:
        return float(str(value))  # 0.1, not 0.10000000149011612.
    if kind == "f" and (float(value) == value or math.isnan(value)):
        return float(value)
    if kind in "fc":
        raise ValueError(f"this {type(value).__name__} doesn't fit a JSON number")
    return value.item()


def _numpy_time(value: Any) -> Any:
    plain = value.item()
    if not isinstance(plain, int):  # It is None for NaT, and an int past `datetime`'s reach.
        return plain
    unit, _ = sys.modules["numpy"].datetime_data(value.dtype)
    if value.dtype.kind == "M":
        rounded = value.astype("datetime64[us]")
        is_exact = rounded == value and not isinstance(rounded.item(), int)
        return rounded.item() if is_exact else str(value)
    if unit != "ns":
        raise ValueError(f"a timedelta64 in the unit {unit!r} has no length in nanoseconds")
    return _duration(int(value.astype("timedelta64[ns]").astype("int64")))


def _duration(nanoseconds: int) -> datetime.timedelta | str:
    if nanoseconds % 1000 == 0:
        return datetime.timedelta(microseconds=nanoseconds // 1000)
    seconds, rest = divmod(abs(nanoseconds), 10**9)
    return f"{'-' if nanoseconds < 0 else ''}PT{seconds}.{rest:09}S"


def _pandas(value: Any) -> Any:
    if is_instance(value, "pandas", "DataFrame"):
        return _rows(value)
    if is_instance(value, "pandas", "Timestamp"):
        return value.isoformat()
    if is_instance(value, "pandas", "Timedelta"):
        return _duration(value.value) if value.nanoseconds else value.to_pytimedelta()
    if is_instance(value, "pandas", "Period") or is_instance(value, "pandas", "Interval"):
        return str(value)
    if is_instance(value, "pandas", "Series") and _has_labels(value.index):
        return _fields(_column_values(value.index), _column_values(value))
    return _cell(_column_values(value))


def _has_labels(index: Any) -> bool:
    """Whether a pandas index is data, and not only the numbers of rows."""
    return len(index) > 0 and (index.name is not None or index.dtype.kind not in "iu")


def _column_values(column: Any) -> list[Any]:
    """`tolist` is quick, but would turn a float32's 0.1 into 0.10000000149011612."""
    is_narrow_float = column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) < 8
    return list(getattr(column, "array", column) if is_narrow_float else column.tolist())


def _rows(table: Any) -> list[dict[str, Any]]:
    """An index that is data joins the columns, unless one of them repeats it."""
    if _has_labels(table.index) and not _repeats_columns(table):
        table = table.reset_index()
    names = _names(table.columns.tolist())
    if not names:
        return [{} for _ in range(len(table))]
    columns = [_cell(_column_values(column)) for _, column in table.items()]
    return [dict(zip(names, row)) for row in zip(*columns)]


def _repeats_columns(table: Any) -> bool:
    index = table.index
    return all(
        name in table.columns
        and _cell(index.get_level_values(level)) == _cell(_column_values(table[name]))
        for level, name in enumerate(index.names)
    )


def _offsets(values: list[Any]) -> set[str | None]:
    """The UTC offsets of a column of moments that all have one, or all have none. Else nothing."""
    offsets = set()
    for value in values:
        if value is not None:
            found = MOMENT.fullmatch(value) if isinstance(value, str) else None
            if found is None:
                return set()
            offsets.add(found[1])
    return set() if None in offsets and len(offsets) > 1 else offsets


def _pandas_column(pandas: Any, values: list[Any]) -> Any:
    if offsets := _offsets(values):
        try:
            moments = [pandas.Timestamp(value) for value in values]
            return pandas.to_datetime(moments, utc=len(offsets) > 1)
        except ValueError:  # Such as a 13th month: it is text after all.
            return values
    kinds = set(map(type, values))
    if kinds == {int, type(None)}:
        return pandas.array(values)  # As floats, large ones would be rounded.
    return values


def _polars_column(values: list[Any]) -> list[Any]:
    if _offsets(values) and not any(re.search(r"\.\d{9}", value or "") for value in values):
        try:
            return [value and datetime.datetime.fromisoformat(value) for value in values]
        except ValueError:
            return values
    if set(map(type, values)) - {type(None)} == {int, float}:
        return [value if value is None else float(value) for value in values]
    return values
