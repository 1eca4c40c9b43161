"""Scanning long recordings, and what is reported from a scan."""

import json

import numpy as np
import pytest
from scipy.signal import resample_poly

import whaleview
from tests.support import plain_labels, read_csv, shorten_blocks, with_calls, write
from whaleview import Report, Store, recordings_in, scan
from whaleview.base.errors import Cancelled
from whaleview.detection import scan_blocks
from whaleview.evaluation.annotated import match

# Some lie at the ends, across the join of two blocks (458.752 s), or close together.
CALLS_S = [0.3, 61, 199.5, 300, 302, 458.3, 598.6]


@pytest.fixture(scope="module")
def sea():
    return with_calls(CALLS_S, 600)


def detect(path, model, **options):
    return scan(recordings_in([path], Report()), model, Report(), **options).detections


def numbers(detections, file_starts_s=None):
    """Return (detections, 3): start, end and probability. The starts are by the end of a name."""
    rows = []
    for detection in detections:
        offset_s = (file_starts_s or {}).get(detection.path[-10:], 0)
        start_s = detection.start_s + offset_s
        rows.append((start_s, detection.end_s + offset_s, detection.probability))
    return np.array(rows)


def test_one_detection_for_each_call_with_its_bounds(sea, model, tmp_path):
    bounds = numbers(detect(write(tmp_path / "a.wav", sea), model))[:, :2]
    np.testing.assert_allclose(bounds, np.add.outer(CALLS_S, [0, 1]), atol=0.3)


@pytest.mark.parametrize("name", ["upcall-hmm", "thesis-gmm"])
def test_neither_blocks_nor_files_change_the_result(sea, name, tmp_path, monkeypatch):
    model = whaleview.load_model(name)
    expected = numbers(detect(write(tmp_path / "a.wav", sea), model, min_probability=0.005))
    assert len(expected) >= 3
    for stamp, piece in zip(
        ("000000", "000320", "000321"), np.split(sea, [400_000, 402_000]), strict=True
    ):
        write(tmp_path / "cut" / f"x_20090328_{stamp}.wav", piece)
    shorten_blocks(monkeypatch, 3)
    cut = detect(tmp_path / "cut", model, min_probability=0.005)
    np.testing.assert_allclose(
        numbers(cut, {"000320.wav": 200, "000321.wav": 201}), expected, atol=2e-3
    )


def test_any_rate_and_channel(sea, model, tmp_path):
    calls = resample_poly(sea[:140_000], 441, 20)
    path = write(tmp_path / "a.flac", np.stack([np.zeros_like(calls), calls, calls], axis=1), 44100)
    detections = detect(path, model)
    assert [(round(one.start_s), one.channel) for one in detections] == [(0, 1), (61, 1)]
    assert detect(path, model, channel=0) == []


def test_an_interrupted_scan_carries_on(sea, model, tmp_path, monkeypatch):
    shorten_blocks(monkeypatch, 2)
    path = write(tmp_path / "a.wav", sea)
    expected = detect(path, model)

    def stop_halfway(stage, fraction):
        if stage == "Scanning" and fraction >= 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        detect(path, model, progress=stop_halfway)
    scanned = []
    real = scan_blocks.scan_block
    monkeypatch.setattr(scan_blocks, "scan_block", lambda *given: scanned.append(1) or real(*given))
    assert detect(path, model) == expected
    assert len(scanned) == 5


def test_a_bad_file_does_not_take_its_neighbours_with_it(sea, cli, tmp_path):
    write(tmp_path / "in" / "x_20090328_000000.wav", sea[:200_000])
    write(tmp_path / "in" / "x_20090328_000140.wav", np.full(20_000, np.nan), subtype="FLOAT")
    assert "000140" in cli("scan", tmp_path / "in", "--out", tmp_path / "out.csv", status=1).err
    assert [round(float(row["start"])) for row in read_csv(tmp_path / "out.csv")] == [0, 61]


def test_scanning_again_keeps_verdicts(sea, cli, tmp_path):
    command = "scan", write(tmp_path / "a.wav", sea), "--store", tmp_path / "s.h5"
    cli(*command)
    with Store.open(tmp_path / "s.h5") as store:
        store.relabel(store.names[1], 0)
    before = plain_labels(tmp_path / "s.h5")
    cli(*command, "--min-probability", 0.4)
    assert plain_labels(tmp_path / "s.h5") == before
    assert len(before) == len(CALLS_S)


def test_a_box_is_found_once_and_within_half_a_second():
    bounds_s = np.array([[9.0, 10.2], [10.2, 11.0], [21.2, 22.0], [30.0, 31.0]])
    assert match(bounds_s, np.array([1, 2, 3, 4]), np.array([[10, 11], [20, 21]])).tolist() == [
        False,
        True,
        False,
        False,
    ]


def test_evaluate_judges_a_scan_against_annotations(sea, cli, tmp_path):
    write(tmp_path / "in" / "a.wav", sea)
    write(tmp_path / "in" / "b.wav", with_calls([100], 180, seed=1))
    rows = "".join(f"a.wav,{start},{start + 1},1\n" for start in [*CALLS_S, 30])
    (tmp_path / "t.csv").write_text("filename,start,end,label\n" + rows)
    result = json.loads(
        cli("evaluate", tmp_path / "in", "--labels", tmp_path / "t.csv", "--json").out
    )
    figures = result["models"][0]["scan"]["unseen"]
    assert figures["recall"] == 7 / 8
    assert figures["average_precision"] == pytest.approx(7 / 8, abs=0.02)
    assert figures["false_alarms_an_hour_without_calls"] == pytest.approx(20)


def test_real_recordings_are_scanned_well_and_marked_as_seen(data, model):
    folder = data / "recordings"
    store = whaleview.read_source([folder], [folder / "upcalls" / "annotations.csv"])
    figures = whaleview.evaluate_scan(store, model, Report())
    assert figures["unseen"]["recordings"] == 0
    assert figures["seen"]["average_precision"] > 0.9
    assert figures["seen"]["recall"] > 0.8


@pytest.mark.wine_lacks("Dask's LocalCluster never starts")
def test_a_cluster_that_loses_a_worker_gives_the_local_result(sea, model, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    psutil = pytest.importorskip("psutil")
    shorten_blocks(monkeypatch, 1)
    path = write(tmp_path / "a.wav", np.tile(sea, 3))
    expected = detect(path, model)
    killed = []
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster:

        def kill_a_worker(stage, fraction):
            if stage == "Scanning" and fraction > 0.2 and not killed:
                killed.append(cluster.workers[0].pid)
                psutil.Process(killed[0]).kill()

        assert (
            detect(path, model, scheduler=cluster.scheduler_address, progress=kill_a_worker)
            == expected
        )
    assert killed
