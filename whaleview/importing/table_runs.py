"""Record the rows of other programs' tables as their detectors' runs."""

import numpy as np

from whaleview.importing.entries import Entries
from whaleview.store.contents import Contents
from whaleview.store.runs import add_detections, add_imported_run
from whaleview.store.season_schema import Detections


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
