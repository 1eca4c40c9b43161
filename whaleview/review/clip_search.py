"""Finding clips by a text: in their names, sites, classes and notes."""

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.labels import normalised
from whaleview.base.sound_classes import SoundClass
from whaleview.review.clip_places import ClipPlacing
from whaleview.review.listed_classes import listed_classes
from whaleview.store.queries import have_note_with
from whaleview.store.view import StoreView

# Fewer letters than this would bring whole classes and sites into most searches for a name.
MIN_LETTERS = 3


def search_in_view(store: StoreView, places: ClipPlacing, rows: Ints, text: str) -> Mask:
    """Search what even blind mode shows: the clips' names and sites."""
    is_found = store.clips.name.contains(text, rows)
    wanted = text.casefold()
    ranks = [rank for rank, name in enumerate(places.site_names) if wanted in name.casefold()]
    if ranks and len(text) >= MIN_LETTERS:
        is_found |= np.isin(places.site_ranks(rows), ranks)
    return is_found


def search_annotations(store: StoreView, rows: Ints, text: str) -> Mask:
    """Search what could give a label away: the clips' classes, notes and reasons."""
    is_found = have_note_with(store, text)[rows]
    names = [one.name for one in store.classes.all() if _is_named_by(one, normalised(text))]
    if names:
        class_names, indices = listed_classes(store, rows)
        is_found |= np.isin(class_names, names)[indices]
        # A clip may hold two species, and is listed under only one.
        for name, is_yes in store.other_yeses(rows).items():
            is_found |= is_yes & (name in names)
    return np.asarray(is_found)


def _is_named_by(sound_class: SoundClass, key: str) -> bool:
    """Return whether a spelling begins with the key, or the name does from one of its words on."""
    words = sound_class.name.split()
    endings = [normalised(" ".join(words[index:])) for index in range(len(words))]
    starts = (one.startswith(key) for one in (*sound_class.keys, *endings))
    return len(key) >= MIN_LETTERS and any(starts)
