"""Stores of any size, made by listing the real clips again and again."""

import numpy as np

import whaleview
from tests.benchmarks.measure import CLIPS, LABELS
from whaleview.importing.clip_loading import verify


def real_clips():
    store = whaleview.read_source([CLIPS], [LABELS])
    verify(store, whaleview.Report())
    return store


def repeated(real, count, path):
    clips = real.clips.take(np.arange(count) % len(real))
    clips.put("name", np.arange(count), [f"clip{row + 1:07}.aiff" for row in range(count)])
    with whaleview.Store.in_memory(clips, real.folder) as store:
        store.save_as(path)
    return path
