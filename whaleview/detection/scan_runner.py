"""Take a scan from its list of files to its result, saving on the way."""

import math
import time
from collections.abc import Mapping
from contextlib import closing

from whaleview.audio.clock import Clock
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.detection.scan_findings import Findings, search
from whaleview.detection.scan_listing import Listing
from whaleview.detection.scan_plan import ScanPlan
from whaleview.detection.scan_problems import report_problems
from whaleview.detection.scan_results import ScanSource
from whaleview.detection.scan_runs import ScanSettings
from whaleview.detection.scan_storing import store_findings
from whaleview.store.store import Store

FIRST_SAVE_S = 2.0
SAVE_EVERY_S = 20.0


class SaveSchedule:
    """Says when to save: soon until there are calls to review, and then at longer intervals."""

    def __init__(self) -> None:
        self._has_saved_calls = False
        self._saved_at_s = time.monotonic()

    def is_due(self, unsaved: Findings) -> bool:
        has_first_calls = unsaved.calls and not self._has_saved_calls
        interval_s = FIRST_SAVE_S if has_first_calls else SAVE_EVERY_S
        return time.monotonic() >= self._saved_at_s + interval_s

    def note_saved(self, saved: Findings) -> None:
        self._has_saved_calls |= bool(saved.calls)
        self._saved_at_s = time.monotonic()


class ScanRunner:
    """Scans on the calling thread. While many files are being listed, it does both in turns."""

    def __init__(
        self,
        store: Store,
        settings: ScanSettings,
        report: Report,
        progress: Progress,
        is_scratch: bool = False,
    ) -> None:
        """A scratch store only gathers the result, so checkpoints stand in for its saves."""
        self._store = store
        self._settings = settings
        self._report = report
        self._progress = progress
        self._is_scratch = is_scratch
        self._failures: dict[int, str] = {}

    def run(self, names: Mapping[str, str], clock: Clock) -> ScanSource:
        """Scan the files that have these names, by their full paths."""
        listing = Listing(self._store, names, clock, self._settings.run())
        turn_s = math.inf if self._is_scratch else FIRST_SAVE_S
        listing.advance(self._report, self._progress, turn_s)
        while not listing.is_done:
            self._search(listing, turn_s)
            turn_s = SAVE_EVERY_S
            listing.advance(self._report, self._progress, turn_s)
        self._search(listing, math.inf)

        store = self._store.snapshot()
        run_id = listing.run_id
        report_problems(store, run_id, listing.rows, self._settings, self._failures, self._report)
        return ScanSource(store, run_id, clock, listing.path_of_row(), self._settings.channels)

    def _search(self, listing: Listing, limit_s: float) -> None:
        """Search for about this long. Whatever stops it, what it has found is saved."""
        store = self._store
        plan = ScanPlan(store.snapshot(), listing.run_id, listing.rows_to_search(), self._settings)
        names = listing.name_of_row()
        deadline_s = time.monotonic() + limit_s
        schedule = SaveSchedule()
        unsaved = Findings()

        def save() -> None:
            reads_clips = not self._is_scratch
            store_findings(store, listing.run_id, unsaved, names, self._report, reads_clips)
            self._failures |= unsaved.failures
            schedule.note_saved(unsaved)

        with closing(search(plan, self._progress, keeps_checkpoints=self._is_scratch)) as steps:
            try:
                for findings in steps:
                    unsaved.extend(findings)
                    if time.monotonic() >= deadline_s:
                        break
                    if not self._is_scratch and schedule.is_due(unsaved):
                        save()
                        unsaved = Findings()
            except BaseException:
                if unsaved and not self._is_scratch:
                    save()
                raise
        if unsaved:
            save()
