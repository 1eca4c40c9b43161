"""Record the rows of other programs' tables as their detectors' runs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.progress import Progress
from whaleview.base.report import counted, some_of
from whaleview.importing.dated_rows import sites_in_name
from whaleview.importing.entries import Entries
from whaleview.importing.searched_audio import record_as_searched
from whaleview.importing.table_files import TableFiles
from whaleview.importing.table_import import TableImport
from whaleview.store.contents import Contents
from whaleview.store.runs import add_detections, add_imported_run
from whaleview.store.season_schema import NO_RECORDING, Detections


def add_table_runs(contents: Contents, entries: Entries) -> None:
    """Add a run for each detector and class among the entries, with its detections."""
    detectors, detector_of_entry = entries.detector.factorize()
    class_names, class_of_entry = entries.class_name.factorize()
    pairs = detector_of_entry * len(class_names) + class_of_entry
    for pair in np.unique(pairs).tolist():
        detector = detectors[pair // len(class_names)]
        if not detector:
            continue
        chosen = np.flatnonzero(pairs == pair)
        class_name = class_names[pair % len(class_names)]
        lower_is_better = bool(entries.lower_is_better[chosen[0]])
        run_id = add_imported_run(contents, detector, class_name, lower_is_better)
        found = Detections(
            len(chosen), run=run_id, clip=entries.clip[chosen], score=entries.score[chosen]
        )
        add_detections(contents, found)


def add_table_coverage(
    contents: Contents,
    folder: Path,
    rows: Ints,
    entries: Entries,
    detector: str,
    is_class_stated: bool,
    table_import: TableImport,
    progress: Progress,
) -> None:
    """Record that a detector searched the recordings, unless a detection may have been lost."""
    report = table_import.report
    entries = entries.take(~entries.detector.equals(""))
    class_names = set(entries.class_name.factorize(~entries.is_unknown)[0])
    # A detector's own codes are taken to be kinds of the class. An unknown word may be a species.
    if is_class_stated or not (class_names or any(map(_is_word, report.unknown_labels))):
        class_names.add(table_import.vocabulary.class_name)
    why = ""
    if table_import.counts.skipped_count or table_import.has_unused_table:
        why = "a table is blank or some rows could not be placed. Mend that, and import again"
    elif not class_names:
        why = "no row names a class that whaleview knows. Give --class or --map"
    if why:
        report.skipped.append(f"--searched, because {why}")
        return

    run_ids = []
    is_lower = bool(entries.lower_is_better.any())
    for name in sorted(class_names):
        # Whatever may be of the class has to be reviewed in it, or its day could pass for quiet.
        others = entries.take(_may_be_of(contents, entries, name))
        others.put("class_name", slice(None), name)
        add_table_runs(contents, others)
        for own in entries.detector.factorize()[0] or [detector]:
            run_ids.append(add_imported_run(contents, own, name, is_lower))
    record_as_searched(contents, folder, run_ids, rows, progress)
    classes = ", ".join(sorted(class_names))
    sites = list(filter(None, contents.recordings.deployment.factorize(rows)[0]))
    where = f", at {some_of(sites)}" if sites else ""
    report.notes.append(f"Searched for {classes}: {counted(len(rows), 'recording')}{where}.")


def searched_recordings(
    files: TableFiles, are_given: bool, table_names: Sequence[Sequence[str]], with_rows: Ints
) -> Ints:
    """Return the recordings that tables stand for: those given, or else those of their sites.

    One site's log must never show an absence at another. Its sites are those that it has a row
    at, or is named after. If it is named after any, no others count even if they were given.
    `table_names` has each table's sheet and file, and `with_rows` has each row's recording.
    """
    rows = np.setdiff1d(files.recordings, NO_RECORDING)
    recordings = files.store.recordings
    sites, site_of_row = recordings.deployment.factorize(rows)
    all_sites = files.store.deployments.name.tolist()
    named_sites = {site for names in table_names for site in sites_in_name(names, all_sites)}
    if len(sites) < 2 or (are_given and not named_sites):
        return rows
    with_rows = np.setdiff1d(with_rows, NO_RECORDING)
    own = {*named_sites, *recordings.deployment.factorize(with_rows)[0]}
    return np.asarray(rows[np.array([site in own for site in sites])[site_of_row]])


def _is_word(text: str) -> bool:
    return any(map(str.isalpha, text))


def _may_be_of(contents: Contents, entries: Entries, class_name: str) -> Mask:
    """Return which entries are unknown, or of the class's species or one of its call types."""
    own = contents.classes.require(class_name)
    names, class_of_entry = entries.class_name.factorize()
    others = map(contents.classes.require, names)
    is_related = np.array([own.includes(one) or one.includes(own) for one in others], bool)
    return np.asarray(entries.is_unknown | is_related[class_of_entry])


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
            yield f"This import has {detections} of the detector '{name}', {scores}."
