"""Add clips under unique names, without changing any name that a store already has."""

from collections import Counter

import numpy as np

from whaleview.base.errors import require
from whaleview.base.limits import MAX_CLIPS, MAX_NAME_BYTES
from whaleview.store.schema import Clips


def add_clips(clips: Clips, added: Clips) -> None:
    """Append `added` to `clips`, with the names that `with_unique_names` gives them."""
    clips.extend(with_unique_names(clips, added))


def with_unique_names(clips: Clips, added: Clips) -> Clips:
    """Return a copy of `added`, in which a name that is taken gets "#2", "#3" and so on."""
    require(len(clips) + len(added) <= MAX_CLIPS, f"A store holds up to {MAX_CLIPS:,} clips.")
    require(
        added.name.longest() <= MAX_NAME_BYTES, f"A name is over {MAX_NAME_BYTES:,} bytes long."
    )
    names = added.name.encoded.tolist()
    existing = clips.name.encoded
    if len(names) == 1:  # a set of every name would take too long for one drawn box
        existing = existing[np.strings.startswith(existing, names[0])]
    taken = set(existing.tolist()) if names else set()
    clash_counts: Counter[bytes] = Counter()
    for index, wanted in enumerate(names):
        while names[index] in taken:
            clash_counts[wanted] += 1
            names[index] = b"%s#%d" % (wanted, clash_counts[wanted] + 1)
        taken.add(names[index])
    return added.with_columns(name=np.array(names, "S")) if clash_counts else added.snapshot()
