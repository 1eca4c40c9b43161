"""What a reviewer asks to have scanned, and how long that will take."""

import math
import time
from collections.abc import Collection, MutableMapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Ints
from whaleview.base.parallel import cores, each
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.detection.scan_blocks import ScanBlock, cut_into_blocks, scan_block
from whaleview.detection.scan_plan import ScanPlan, is_readable, wanted_channels
from whaleview.detection.scan_runs import ScanSettings, begin_run
from whaleview.importing.recordings import add_new_files
from whaleview.overview.columns import column_s
from whaleview.store.dating import Season
from whaleview.store.deployments import DayClock
from whaleview.store.store import Store
from whaleview.store.view import StoreView

# The speed is measured on up to this much of a few files.
TRIAL_S = 200.0
WARM_UP_S = 2.0


@dataclass(frozen=True, eq=False)
class ScanRequest:
    """Which of a store's recordings to scan, and how."""

    settings: ScanSettings
    sites: Collection[str] | None = None  # "" stands for the files with no time in their names
    first_day: date | None = None
    last_day: date | None = None

    def rows(self, store: Season) -> Ints:
        """Return the recordings that reach into these days, as each site counts them."""
        recordings = store.recordings
        is_chosen = np.zeros(len(recordings), bool)
        for site in recordings.deployment.factorize()[0] if self.sites is None else self.sites:
            is_at_site = recordings.deployment.equals(site)
            if site and (self.first_day or self.last_day):
                clock = DayClock.of(store, site)
                starts_s = clock.starts_s(recordings)
                if self.first_day:
                    is_at_site &= starts_s + recordings.duration > clock.midnight_s(self.first_day)
                if self.last_day:
                    is_at_site &= starts_s < clock.midnight_s(self.last_day + timedelta(1))
            is_chosen |= is_at_site
        return np.flatnonzero(is_chosen)


@dataclass(frozen=True)
class ScanForecast:
    """The work that a request would be."""

    recording_count: int  # of those that are in the effort
    unusable_count: int  # of those, the ones that are missing or cannot be read
    total_s: float
    remaining_s: float
    expected_s: float  # on the clock; NaN if no file could be tried


def forecast_scan(
    store: StoreView,
    request: ScanRequest,
    paces: MutableMapping[tuple[str, int], float],
    progress: Progress,
) -> ScanForecast:
    """Look at the files as a scan would, find what is left to do, and time the model on it.

    `paces` keeps those measurements, by the model's fingerprint and the audio's rate.
    """
    settings = request.settings
    draft = Store.copy_of(store)
    with draft.changing() as contents:
        add_new_files(contents, draft.folder, Report(), progress)
    rows = request.rows(draft)
    rows = rows[draft.recordings.left_out[rows] == 0]
    with draft.changing() as contents:
        run_id = begin_run(contents, settings.run(), rows)
    recordings = draft.recordings
    remaining_s = ScanPlan(draft, run_id, rows, settings).remaining_of_recordings_s[rows]
    work_s = remaining_s * np.maximum(1, wanted_channels(draft, settings)[rows].sum(axis=1))

    expected_s = 0.0
    rates_hz = recordings.rate_hz[rows]
    for rate_hz in np.unique(rates_hz[work_s > 0]).tolist():
        progress("Timing the detector", 0.0)
        has_rate = (rates_hz == rate_hz) & (work_s > 0)
        key = (settings.model.fingerprint, rate_hz)
        if math.isnan(paces.get(key, math.nan)):
            paces[key] = _measure_pace(draft, rows[has_rate], settings)
        expected_s += paces[key] * work_s[has_rate].sum()
    is_usable = is_readable(recordings)[rows]
    return ScanForecast(
        recording_count=len(rows),
        unusable_count=int(np.count_nonzero(~is_usable)),
        total_s=float(recordings.duration[rows[is_usable]].sum()),
        remaining_s=float(remaining_s.sum()),
        expected_s=float(expected_s),
    )


def _measure_pace(store: StoreView, rows: Ints, settings: ScanSettings) -> float:
    """Return the seconds that it takes, on every core, to search a second of one channel."""
    blocks = []
    for row in rows[np.linspace(0, len(rows) - 1, cores()).astype(int)].tolist():
        try:
            timeline = Timeline.of(store.audio_path(store.recordings.path[row]))
        except Unreadable:
            continue
        trial_s = min(TRIAL_S, timeline.duration_s)
        columns = range(math.ceil(trial_s / column_s(timeline.rate_hz)))
        blocks.append(ScanBlock(timeline, 0, (0.0, trial_s), columns={0: columns}))
    if not blocks:
        return math.nan
    search = partial(scan_block, settings.model, settings.threshold)
    search(ScanBlock(blocks[0].timeline, 0, (0.0, WARM_UP_S)))
    began_s = time.perf_counter()
    list(each(search, blocks))
    pace = (time.perf_counter() - began_s) / sum(block.read_s[1] for block in blocks)
    # In long audio, each block also reads a margin on each side.
    _, (own_s, read_s), *_ = cut_into_blocks(0.0, 24 * 3600.0, settings.model)
    return pace * (read_s[1] - read_s[0]) / (own_s[1] - own_s[0])
