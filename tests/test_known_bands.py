"""Only a band that says something about its call sizes a model."""

import numpy as np
import pytest

import whaleview
from tests.seasons import START, write_recording
from whaleview.base.labels import CALL
from whaleview.store.box_places import Place
from whaleview.store.naming import add_clips
from whaleview.store.proposals import set_proposals
from whaleview.store.runs import add_detections, add_run
from whaleview.store.schema import ClipOrigin
from whaleview.store.season_schema import Detections, Runs
from whaleview.training.call_examples import call_shape_of

CALLS_S = range(5, 125, 8)
DRAWN_HZ = (80, 240)
WHOLE_HZ = (35, 500)
SCAN = {"detector": "upcall-hmm", "low_hz": 35, "high_hz": 500}
TAUGHT_SCAN = {"detector": "taught", "low_hz": 40, "high_hz": 540, "taught_calls": 5}


@pytest.fixture
def store(tmp_path):
    write_recording(tmp_path / "sea", START, CALLS_S)
    with whaleview.Store.create(tmp_path / "store.h5") as store:
        whaleview.import_files(store, [tmp_path / "sea"])
        yield store


def add_yeses(store, count, band_hz, origin=ClipOrigin.SCAN, run=None, proposed=False):
    rows = len(store) + np.arange(count)
    with store.changing() as contents:
        for row in rows.tolist():
            place = Place(0, 0, CALLS_S[row], CALLS_S[row] + 1, *band_hz)
            box = place.as_clip(contents.recordings, str(row))
            add_clips(contents.clips, box.with_columns(origin=[origin], proposed=[proposed]))
        if run:
            run_id = add_run(contents, Runs(1, class_name=store.class_name, **run))
            add_detections(contents, Detections(count, run=run_id, clip=rows))
        if proposed:
            set_proposals(contents, store.class_name, rows, np.zeros(count))
    for row in rows.tolist():
        store.relabel(store.names[row], CALL)
    return rows.tolist()


def band_hz(store):
    shape = call_shape_of(store, whaleview.Report())
    return shape.low_hz, shape.high_hz


@pytest.mark.parametrize(
    ("found_hz", "how"),
    [
        (WHOLE_HZ, {"run": SCAN}),
        (WHOLE_HZ, {"run": SCAN, "origin": ClipOrigin.TABLE}),
        (WHOLE_HZ, {"run": {"detector": "from an old store"}}),
        ((35, 1000), {"run": SCAN | {"high_hz": 4000}}),
        ((60, 400), {"run": TAUGHT_SCAN}),
        ((60, 400), {"proposed": True}),
    ],
)
@pytest.mark.parametrize("count", [2, 8])
def test_a_detectors_own_band_neither_widens_nor_outvotes_the_boxes(store, count, found_hz, how):
    add_yeses(store, 5, DRAWN_HZ, ClipOrigin.DRAWN)
    add_yeses(store, count, found_hz, **how)
    assert band_hz(store) == DRAWN_HZ


def test_measured_bands_count(store):
    add_yeses(store, 5, DRAWN_HZ, ClipOrigin.DRAWN)
    add_yeses(store, 2, (250, 400), run=SCAN)
    assert band_hz(store) == (80, 400)


def test_a_candidate_counts_once_its_band_is_corrected_and_not_its_times(store):
    add_yeses(store, 5, DRAWN_HZ, ClipOrigin.DRAWN)
    rows = add_yeses(store, 2, (200, 450), proposed=True)
    for moved_hz, expected_hz in (((200, 450), DRAWN_HZ), ((250, 400), (80, 400))):
        for row in rows:
            store.move_box(row, Place(0, 0, CALLS_S[row], CALLS_S[row] + 1.1, *moved_hz), "ann")
        assert band_hz(store) == expected_hz


def test_with_no_other_band_the_audio_is_measured(store):
    add_yeses(store, 5, WHOLE_HZ, run=SCAN)
    low_hz, high_hz = band_hz(store)
    assert 50 < low_hz < 130 and 160 < high_hz < 300
