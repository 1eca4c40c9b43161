"""Add the result of a finished scan to a store."""

from collections import Counter
from collections.abc import Mapping, Sequence

from whaleview.audio.clock import Clock
from whaleview.audio.reading import printable
from whaleview.base.labels import DEFAULT_CLASS
from whaleview.base.progress import Progress
from whaleview.base.report import Report, some_of
from whaleview.detection.scan_findings import Findings, FoundCall, ScannedFile, TriedSpan
from whaleview.detection.scan_listing import Listing
from whaleview.detection.scan_results import Detection, Scan, ScanSource
from whaleview.detection.scan_runs import run_of
from whaleview.detection.scan_storing import store_findings
from whaleview.store.season_schema import Outcome, Runs
from whaleview.store.store import Store


def add_result(store: Store, result: Scan, report: Report, progress: Progress) -> None:
    """Add a result's recordings, runs, detections and coverage.

    One that no scan made has a run whose settings are unknown, and no coverage. Outranked
    detections are added too, since each still needs a verdict before its class can be absent.
    """
    if len(result._sources) < 2:
        source = result._sources[0] if result._sources else None
        _add_run(store, result, source, result.detections, report, progress)
        return
    detections = result.detections + result.outranked
    for source in result._sources:
        class_name = source.class_name
        own = [detection for detection in detections if detection.class_name == class_name]
        _add_run(store, result, source, own, report, progress)


def _add_run(
    store: Store,
    result: Scan,
    source: ScanSource | None,
    detections: Sequence[Detection],
    report: Report,
    progress: Progress,
) -> None:
    if source is None:
        run = Runs(1, detector=result.model_name, class_name=DEFAULT_CLASS)
    else:
        run = run_of(source.store, source.run_id)
    listing = Listing(store, result.names, source.clock if source else Clock(), run)
    # The scan has said what is wrong with its files.
    listing.advance(Report(), progress)
    row_of_path = listing.row_of_path()
    findings = _searched(detections, source, row_of_path, report) if source else Findings()
    findings.calls = [
        FoundCall(
            recording=row_of_path[detection.path],
            start=detection.start_s,
            end=detection.end_s,
            score=detection.score,
            probability=detection.probability,
            low_hz=detection.low_hz,
            high_hz=detection.high_hz,
            channel=detection.channel,
        )
        for detection in detections
    ]
    store_findings(store, listing.run_id, findings, listing.name_of_row(), report)


def _searched(
    detections: Sequence[Detection],
    source: ScanSource,
    row_of_path: Mapping[str, int],
    report: Report,
) -> Findings:
    """Return the scan's files and coverage, by the rows of the store that they are added to."""
    scanned = source.store
    found = scanned.clips.recording[scanned.detections.clip[source.detection_rows()]]
    taken_out = Counter(map(source.path_of, found.tolist()))
    taken_out -= Counter(detection.path for detection in detections)
    if taken_out:
        report.notes.append(
            f"Detections were taken out of the scan of {some_of(list(map(printable, taken_out)))},"
            " so that audio does not count as searched."
        )

    findings = Findings()
    recordings = scanned.recordings
    for row, path in source.path_of_row.items():
        findings.files[row_of_path[path]] = ScannedFile(
            path=scanned.audio_path(recordings.path[row]),
            size=int(recordings.file_size[row]),
            modified_ns=int(recordings.file_modified_ns[row]),
            file_hash=int(recordings.file_hash[row]),
        )
    coverage = source.coverage
    columns = (coverage.recording, coverage.channel, coverage.start, coverage.end, coverage.outcome)
    for row, channel, start_s, end_s, outcome in zip(*(c.tolist() for c in columns), strict=True):
        path = source.path_of(row)
        if path not in taken_out:
            span = TriedSpan(start_s, end_s, Outcome(outcome))
            findings.add_span(row_of_path[path], channel, span)
    return findings
