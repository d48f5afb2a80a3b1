"""The names and the times that pandas and polars objects carry. Neither library is loaded for that."""

from typing import Any

_TIME_INDEXES = "DatetimeIndex", "PeriodIndex", "TimedeltaIndex"


def has_time_index(values: Any) -> bool:
    return type(getattr(values, "index", None)).__name__ in _TIME_INDEXES


def time_columns(values: Any) -> list[Any]:
    if not hasattr(values, "columns"):
        return []
    if hasattr(values, "iloc"):
        return [name for name, dtype in zip(values.columns, values.dtypes, strict=True) if dtype.kind in "mM"]
    if hasattr(values, "get_column"):
        return [name for name, dtype in values.schema.items() if dtype.is_temporal()]
    return []


def without_time(values: Any) -> Any:
    """A table without its columns of times."""
    if (names := time_columns(values)) and len(names) < len(values.columns):
        return values.drop(columns=names) if hasattr(values, "iloc") else values.drop(names)
    return values


def stamps_of(values: Any) -> Any:
    """The time of each row as a pandas index, or None."""
    if has_time_index(values):
        return values.index.to_timestamp() if hasattr(values.index, "to_timestamp") else values.index
    if not (names := time_columns(values)):
        return None
    import pandas as pd

    return pd.Index(as_pandas(values[names[0]]))


def as_pandas(column: Any) -> Any:
    """A pandas or polars column as a pandas one. polars' own conversion would need pyarrow."""
    import pandas as pd

    if hasattr(column, "iloc"):
        return column
    if str(column.dtype) == "Time":
        return pd.Series(column.to_physical().to_numpy().astype("m8[ns]"))
    cells = pd.Series(column.to_numpy())
    zone = getattr(column.dtype, "time_zone", None)
    return cells.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else cells
