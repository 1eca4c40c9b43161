"""Add clips under unique names, without changing any name that a store already has."""

from collections import Counter

import numpy as np

from whaleview.base.errors import require
from whaleview.base.limits import MAX_CLIPS, MAX_NAME_BYTES
from whaleview.store.schema import Clips


def add_clips(clips: Clips, added: Clips) -> None:
    """Append `added` to `clips`. A name that is taken gets "#2", "#3" and so on."""
    require(len(clips) + len(added) <= MAX_CLIPS, f"A store holds up to {MAX_CLIPS:,} clips.")
    require(
        added.name.longest() <= MAX_NAME_BYTES, f"A name is over {MAX_NAME_BYTES:,} bytes long."
    )
    taken = set(clips.name.encoded.tolist())
    names = added.name.encoded.tolist()
    clash_counts: Counter[bytes] = Counter()
    for index, wanted in enumerate(names):
        while names[index] in taken:
            clash_counts[wanted] += 1
            names[index] = b"%s#%d" % (wanted, clash_counts[wanted] + 1)
        taken.add(names[index])
    if clash_counts:
        added.put("name", slice(None), np.array(names, "S"))
    clips.extend(added)
