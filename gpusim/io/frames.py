"""Tables that already have typed columns: Parquet files, and pandas and polars objects."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..frames import as_pandas, has_time_index, stamps_of
from ..kernels.caching import cached_property
from .libraries import extra, reading, require_room
from .options import Options
from .roles import ID_NAME
from .table import Table

_BYTES_PER_CELL = 32


def frame_table(frame: Any) -> Table:
    if not hasattr(frame, "columns"):
        frame = frame.to_frame()
    if hasattr(frame, "iloc"):
        frame = frame.set_axis(stamps_of(frame)) if has_time_index(frame) else frame
        frame = frame.reset_index(drop=not (has_time_index(frame) or any(frame.index.names)), allow_duplicates=True)
        return Table("the table", list(map(str, frame.columns)), frame.set_axis(range(frame.shape[1]), axis=1))
    return Table("the table", frame.columns, pd.DataFrame(dict(enumerate(map(as_pandas, frame.get_columns())))))


class ParquetTable(Table):
    """Columns are read when they are needed."""

    def __init__(self, path: Path, options: Options) -> None:
        self._arrow, parquet = (extra(name, "parquet", "Parquet") for name in ("pyarrow", "pyarrow.parquet"))
        with reading(path, "Parquet"):
            metadata = parquet.read_metadata(path)
            self._schema = metadata.schema.to_arrow_schema()
            texts = [field.name for field in self._schema if "string" in str(field.type) and not field.type.num_fields]
            self._file = parquet.ParquetFile(path, metadata=metadata, read_dictionary=texts)
        self.source, self._path, self.names = path, path, self._schema.names
        self._loaded: dict[int, pd.Series[Any]] = {}
        self._timed = any(map(self._arrow.types.is_temporal, self._schema.types))
        # Those that are sure to be needed are read together, as pyarrow then uses a thread for each.
        numeric = [field.name for field in self._schema if self._is_number(field.type)]
        needed = {*(options.columns or numeric * (len(numeric) == 1)), options.id, options.time}
        self._keep(
            [
                place
                for place, field in enumerate(self._schema)
                if field.name in needed or self._arrow.types.is_timestamp(field.type) or ID_NAME.fullmatch(field.name)
            ]
        )

    def __len__(self) -> int:
        return int(self._file.metadata.num_rows)

    @cached_property
    def kinds(self) -> list[str]:
        return [self._kind_of_type(place, kind) for place, kind in enumerate(self._schema.types)]

    def _kind_of_type(self, place: int, kind: Any) -> str:
        types = self._arrow.types
        if self._is_number(kind):
            return "number"
        if types.is_temporal(kind):
            return "stamp"
        if types.is_boolean(kind) or types.is_nested(kind):
            return "list" if hasattr(kind, "value_type") and self._is_number(kind.value_type) else "other"
        return "text" if self._timed else self._kind(place, self.cells(place).dtype)

    def _is_number(self, kind: Any) -> bool:
        types = self._arrow.types
        return bool(types.is_floating(kind) or types.is_integer(kind) or types.is_decimal(kind))

    def _keep(self, places: list[int]) -> None:
        if places:
            self._loaded |= zip(places, (cells for _, cells in self.load(places).items()), strict=True)

    def is_empty(self, place: int) -> bool:
        return False  # not worth reading every column for

    def load(self, places: Sequence[int]) -> pd.DataFrame:
        metadata, names = self._file.metadata, [self.names[place] for place in places]
        count = len(self) * len(places)
        if any(self._schema.types[place].num_fields for place in places):
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            count = sum(group.column(n).num_values for group in groups for n in range(group.num_columns))
        require_room(self._path, _BYTES_PER_CELL * count)
        with reading(self._path, "Parquet"):
            columns = self._file.read(list(dict.fromkeys(names))).select(names)
            columns = columns.rename_columns(list(map(str, range(len(places)))))
            return columns.to_pandas(ignore_metadata=True, date_as_object=False, split_blocks=len(places) <= 8)

    def cells(self, place: int) -> "pd.Series[Any]":
        if place not in self._loaded:
            self._keep([place])
        return self._loaded[place]
