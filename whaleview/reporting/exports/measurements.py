"""Exporting a row of measurements for each clip."""

from collections.abc import Iterable

from whaleview.inspection.measuring import measured_clips
from whaleview.reporting.exports.labels import label_cells, write_columns
from whaleview.reporting.exports.request import ExportRequest
from whaleview.store.clip_classes import main_classes_of
from whaleview.store.clip_table import clip_columns

# Enough for a click at 500 kHz, and for a blue whale's tone.
TIME_DECIMALS = 6
OTHER_DECIMALS = 2


def write_measurements(request: ExportRequest) -> None:
    """Write each clip's name, label and place, and then its measurements."""
    store = request.store
    rows = request.rows
    measured = measured_clips(store, rows, request.progress)
    table = clip_columns(store, rows)
    classes = main_classes_of(store, rows) if request.class_name is None else None
    names = store.classes.name
    cells: dict[str, Iterable[object]] = {
        "clip_name": table["clip_name"],
        "class": names.tolist(classes.class_index) if classes else table["class"],
        "label": label_cells(classes.label if classes else store.clips.label[rows]),
        "deployment": table["deployment"],
        "datetime": table["datetime"],
        "file": table["file"],
        "channel": (measured.channel + 1).tolist(),
        "start": measured.start_s.round(TIME_DECIMALS).tolist(),
        "end": measured.end_s.round(TIME_DECIMALS).tolist(),
        "band_from": measured.band_sources,
    }
    for name, values in measured.columns.items():
        decimals = TIME_DECIMALS if name.startswith("duration") else OTHER_DECIMALS
        cells[name] = values.round(decimals).tolist()
    write_columns(request.out, cells, request.for_excel)
    request.report.skipped += [
        f"{store.clips.name[row]} was not measured: {error}"
        for row, error in sorted(measured.failures.items())
    ]
