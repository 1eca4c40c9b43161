"""Whether two boxes mark one sound."""

import math

import numpy as np
import pytest

from whaleview.store.contents import Contents
from whaleview.store.sameness import distinct_sounds, match_sounds
from whaleview.store.schema import ClipOrigin, Clips
from whaleview.store.season_schema import Recordings

# The second file follows the first, and the third overlaps it. The fourth is another site's.
RECORDINGS = Recordings(
    6,
    deployment=["A", "A", "A", "B", "", ""],
    name_time=1.6e9 + np.array([0, 100, 150, 0, np.nan, np.nan]),
    duration=100,
)
CALL = {"recording": 1, "start": 60, "end": 61, "low_hz": 100, "high_hz": 200}


def boxes(*rows):
    return Clips.concatenate([Clips(1, whole_file=0, **(CALL | row)) for row in rows])


def season(clips):
    return Contents(clips=clips, recordings=RECORDINGS)


@pytest.mark.parametrize(
    ("known", "new", "is_same"),
    [
        ({}, {"start": 59.2, "end": 62.2, "low_hz": 50, "high_hz": 400}, True),
        ({}, {"start": 60.5, "end": 60.5, "low_hz": math.nan}, True),
        ({}, {"low_hz": 150, "high_hz": 150}, True),
        ({}, {"start": 60.8, "end": 61.8}, False),
        ({}, {"start": 50, "end": 80}, False),
        ({}, {"low_hz": 15, "high_hz": 30}, False),
        ({"end": 60.05}, {"start": 60.07, "end": 60.12}, False),
        ({}, {"channel": 1}, False),
        ({"any_channel": 1}, {"channel": 1}, True),
        ({"removed": 1}, {}, False),
        ({}, {"recording": 2, "start": 10, "end": 11}, True),
        ({}, {"recording": 2, "start": 10.9, "end": 11.9}, True),
        ({}, {"recording": 2, "start": 13, "end": 14}, False),
        ({"recording": 0}, {"recording": 3}, False),
        ({"recording": 0, "start": 99.6, "end": 100.6}, {"start": 0, "end": 0.7}, True),
        ({"recording": 0, "start": 98.9, "end": 99.9}, {"start": 0, "end": 1}, False),
        ({"recording": 4}, {"recording": 4}, True),
        ({"recording": 4}, {"recording": 5}, False),
    ],
)
def test_the_answer_is_the_same_in_either_order(known, new, is_same):
    assert match_sounds(season(boxes(known)), boxes(new)).tolist() == [0 if is_same else -1]
    if "removed" not in known:
        assert match_sounds(season(boxes(new)), boxes(known)).tolist() == [0 if is_same else -1]


@pytest.mark.parametrize("seed", range(5))
def test_the_closest_pairs_are_made_first_as_by_brute_force(seed):
    rng = np.random.default_rng(seed)

    def random_spans():
        starts_s = rng.uniform(0, 90, 40)
        return list(zip(starts_s, starts_s + rng.uniform(0.2, 2.5, 40), strict=True))

    old, new = random_spans(), random_spans()
    pairs = []
    for box, (start_s, end_s) in enumerate(new):
        for row, (other_start_s, other_end_s) in enumerate(old):
            shared_s = min(end_s, other_end_s) - max(start_s, other_start_s)
            shorter_s, longer_s = sorted([end_s - start_s, other_end_s - other_start_s])
            if shared_s >= shorter_s / 2 and shared_s >= 0.15 * longer_s:
                pairs.append((shared_s / (shorter_s + longer_s - shared_s), box, row))
    expected = [-1] * len(new)
    for _, box, row in sorted(pairs, reverse=True):
        if expected[box] < 0 and row not in expected:
            expected[box] = row
    old, new = (boxes(*({"start": a, "end": b} for a, b in spans)) for spans in (old, new))
    assert match_sounds(season(old), new).tolist() == expected
    assert sum(row >= 0 for row in expected) > 10


def test_a_sound_on_two_channels_or_in_two_files_counts_once_but_two_rows_of_a_table_do_not():
    clips = boxes(
        {},
        {"start": 60.1},
        {"channel": 1},
        {"recording": 2, "start": 10, "end": 11},
        {"recording": 3},
        {"recording": -1},
    )
    assert distinct_sounds(season(clips), np.arange(6)).tolist() == [0, 4, 5]
    clips.put("origin", slice(None), ClipOrigin.TABLE)
    assert distinct_sounds(season(clips), np.arange(6)).tolist() == [0, 1, 4, 5]
