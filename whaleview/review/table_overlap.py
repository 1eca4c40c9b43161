"""Finding whether tables would replace scores that a store has, before they are imported."""

from collections.abc import Sequence
from dataclasses import replace

from whaleview.base.progress import Progress
from whaleview.base.report import counted, some_of
from whaleview.importing.sources import split_stores
from whaleview.review.opening import OpenRequest, TablesRefused, add_request
from whaleview.review.table_preview import TablePreview
from whaleview.store.runs import detector_names, replaced_score_count
from whaleview.store.store import Store
from whaleview.store.view import StoreView


def known_detectors(store: StoreView, preview: TablePreview) -> Sequence[str]:
    """Return those of the tables' detectors that the store has already."""
    names = {" ".join(one.detector.split()) for one in preview.given}
    return [name for name in detector_names(store.runs, only_imported=True) if name in names]


def replacement_warning(
    store: StoreView, request: OpenRequest, preview: TablePreview, progress: Progress
) -> str:
    """Any row of any table may replace a score, so all are imported into a copy of the store."""
    names = known_detectors(store, preview)
    if not names:
        return ""
    tables = list(preview.group.paths)
    choices = dict.fromkeys(tables, replace(preview.choices, searched=False))
    request = replace(request, paths=split_stores(request.paths)[1], tables=tables, choices=choices)
    draft = Store.copy_of(store)
    try:
        add_request(draft, request, progress)
    except TablesRefused:  # the import will say why, and replace nothing
        return ""
    count = replaced_score_count(store.detections, draft.detections)
    if not count:
        return ""
    return (
        f"It would replace {counted(count, 'score')} that the store has for"
        f" {some_of([repr(name) for name in names])}. To keep both, give this one another name."
    )
