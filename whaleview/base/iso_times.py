"""Writing many times as ISO 8601 text at once."""

from datetime import datetime, timedelta, timezone

import numpy as np

from whaleview.base.arrays import Floats


def iso_times(times_s: Floats, offsets_s: Floats) -> list[str]:
    """Return Unix times by clocks that are these seconds ahead of UTC. NaN gives an empty text.

    They are to the millisecond, as in "2009-03-28T23:59:10.560-05:00".
    """
    texts = np.full(len(times_s), "", object)
    is_known = np.isfinite(times_s) & np.isfinite(offsets_s)
    offsets_s = offsets_s[is_known].round()
    local_ms = np.round(1000 * (times_s[is_known] + offsets_s)).astype(np.int64)
    distinct, index = np.unique(offsets_s, return_inverse=True)
    suffixes = np.array([_offset_text(offset_s) for offset_s in distinct.tolist()], object)
    texts[is_known] = local_ms.astype("datetime64[ms]").astype("U23") + suffixes[index]
    return list(texts)


def _offset_text(offset_s: float) -> str:
    any_time = datetime(2000, 1, 1, tzinfo=timezone(timedelta(seconds=offset_s)))
    return any_time.isoformat().removeprefix("2000-01-01T00:00:00")
