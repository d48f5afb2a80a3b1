"""The result of `find`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..series.clock import Clock
from ..series.timed import times_in

if TYPE_CHECKING:
    import pandas as pd


class Found(tuple[Any, ...]):
    """(distances, starts), and for several recordings their numbers."""

    _rows: list[Any]  # the same, with a row for each query
    _clocks: list[Clock | None]

    @classmethod
    def of(cls, rows: list[Any], many_queries: bool, clocks: list[Clock | None]) -> "Found":
        found = cls(rows if many_queries else (result[0] for result in rows))
        found._rows, found._clocks = rows, clocks
        return found

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each match: query, start, distance, recording if there are several, and time if they have times."""
        import pandas as pd

        return pd.DataFrame(self.columns())

    def columns(self) -> dict[str, Any]:
        distances, starts, *numbers = (np.concatenate(result) for result in self._rows)
        queries, real = np.repeat(np.arange(len(self._rows[0])), list(map(len, self._rows[0]))), starts >= 0
        table = {"query": queries[real], "start": starts[real], "distance": distances[real]}
        if numbers:
            table["recording"] = numbers[0][real]
        times = times_in(self._clocks, numbers[0][real] if numbers else 0 * starts[real], starts[real])
        return table if times is None else table | {"time": times}

    def _repr_html_(self) -> str | None:
        return self.to_pandas()._repr_html_()  # type: ignore[operator]
