"""Looking in the background for recordings whose files have been replaced, moved or removed."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from psygnal import Signal

from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.importing.recordings import add_unconverted_files, refresh_recordings
from whaleview.review.jobs import JobScope
from whaleview.review.messages import Messages
from whaleview.review.store_writer import StoreChange, StoreWriter
from whaleview.store.season_schema import RecordingState
from whaleview.store.store import Store
from whaleview.store.view import StoreView

CHECK_JOB = "checking the recordings"


@dataclass(frozen=True)
class CheckResult:
    is_store_outdated: bool
    missing_count: int  # of the recordings in the effort
    report: Report


class RecordingCheck:
    """The store is written only if something has changed, and only if it can be."""

    missing_found = Signal(int)  # how many recordings' files are gone

    def __init__(
        self, store: StoreView, jobs: JobScope, writer: StoreWriter, messages: Messages
    ) -> None:
        self._store = store
        self._jobs = jobs
        self._writer = writer
        self._messages = messages
        self._is_saving = False

    @property
    def is_saving(self) -> bool:
        """Whether what it found is on its way into the store."""
        return self._is_saving

    def start(self) -> None:
        if len(self._store.recordings):
            self._jobs.start(CHECK_JOB, partial(_check, self._store.snapshot()), self._finish)

    def _finish(self, result: CheckResult) -> None:
        self._messages.withdraw_outcome(CHECK_JOB)
        self._messages.tell(result.report, CHECK_JOB)
        self.missing_found.emit(result.missing_count)
        if result.is_store_outdated and self._writer.is_writable:
            ended = self._end_saving
            change = StoreChange("Checking the recordings", _refresh, ended, on_failure=ended)
            self._writer.submit(change)
            self._is_saving = True

    def _end_saving(self, _outcome: Report | str) -> None:
        self._is_saving = False


def _check(store: StoreView, progress: Progress) -> CheckResult:
    copy = Store.copy_of(store)
    report = _refresh(copy, progress)
    recordings = copy.recordings
    is_same = recordings.equals(store.recordings) and copy.copies.equals(store.copies)
    is_missing = recordings.state.equals(RecordingState.MISSING) & (recordings.left_out == 0)
    return CheckResult(not is_same, int(np.count_nonzero(is_missing)), report)


def _refresh(store: Store, progress: Progress) -> Report:
    report = Report()
    with store.changing() as contents:
        refresh_recordings(contents, store.folder, report, progress)
        add_unconverted_files(contents, store.folder, report, progress)
    return report
