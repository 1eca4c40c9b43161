"""Scanning the open store's recordings in the background."""

from functools import partial

from whaleview.base.errors import require
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted
from whaleview.detection import scanning
from whaleview.detection.scan_results import Scan
from whaleview.review.session import Session
from whaleview.review.store_writer import StoreChange
from whaleview.store.store import Store

SCAN_JOB = "scanning"


def start_scan(session: Session) -> None:
    """Run the active model over the store's recordings, and add its detections as clips."""
    recordings = session.store.recordings()
    require(recordings, "There is nothing to scan. Open a long recording, or a folder of them.")
    require(not session.jobs.is_running(SCAN_JOB), "A scan is already running.")
    session.writer.require_writable()
    model = session.models.active
    clock = session.store.clock

    def work(progress: Progress) -> StoreChange:
        report = Report()
        result = scanning.scan(recordings, model, report, clock=clock, progress=progress)
        apply = partial(_add_detections, result, report)
        return StoreChange("Adding the detections", apply, session.messages.tell)

    session.jobs.start(SCAN_JOB, work, session.writer.submit, title="Scanning")


def _add_detections(result: Scan, scan_report: Report, draft: Store, _: Progress) -> Report:
    # This runs again if the store is saved meanwhile, so the scan's own report is left as it is.
    report = Report()
    report.extend(scan_report)
    added = scanning.add_to_store(draft, result, report)
    found = counted(len(result.detections), "call")
    report.notes.append(f"The scan found {found}, {added:,} of them new.")
    return report
