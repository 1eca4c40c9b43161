"""Scanning the open store's recordings in the background, and saving the results on the way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import numpy as np
from psygnal import Signal

from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted
from whaleview.detection.scan_findings import Findings, search
from whaleview.detection.scan_plan import ScanPlan
from whaleview.detection.scan_problems import report_problems
from whaleview.detection.scan_runner import SaveSchedule
from whaleview.detection.scan_runs import ScanSettings, begin_run, run_of
from whaleview.detection.scan_storing import store_findings
from whaleview.importing.recordings import add_new_files, report_unreadable
from whaleview.importing.stored_copies import join_stored_copies
from whaleview.review.jobs import JobScope
from whaleview.review.messages import Messages, Topic
from whaleview.review.scan_request import ScanForecast, ScanRequest, forecast_scan
from whaleview.review.store_writer import StoreChange, StoreWriter
from whaleview.store.deployments import DayClock
from whaleview.store.store import Store

SCAN_JOB = "scanning"
FORECAST_JOB = "timing the scan"


@dataclass(frozen=True)
class ScanChoices:
    """What there is to choose from."""

    sites: list[str]  # "" stands for the files with no time in their names
    days: tuple[date, date] | None  # the first and last, as the sites count them
    day_zones: list[str]  # in which they count them; "" stands for the times in the files' names
    channel_count: int


@dataclass(eq=False)
class _RunningScan:
    """One scan, from the moment that it is asked for until its last results are saved."""

    settings: ScanSettings
    first_clip_count: int
    is_quiet: bool
    run_id: int = 0
    rows: Ints = field(default_factory=lambda: np.zeros(0, int))
    unsaved: Findings = field(default_factory=Findings)
    saving: Findings | None = None
    failures: dict[int, str] = field(default_factory=dict)
    report: Report = field(default_factory=Report)
    schedule: SaveSchedule = field(default_factory=SaveSchedule)


class BackgroundScan:
    """A worker searches, this thread gathers its results, and the store's writer saves them."""

    changed = Signal()  # a scan has started or ended

    def __init__(
        self, store: Store, jobs: JobScope, writer: StoreWriter, messages: Messages
    ) -> None:
        self._store = store
        self._jobs = jobs
        self._writer = writer
        self._messages = messages
        self._scan: _RunningScan | None = None
        self._paces: dict[tuple[str, int], float] = {}  # only the forecast's worker uses these

    @property
    def is_running(self) -> bool:
        return self._scan is not None

    def require_ready(self) -> None:
        """Raise an error that says why, if a scan cannot be started now."""
        require(
            len(self._store.recordings),
            "There is nothing to scan. Open a long recording, or a folder of them.",
        )
        require(not self.is_running, "A scan is already running.")
        self._writer.require_writable()

    def choices(self) -> ScanChoices:
        recordings = self._store.recordings
        sites = sorted(self._store.deployments.name.tolist())
        clocks = [
            DayClock.of(self._store, site) for site in recordings.deployment.factorize()[0] if site
        ]
        ends = [day for clock in clocks for day in clock.first_and_last_days(recordings)]
        days = (min(ends), max(ends)) if ends else None
        zones = sorted({str(clock.zone) if clock.is_placed else "" for clock in clocks})
        if not np.isfinite(recordings.name_time).all():
            sites.append("")
        return ScanChoices(sites, days, zones, int(recordings.channels.max(initial=1)))

    def forecast(self, request: ScanRequest, on_result: Callable[[ScanForecast], object]) -> None:
        """Work out, in the background, how much a request would search and how long it takes."""
        work = partial(forecast_scan, self._store.snapshot(), request, self._paces)
        self._jobs.start(FORECAST_JOB, work, on_result)

    def drop_forecast(self) -> None:
        self._jobs.drop(FORECAST_JOB)

    def start(self, request: ScanRequest, is_quiet: bool = False) -> None:
        """Look for new and changed files, and then search what the run has not covered.

        A quiet scan, which nobody asked for, reports only its problems.
        """
        self.require_ready()
        self.drop_forecast()
        self._messages.withdraw(Topic.SCAN_OFFER)
        self._messages.withdraw_outcome(SCAN_JOB)
        scan = _RunningScan(request.settings, len(self._store), is_quiet)
        begun: list[tuple[int, Ints]] = []  # the change is made again if the store was saved

        def begin(draft: Store, progress: Progress) -> Report:
            report = Report()
            with draft.changing() as contents:
                add_new_files(contents, draft.folder, report, progress)
                rows = request.rows(contents)
                rows = np.unique(join_stored_copies(contents, draft.folder, report, progress)[rows])
                report_unreadable(contents.recordings, draft.folder, rows, report)
                begun.append((begin_run(contents, request.settings.run(), rows), rows))
            return report

        def search_on(report: Report) -> None:
            scan.run_id, scan.rows = begun[-1]
            scan.report.extend(report)
            self._search(scan)

        self._writer.submit(
            StoreChange("Checking the recordings", begin, search_on, on_failure=self._abandon)
        )
        self._set_scan(scan)

    def save_before_closing(self) -> None:
        """Save on this thread what has been found, once the session's jobs have been stopped."""
        scan = self._scan
        if scan is None:
            return
        self._scan = None
        for findings in filter(None, (scan.saving, scan.unsaved)):
            store_findings(self._store, scan.run_id, findings, {}, Report())

    def _search(self, scan: _RunningScan) -> None:
        snapshot = self._store.snapshot()
        run_id = scan.run_id
        rows = scan.rows
        settings = scan.settings

        def work(progress: Progress) -> Iterator[Findings]:
            return search(ScanPlan(snapshot, run_id, rows, settings), progress)

        def gather(findings: Findings) -> None:
            scan.unsaved.extend(findings)
            if scan.saving is None and scan.schedule.is_due(scan.unsaved):
                self._save(scan)

        def fail(error: Exception) -> None:
            self._messages.show_error(error, SCAN_JOB)
            finish()

        def finish() -> None:
            if scan.saving is None:
                self._save(scan)

        self._jobs.stream(SCAN_JOB, work, gather, finish, title="Scanning", on_error=fail)

    def _save(self, scan: _RunningScan) -> None:
        """Have the unsaved results saved. The last save also says how the scan went."""
        findings = scan.saving = scan.unsaved
        scan.unsaved = Findings()
        scan.failures = scan.failures | findings.failures
        is_last = not self._jobs.is_running(SCAN_JOB)
        summaries: list[str] = []

        def apply(draft: Store, _: Progress) -> Report:
            report = Report()
            store_findings(draft, scan.run_id, findings, {}, report)
            if is_last:
                summaries.append(_sum_up(draft, scan, report))
            return report

        def go_on(report: Report) -> None:
            scan.report.extend(report)
            scan.saving = None
            scan.schedule.note_saved(findings)
            if is_last:
                self._set_scan(None)
                headline = "" if scan.is_quiet else summaries[-1]
                self._messages.tell(scan.report, SCAN_JOB, headline=headline)
            elif not self._jobs.is_running(SCAN_JOB):
                self._save(scan)

        # With no title it has no progress bar, so Cancel goes on meaning the scan.
        self._writer.submit(StoreChange("", apply, go_on, on_failure=self._abandon))

    def _abandon(self, _cause: str) -> None:
        self._jobs.drop(SCAN_JOB)
        self._set_scan(None)

    def _set_scan(self, scan: _RunningScan | None) -> None:
        self._scan = scan
        self.changed.emit()


def _sum_up(store: Store, scan: _RunningScan, report: Report) -> str:
    """Report what the scan could not search. Returns what it found and has left to do."""
    report_problems(store, scan.run_id, scan.rows, scan.settings, scan.failures, report)
    clips = store.detections.clip[store.detections.run == scan.run_id]
    found = counted(int(np.isin(store.clips.recording[clips], scan.rows).sum()), "detection")
    new_count = np.count_nonzero(clips >= scan.first_clip_count)
    class_name = run_of(store, scan.run_id).class_name[0]
    findings = f"{found} of {class_name}, {new_count:,} of them new."
    remaining_s = ScanPlan(store, scan.run_id, scan.rows, scan.settings).remaining_s
    if not remaining_s:
        return f"The scan has finished, with {findings}"
    return (
        f"The scan was stopped before its end, with {remaining_s / 3600:,.2f} hours to do. Scan"
        f" again to carry on. So far it has {findings}"
    )
