"""Per-element steps of a sliding MPdist, under the rules of `elements`.

Cells are shaped (columns, candidates, rows): a column is a subwindow of the recording, and a row is one of a
candidate. A window is `rows` adjacent columns. Its MPdist is a quantile of the least score of each of its rows
and columns. Scores are compared as integers, which order them alike and let loops be vectorised.
"""

from .layout import Array

_LARGEST = 2**63 - 1


def to_scores(
    item: int, candidates: int, rows: int, starts: Array, x: Array, offset: Array, half: Array,
    column_x: Array, column_offset: Array, column_half: Array, level_weight: float, cells: Array,
) -> None:  # fmt: skip
    """Turn the products of one column with one candidate into scores; raw ones are halved."""
    column, start, own = item // candidates, starts[item % candidates], cells[item * rows :]
    firsts, offsets, halves = x[start:], offset[start:], half[start:]
    first, shift, size = column_x[column], column_offset[column], column_half[column]
    for row in range(rows):
        apart = (firsts[row] - first) + (offsets[row] - shift)
        score = halves[row] + size - own[row] + level_weight * apart * apart
        own[row] = score if score > 0 else 0.0


def running_minima(
    item: int, candidates: int, rows: int, columns: int, cells: Array, ahead: Array, nearest: Array
) -> None:
    """For one candidate and a block of `rows` columns: the least of each column, and of each row from either end.

    `ahead` gets the least from a column to the block's end, and `cells` the least from its start to the column.
    """
    candidate, first, step = item % candidates, item // candidates * rows, candidates * rows
    stop = min(first + rows, columns)
    for column in range(stop - 1, first - 1, -1):
        place, least = column * step + candidate * rows, _LARGEST
        own, out = cells[place:], ahead[place:]
        later = own if column == stop - 1 else ahead[place + step :]
        for row in range(rows):
            least = min(least, own[row])
            out[row] = min(own[row], later[row])
        nearest[candidate * columns + column] = least
    for column in range(first + 1, stop):
        own, earlier = cells[column * step + candidate * rows :], cells[(column - 1) * step + candidate * rows :]
        for row in range(rows):
            own[row] = min(own[row], earlier[row])


def select(
    item: int, candidates: int, rows: int, columns: int, rank: int, behind: Array, ahead: Array, nearest: Array,
    out: Array,
) -> None:  # fmt: skip
    """The quantile of each window that starts in one block. It is seldom more than a rank from the one before."""
    candidate, first, step = item % candidates, item // candidates * rows, candidates * rows
    windows, guess = columns - rows + 1, 0
    for column in range(first, min(first + rows, windows)):
        place = column * step + candidate * rows
        of_rows, rest = ahead[place:], behind[place + (rows - 1) * step :]
        of_columns = nearest[candidate * columns + column :]
        for row in range(rows):
            of_rows[row] = min(of_rows[row], rest[row])
        while True:
            under, up_to, lower, higher = 0, 0, 0, _LARGEST
            for row in range(rows):
                one, two = of_rows[row], of_columns[row]
                under += (one < guess) + (two < guess)
                up_to += (one <= guess) + (two <= guess)
                lower = max(lower, max(one if one < guess else 0, two if two < guess else 0))
                higher = min(higher, min(one if one > guess else _LARGEST, two if two > guess else _LARGEST))
            if under > rank:
                guess = lower
            elif up_to <= rank:
                guess = higher
            if up_to >= rank and under <= rank + 1:
                break
        out[candidate * windows + column] = guess
