"""Adding clips under names that are unique, without changing a name that is there."""

from collections import Counter

import numpy as np

from whaleview.base.errors import require
from whaleview.base.limits import MAX_CLIPS, MAX_NAME_BYTES
from whaleview.store.schema import Clips


def add_clips(clips: Clips, added: Clips) -> None:
    require(len(clips) + len(added) <= MAX_CLIPS, f"A store holds up to {MAX_CLIPS:,} clips.")
    require(
        added.name.longest() <= MAX_NAME_BYTES, f"A name is over {MAX_NAME_BYTES:,} bytes long."
    )
    taken, names = set(clips.name.encoded.tolist()), added.name.encoded.tolist()
    repeats: Counter[bytes] = Counter()
    for index, wanted in enumerate(names):
        while names[index] in taken:
            repeats[wanted] += 1
            names[index] = b"%s#%d" % (wanted, repeats[wanted] + 1)
        taken.add(names[index])
    if repeats:
        added.put("name", np.arange(len(added)), np.array(names, "S"))
    clips.extend(added)
