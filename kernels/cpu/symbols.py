"""Series as symbols 0, 1, 2, ..., with -1 for a gap: making them, counting their patterns, and parsing them."""

import math
from typing import NamedTuple

import numpy as np

from ..layout import Array
from .jit import helper, kernel

_BLOCK = 1024  # windows whose patterns are worked out together


@helper
def _own_edges(known: Array, bins: int, most_whole: int, edges: Array) -> int:
    """One between every two distinct values; -1 if there are over `bins`, unless they are few whole numbers."""
    count, whole = 0, known[0] == np.floor(known[0])
    for t in range(1, len(known)):
        if known[t] != known[t - 1]:
            whole = whole and known[t] == np.floor(known[t])
            if count + 2 > (max(bins, most_whole) if whole else bins):
                return -1
            edges[count] = known[t - 1]
            count += 1
    return count


@helper
def _bin_edges(known: Array, bins: int, equal_width: bool, edges: Array) -> None:
    second = len(known) - 1
    while known[second] == known[-1]:
        second -= 1
    for edge in range(1, bins):
        if equal_width:
            value = known[0] + (known[-1] / 2 - known[0] / 2) / bins * edge * 2
        else:
            value = known[(edge * len(known) - 1) // bins]
        edges[edge - 1] = min(value, known[second])  # the greatest values keep a bin, however many they are


def symbolize(rows: np.ndarray, bins: int, most_whole: int, equal_width: bool) -> tuple[np.ndarray, int]:
    """The symbols, in the order of the values that they stand for, and a number above them all."""
    out, edges = np.empty(rows.shape, np.int16), np.empty(max(bins, most_whole))
    return out, _symbolize(rows, np.sort(rows), bins, most_whole, equal_width, edges, out)


@kernel
def _symbolize(
    rows: Array, ordered: Array, bins: int, most_whole: int, equal_width: bool, edges: Array, out: Array
) -> int:
    alphabet = 1
    for number in range(len(rows)):
        x, symbols, first, stop = rows[number], out[number], 0, rows.shape[1]
        while first < stop and not math.isfinite(ordered[number, first]):
            first += 1
        while first < stop and not math.isfinite(ordered[number, stop - 1]):
            stop -= 1
        known = ordered[number, first:stop]
        count = _own_edges(known, bins, most_whole, edges) if len(known) else 0
        if count < 0:
            count = bins - 1
            _bin_edges(known, bins, equal_width, edges)
        alphabet = max(alphabet, count + 1)
        for start in range(0, len(x), _BLOCK):
            values, part = x[start : start + _BLOCK], symbols[start : start + _BLOCK]
            part[:] = 0
            for edge in edges[:count]:
                for t in range(len(part)):
                    part[t] += values[t] > edge
            for t in range(len(part)):
                part[t] = part[t] if abs(values[t]) < math.inf else -1
    return alphabet


def ordinal_entropy(rows: np.ndarray, order: int, delay: int) -> np.ndarray:
    """In bits, of the windows that have no gap. Of equal values the earlier counts as less."""
    patterns, out = math.factorial(order), np.empty(len(rows))
    counts, seen = np.zeros(patterns + 1, np.int64), np.empty(min(patterns, rows.shape[1]) + 1, np.int64)
    _ordinal_entropy(rows, order, delay, np.empty(_BLOCK, np.int64), counts, seen, out)
    return out


@kernel
def _ordinal_entropy(rows: Array, order: int, delay: int, codes: Array, counts: Array, seen: Array, out: Array) -> None:
    """A pattern's number is its Lehmer code. Windows with a gap go to the last count."""
    windows, spoilt = rows.shape[1] - (order - 1) * delay, len(counts) - 1
    for number in range(len(rows)):
        kinds = 0
        for start in range(0, windows, _BLOCK):
            size, weight = min(_BLOCK, windows - start), 1
            codes[:size] = 0
            for i in range(order):
                later = rows[number, start + i * delay :]
                for j in range(i):
                    earlier = rows[number, start + j * delay :]
                    for t in range(size):
                        codes[t] += weight if earlier[t] > later[t] else 0
                for t in range(size):
                    codes[t] += 0 if abs(later[t]) < math.inf else spoilt
                weight *= i + 1
            for t in range(size):
                code = np.uint64(min(codes[t], spoilt))
                if counts[code] == 0:
                    seen[kinds] = code
                    kinds += 1
                counts[code] += 1

        whole, counts[spoilt], entropy = windows - counts[spoilt], 0, 0.0
        for code in seen[:kinds]:
            if counts[code]:
                entropy += counts[code] / whole * math.log2(whole / counts[code])
            counts[code] = 0
        out[number] = entropy if whole > 0 else math.nan


class Automaton(NamedTuple):
    """A suffix automaton. Each state is a row: its suffix link, its longest length, and a move for each symbol."""

    states: Array
    repeats: Array  # at each position, the length of the longest stretch that ends there and also ended earlier


@helper
def _read(symbols: Array, automaton: Automaton) -> int:
    """Fill in the repeats, and count them. Gaps are closed up."""
    states, used, last, length = automaton.states, 1, 0, 0
    states[0, :] = 0
    states[0, 0] = -1
    for symbol in symbols:
        if symbol < 0:
            continue
        move, new, state = 2 + symbol, used, last
        used += 1
        states[new, :] = 0
        states[new, 1] = length + 1
        while state >= 0 and states[state, move] == 0:
            states[state, move], state = new, states[state, 0]
        if state >= 0:
            target = states[new, 0] = states[state, move]
            if states[target, 1] != states[state, 1] + 1:
                clone = used
                used += 1
                for column in range(states.shape[1]):
                    states[clone, column] = states[target, column]
                states[clone, 1], states[target, 0], states[new, 0] = states[state, 1] + 1, clone, clone
                while state >= 0 and states[state, move] == target:
                    states[state, move], state = clone, states[state, 0]
        automaton.repeats[length], last = states[states[new, 0], 1], new
        length += 1
    return length


def lempel_ziv(symbols: np.ndarray, alphabet: int) -> np.ndarray:
    """Four figures for each row, in linear time.

    They are the phrases of the 1976 parsing, the mean length of the shortest new stretch from each position, the
    symbols, and the different symbols. A row of gaps gives NaN.
    """
    length, out = symbols.shape[1], np.empty((len(symbols), 4))
    _lempel_ziv(symbols, Automaton(np.empty((2 * length + 1, alphabet + 2), np.int32), np.empty(length, np.int32)), out)
    return out


@kernel
def _lempel_ziv(symbols: Array, automaton: Automaton, out: Array) -> None:
    for number in range(len(symbols)):
        length = _read(symbols[number], automaton)
        out[number, 0], out[number, 1], out[number, 3] = _parse(automaton.repeats[:length])
        out[number, 2] = length
        if length == 0:
            out[number, :] = math.nan


@helper
def _parse(repeats: Array) -> tuple[float, float, float]:
    phrases = next_phrase = stop = total = kinds = 0
    for start in range(len(repeats)):
        stop = max(stop, start)
        while stop < len(repeats) and repeats[stop] > stop - start:
            stop += 1
        total, kinds = total + stop - start + 1, kinds + (repeats[start] == 0)
        if start == next_phrase:
            phrases, next_phrase = phrases + 1, stop + 1
    return 1.0 * phrases, total / max(len(repeats), 1), 1.0 * kinds


@kernel
def short_lempel_ziv(x: Array, most: int, scratch: Array) -> tuple[float, float, float, float]:
    """The same for one series of whole numbers, with the least delay; zeros unless all are in range(most).

    scratch: int32, 2 most + 8 for each sample and as many more.
    """
    length, alphabet = len(x), 0
    for t in range(length):
        if not 0 <= x[t] < most:
            return 0.0, 0.0, 0.0, 0.0
        scratch[t] = x[t]
        alphabet = max(alphabet, scratch[t] + 1)
    states = scratch[2 * length :][: (2 * length + 1) * (alphabet + 2)].reshape(-1, alphabet + 2)
    _read(scratch[:length], Automaton(states, scratch[length:]))
    phrases, mean_new, kinds = _parse(scratch[length : 2 * length])
    return phrases, mean_new, 1.0 * length, kinds


def continue_phrases(symbols: np.ndarray, alphabet: int, steps: int) -> np.ndarray:
    """The next symbols of each row, by the tree of the phrases of the 1978 parsing; -1 for a row of gaps."""
    length = symbols.shape[1]
    longer = np.pad(symbols, [(0, 0), (0, steps)])
    _continue_phrases(longer, length, np.empty((length + 1, alphabet), np.int32), np.empty(length + 1, np.int32))
    return longer[:, length:]


@kernel
def _continue_phrases(symbols: Array, length: int, children: Array, visits: Array) -> None:
    """Each is the commonest to follow the longest recent stretch that phrases go on from."""
    for row in symbols:
        used, node, depth, deepest = 1, 0, 0, 0
        children[0, :] = visits[0] = 0
        for symbol in row[:length]:
            if symbol >= 0 and children[node, symbol]:
                node, depth = children[node, symbol], depth + 1
                visits[node] += 1
                continue
            if symbol >= 0:
                children[node, symbol], visits[used], deepest = used, 1, max(deepest, depth)
                children[used, :] = 0
                used += 1
            node = depth = 0

        for t in range(length, len(row)):
            row[t] = -1
            for start in range(t - deepest, t + 1):
                node, most = _follow(children, row[start:t]), 0
                for symbol in range(children.shape[1] if node >= 0 else 0):
                    if visits[children[node, symbol]] > most:
                        row[t], most = symbol, visits[children[node, symbol]]
                if most:
                    break


@helper
def _follow(children: Array, symbols: Array) -> int:
    node = 0
    for symbol in symbols:
        if symbol < 0 or children[node, symbol] == 0:
            return -1
        node = children[node, symbol]
    return node
