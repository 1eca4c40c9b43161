"""Record the rows of other programs' tables as their detectors' runs."""

from collections.abc import Iterator

import numpy as np

from whaleview.base.progress import Progress
from whaleview.base.report import counted
from whaleview.importing.entries import Entries
from whaleview.importing.searched_audio import record_as_searched
from whaleview.importing.table_files import TableFiles
from whaleview.importing.table_import import TableImport
from whaleview.store.contents import Contents
from whaleview.store.runs import add_detections, add_imported_run
from whaleview.store.season_schema import NO_RECORDING, Detections


def add_table_runs(contents: Contents, entries: Entries) -> list[int]:
    """Add a run for each detector and class among the entries, and return the runs' ids."""
    detectors, detector_of_entry = entries.detector.factorize()
    class_names, class_of_entry = entries.class_name.factorize()
    pairs = detector_of_entry * len(class_names) + class_of_entry
    run_ids = []
    for pair in np.unique(pairs).tolist():
        detector = detectors[pair // len(class_names)]
        if not detector:
            continue
        chosen = np.flatnonzero(pairs == pair)
        class_name = class_names[pair % len(class_names)]
        lower_is_better = bool(entries.lower_is_better[chosen[0]])
        run_ids.append(add_imported_run(contents, detector, class_name, lower_is_better))
        found = Detections(
            len(chosen), run=run_ids[-1], clip=entries.clip[chosen], score=entries.score[chosen]
        )
        add_detections(contents, found)
    return run_ids


def add_table_coverage(
    contents: Contents,
    files: TableFiles,
    run_ids: list[int],
    table_import: TableImport,
    progress: Progress,
) -> None:
    """Record that these runs searched the recordings, unless a detection may have been lost."""
    report = table_import.report
    if table_import.counts.skipped_count or table_import.has_unused_table:
        report.skipped.append(
            "--searched, because a table is blank or some rows could not be placed. Mend that, and"
            " import again"
        )
        return
    rows = np.setdiff1d(files.recordings, NO_RECORDING)
    record_as_searched(contents, files.folder, run_ids, rows, progress)
    classes, _ = contents.runs.class_name.factorize(np.isin(contents.runs.id, run_ids))
    report.notes.append(f"Searched for {', '.join(classes)}: {counted(len(rows), 'recording')}.")


def detector_notes(entries: Entries) -> Iterator[str]:
    """Say what each detector was named, and which way its scores were taken to go."""
    names, detector_of_entry = entries.detector.factorize()
    for index, name in enumerate(names):
        if name:
            is_own = detector_of_entry == index
            better = "lower" if entries.lower_is_better[is_own][0] else "higher"
            has_scores = np.isfinite(entries.score[is_own]).any()
            scores = f"whose {better} scores are better" if has_scores else "with no scores"
            detections = counted(int(is_own.sum()), "detection")
            yield f"The detector '{name}' has {detections} here, {scores}."
