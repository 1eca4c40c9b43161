"""Stores of any size, made by listing the real clips again and again."""

import numpy as np

import whaleview
from tests.benchmarks.measure import CLIPS, LABELS
from whaleview.importing.audio_checks import check_audio


def real_clips():
    """Return a store in memory of the real clips, with their hashes."""
    store = whaleview.read_source(CLIPS, LABELS)
    store.record_observations(check_audio(store, whaleview.Report()).observations)
    return store


def repeated(real, count, path):
    """Save a store of `count` clips, each with a name of its own, and return its path."""
    clips = real.clips.take(np.arange(count) % len(real))
    clips.put("name", np.arange(count), [f"clip{row + 1:07}.aiff" for row in range(count)])
    with whaleview.Store.in_memory(clips, real.folder) as store:
        store.save_as(path)
    return path
