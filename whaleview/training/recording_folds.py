"""Splitting recordings so that a model is not tested on a day that it was trained on."""

import os
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.evaluation.annotated import AnnotatedRecording


def recording_groups(recordings: Sequence[AnnotatedRecording]) -> Ints:
    """Number the groups of recordings that are too alike to test each other.

    A group is a day or, for names with no time, a folder. If one group has all the recordings with
    calls, or all those without, it is split into its files, or nothing could be held out. Groups
    without calls come first, and the longest first, so that dealing them out gives even folds.
    """
    by_key = defaultdict(list)
    for index, recording in enumerate(recordings):
        by_key[recording.day or os.path.dirname(recording.path)].append(index)
    group_of = np.empty(len(recordings), int)
    count = 0
    for has_calls in (False, True):
        groups = [
            group
            for group in by_key.values()
            if any(len(recordings[index].calls_s) for index in group) == has_calls
        ]
        if len(groups) == 1:
            by_calls = sorted(groups[0], key=lambda index: len(recordings[index].calls_s) > 0)
            groups = [[index] for index in by_calls]
        else:
            groups.sort(key=lambda group: -sum(recordings[index].duration_s for index in group))
        for group in groups:
            group_of[group] = count
            count += 1
    return group_of
