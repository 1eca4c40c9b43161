"""A table's snapshots never change, whatever is added to it or written in it."""

import numpy as np

from whaleview.store.season_schema import Detections


def test_tables_and_their_snapshots_agree_with_plain_lists():
    rng = np.random.default_rng(0)
    pairs = [(Detections(3, clip=np.arange(3)), [0, 1, 2])]
    for step in range(2000):
        table, plain = pairs[rng.integers(max(0, len(pairs) - 4), len(pairs))]
        choice = rng.random()
        if choice < 0.1:
            pairs.append((table.snapshot(), list(plain)))
        elif choice < 0.5:
            table.extend(Detections(1, clip=step))
            plain.append(step)
        else:
            row = len(plain) - 1 - rng.integers(3)
            table.put("clip", np.array([row]), -step)
            plain[row] = -step
    assert all(table.clip.tolist() == plain for table, plain in pairs)


def test_writing_to_a_row_that_no_snapshot_has_copies_nothing():
    table = Detections(1000)
    table.reserve()
    snapshot = table.snapshot()
    table.extend(Detections(1))
    table.put("clip", 1000, 7)
    assert table.clip[1000] == 7 and np.shares_memory(table.clip, snapshot.clip)
