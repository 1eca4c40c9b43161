"""Interval arithmetic agrees with Python's sets of whole seconds."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from whaleview.base.intervals import Intervals

spans = st.lists(st.tuples(st.integers(0, 40), st.integers(-2, 9)), max_size=8).map(
    lambda pairs: [(start, start + length) for start, length in pairs]
)


def columns(pairs):
    return np.array(pairs, float).reshape(-1, 2).T


def seconds(pairs):
    return {second for start, end in pairs for second in range(int(start), int(end))}


def seconds_of(intervals):
    edges = np.stack([intervals.starts, intervals.ends], axis=1)
    assert np.all(np.diff(edges.ravel()) > 0)
    return seconds(edges)


@given(spans, spans)
def test_the_operators_are_those_of_sets(first, second):
    left = Intervals.of(*columns(first))
    right = Intervals.of(*columns(second))
    assert seconds_of(left) == seconds(first)
    assert seconds_of(left | right) == seconds(first) | seconds(second)
    assert seconds_of(left & right) == seconds(first) & seconds(second)
    assert seconds_of(left - right) == seconds(first) - seconds(second)


@given(spans, spans)
def test_the_length_within_a_span_is_a_count_of_seconds(pairs, asked):
    asked = [(start, max(start, end)) for start, end in asked]
    found = Intervals.of(*columns(pairs)).length_within(*columns(asked))
    assert found.tolist() == [len(seconds(pairs) & seconds([span])) for span in asked]


def test_short_gaps_are_filled_and_short_intervals_dropped():
    starts, ends = columns([(10, 11), (0, 3), (5, 6), (np.nan, 20)])
    joined = Intervals.of(starts, ends, max_gap=2)
    assert seconds_of(joined) == {0, 1, 2, 3, 4, 5, 10}
    assert seconds_of(joined.longer_than(1)) == {0, 1, 2, 3, 4, 5}
