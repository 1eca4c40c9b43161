"""Names for array types, and small array functions. Shapes are given in docstrings."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]


def sigmoid(logits: Floats) -> Floats:
    """Return the logistic function, without overflow at either end."""
    return np.asarray(np.exp(-np.logaddexp(0.0, -logits)))


def distinct(values: Ints) -> Ints:
    """Return what `np.unique` does. That hashes, which on many rows is fifty times slower."""
    ascending = np.sort(values)
    return np.delete(ascending, np.flatnonzero(ascending[1:] == ascending[:-1]))


def look_up(ascending: Array, keys: Array) -> tuple[Ints, Mask]:
    """Return each key's position in a sorted array, and whether the key is at that position."""
    if not len(ascending):
        return np.zeros(len(keys), np.intp), np.zeros(len(keys), bool)
    positions = np.minimum(np.searchsorted(ascending, keys), len(ascending) - 1)
    return positions, ascending[positions] == keys


def ranges(firsts: Ints, counts: Ints) -> Ints:
    """Return `range(first, first + count)` for each first and count, joined into one array."""
    offsets = np.repeat(firsts - (np.cumsum(counts) - counts), counts)
    return np.asarray(np.arange(len(offsets)) + offsets)
