"""A recording with another program's twenty detections, of which fourteen are calls."""

import whaleview
from tests.support import with_calls, write

STARTS_S = [5 + 6 * index for index in range(20)]
IS_CALL = [index % 10 not in (2, 5, 9) for index in range(20)]
# A distance: every call is nearer than every false alarm.
DISTANCES = [round((1 if call else 3) + index / 20, 2) for index, call in enumerate(IS_CALL)]


def write_detections(folder):
    """Write the recording and the detector's table, and return their paths."""
    calls_s = [start_s for start_s, is_call in zip(STARTS_S, IS_CALL, strict=True) if is_call]
    audio = write(folder / "sea" / "site_UTC_20210301_000000.wav", with_calls(calls_s, 130))
    lines = [
        f"{audio.name},{start_s},{start_s + 1},{distance}"
        for start_s, distance in zip(STARTS_S, DISTANCES, strict=True)
    ]
    table = folder / "found.csv"
    table.write_text("\n".join(["filename,start,end,dist", *lines, ""]))
    return audio, table


def imported_detections(folder):
    """Return the path of a store that has the detections as the run of "lfdcs"."""
    audio, table = write_detections(folder)
    with whaleview.Store.create(folder / "found.h5") as store:
        whaleview.import_files(
            store, [audio], [table], columns={"score:lower": "dist"}, detector="lfdcs"
        )
    return store.path
