"""What a clip's score depends on, besides the model and the hash of the clip's audio.

That is the place of its box, since boxes near a file's edge are read as the same samples; the
other files that it runs on into; and, for a model that reads around a box, the files read then.
All of these go into one number, the clip's place key, which is 0 for a whole file.
"""

from collections.abc import Sequence

import numpy as np

from whaleview.audio.reading import Sound
from whaleview.base.arrays import Floats, Ints
from whaleview.importing.clip_loading import spans
from whaleview.models.classifier import Classifier
from whaleview.store.duplicates import mixed
from whaleview.store.neighbours import is_at_edge
from whaleview.store.view import StoreView


def place_keys(store: StoreView, rows: Ints, model: Classifier) -> Ints:
    """Return the key that each clip would have if it were read now.

    Its own file is taken to be as the store last found it.
    """
    clips = store.clips
    context_s = model.context_s
    edge_keys = np.zeros(len(rows), np.uint64)
    around_keys = np.zeros(len(rows), np.uint64)
    at_edge = is_at_edge(store, rows, context_s)
    found = spans(store, rows[at_edge], context_s)
    edge_keys[at_edge] = np.array([span.edge_key() for span in found], np.uint64)
    if context_s:
        around_keys[at_edge] = np.array([span.around_key(context_s) for span in found], np.uint64)
    ends_s = np.where(clips.whole_file[rows], np.nan, clips.end[rows])
    files = (clips.file_size[rows], clips.file_modified_ns[rows], around_keys)
    return _keys(clips.start[rows], ends_s, edge_keys, files if context_s else ())


def place_keys_of(sounds: Sequence[Sound], model: Classifier) -> Ints:
    """Return the same for clips that have been read."""
    files: tuple[Ints, ...] = ()
    if context_s := model.context_s:
        files = (
            np.array([sound.file.size for sound in sounds], np.int64),
            np.array([sound.file.modified_ns for sound in sounds], np.int64),
            np.array([sound.span.around_key(context_s) for sound in sounds], np.uint64),
        )
    return _keys(
        np.array([sound.span.start_s for sound in sounds], float),
        np.array([sound.span.end_s for sound in sounds], float),
        np.array([sound.edge_key for sound in sounds], np.uint64),
        files,
    )


def _keys(starts_s: Floats, ends_s: Floats, edge_keys: Ints, files: Sequence[Ints]) -> Ints:
    keys = mixed(starts_s * 1e6, ends_s * 1e6, edge_keys, *files)
    return np.where(np.isnan(ends_s), np.uint64(0), keys)
