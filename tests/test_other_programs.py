"""Tables in other programs' layouts, imported beside their audio."""

import pytest

import whaleview
from tests.support import noise, write

SITE = "SITE_EST_20210301_000000.wav"
SEQUENCE = [f"ST01_20210301_{time}.wav" for time in ("000000", "000210", "000420")]


@pytest.fixture
def imported(cli, data, tmp_path):
    def run(table, audio, *options, status=0, seconds=130):
        for seed, name in enumerate([audio] if isinstance(audio, str) else audio):
            write(tmp_path / "audio" / name, noise(seconds / 2, seed), 1000)
        arguments = (tmp_path / "audio", "--labels", data / "cases" / table, *options)
        ran = cli("import", *arguments, "--store", tmp_path / "s.h5", status=status)
        ran.store = whaleview.read_source(tmp_path / "s.h5") if status < 2 else None
        return ran

    return run


def spans(store):
    return list(zip(store.clips.start.tolist(), store.clips.end.tolist(), strict=True))


def said(store):
    """Return each clip's labels, for the classes that it has one for."""
    views = [store.for_class(name) for name in store.classes.name.tolist()]
    return [
        {view.class_name: view.clips.label[row] for view in views if view.clips.label[row] >= 0}
        for row in range(len(store))
    ]


@pytest.mark.parametrize(("table", "others"), [("begin-time.csv", 2), ("warbler.csv", 1)])
def test_rows_for_other_files_do_not_land_on_the_only_one(imported, table, others):
    ran = imported(table, "200101_100000.wav")
    assert len(ran.store) == 1 and f"1 made new clips, {others} had no audio" in ran.err


def test_warbler_gives_kilohertz(imported):
    clips = imported("warbler.csv", "200101_100000.wav").store.clips
    assert (clips.low_hz[0], clips.high_hz[0]) == (50, 200)


def test_one_time_gets_a_span_around_it(imported):
    store = imported("timestamp.csv", "site_01.wav", seconds=200).store
    assert spans(store) == [(19.5, 21.5), (74.25, 76.25), (159, 161)]
    assert said(store) == [{"up-call": 1}] * 3


def test_a_duration_stands_for_an_end(imported):
    store = imported("start-duration.csv", "site_01.wav", seconds=200).store
    assert spans(store) == [(20.5, 23.5), (75.25, 78.25), (160, 163)]
    assert said(store) == [{"up-call": 1}] * 3


@pytest.mark.parametrize(
    ("table", "audio", "detector", "starts_s", "scores"),
    [
        ("kaleidoscope.csv", "site_01.wav", "Kaleidoscope", [3, 30], [0.91, 0.62]),
        ("birdnet.csv", "rec.wav", "BirdNET", [0, 30], [0.91, 0.6]),
        ("birdnet-raven.txt", "rec.wav", "BirdNET", [0, 30], [0.91, 0.6]),
        ("ketos-detections.csv", "rec.wav", "ketos-detections", [0, 5, 10], [0.15, 0.99, 0.8]),
    ],
)
def test_a_detectors_rows_are_a_run_and_no_labels(
    imported, table, audio, detector, starts_s, scores
):
    store = imported(table, audio).store
    assert store.clips.start.tolist() == starts_s and not any(said(store))
    assert set(store.runs.detector.tolist()) == {detector}
    assert store.detections.score[store.detections.clip.argsort()].tolist() == scores
    assert store.runs.lower_is_better.any() == (detector == "Kaleidoscope")
    if detector == "BirdNET":
        assert store.candidates.tolist() == [True, False]
        assert "Right whale" in store.clips.details_of(0).values()


def test_times_count_through_a_sequence_of_files(imported):
    store = imported("raven-sequence.txt", SEQUENCE).store
    assert store.clips.path.tolist() == [f"audio/{name}" for name in SEQUENCE]
    assert spans(store) == [(20, 22), (20, 22), (40, 42)] and not any(said(store))
    assert store.runs.lower_is_better.tolist() == [1]


@pytest.mark.parametrize("given", [SEQUENCE[1:], SEQUENCE[1]])
def test_a_sequence_that_lacks_a_file_is_refused(imported, given):
    assert "start:sequence" in imported("raven-sequence.txt", given, status=2).err


def test_an_analysts_own_codes_are_pointed_out_and_never_guessed(imported):
    ran = imported("rec.validation.txt", "rec.wav")
    assert said(ran.store) == [{}] * 3 and "--column label=validation" in ran.err
    options = ["--column", "label=validation", *"--map r=1 --map n=0 --map h=humpback".split()]
    store = imported("rec.validation.txt", "rec.wav", *options).store
    assert said(store) == [{"up-call": 1}, {"up-call": 0}, {"humpback": 1}]


def test_a_sei_whales_code_is_no_up_call(imported):
    store = imported("rec.sei.txt", "rec.wav").store
    assert said(store) == [{}, {}] and store.for_class("sei").candidates.all()


def test_species_and_call_type_name_a_class_together(imported):
    store = imported("rec.gunshot.txt", "rec.wav").store
    assert said(store) == [{"up-call": 1}, {"gunshot": 1}, {"moan": 1}]


def test_ketos_counts_classes_from_zero(imported):
    ran = imported("ketos-from-zero.csv", "rec.wav")
    assert said(ran.store) == [{}, {}] and "0 may be a class" in ran.err
    ran = imported("ketos-from-zero.csv", "rec.wav", "--map", "0=up-call")
    assert said(ran.store) == [{"up-call": 1}] * 2 and "may be a class" not in ran.err


def test_rows_need_no_label(imported):
    store = imported("start-stop.csv", "rec.wav").store
    assert spans(store) == [(0.52, 1.68), (10.7, 11.9)] and not any(said(store))


def test_a_bad_row_is_named_and_the_rest_are_read(imported):
    ran = imported("one-bad-row.csv", "rec.wav", status=1)
    assert spans(ran.store) == [(1.4, 3.6), (10, 12)]
    assert "line 4" in ran.err and "2 made new clips, 1 could not be used" in ran.err


def test_pamlab_counts_channels_from_zero(imported):
    store = imported("pamlab.log", "AMAR001.1.20210301T000000Z.wav").store
    assert spans(store) == [(5.8, 7.0), (20.1, 21.3)]
    assert store.clips.channel.tolist() == store.clips.any_channel.tolist() == [0, 0]


@pytest.mark.parametrize(
    "table",
    [
        "aplose-detector.csv",
        "pamguard-annotation.csv",
        "pamguard-detector.csv",
        "pamguard.sqlite3",
        "lfdcs.csv",
    ],
)
def test_date_times_find_their_recording(imported, table):
    options = ["--zone", "UTC"] if table == "lfdcs.csv" else []
    store = imported(table, SITE, *options).store
    assert spans(store) == [(20.25, 21.45), (70.5, 71.5)]
    assert (store.clips.low_hz[0], store.clips.high_hz[0]) == (70, 190)


def test_noaas_categories_are_labels(imported):
    store = imported("noaa-log.csv", SITE).store
    assert spans(store) == [(20, 22), (70, 72)]
    assert said(store) == [{"up-call": 1}, {"up-call": 2}]


@pytest.mark.parametrize("table", ["lfdcs.csv", "triton-log.xlsx"])
def test_a_zone_is_asked_for_and_never_assumed(imported, table):
    assert "--zone" in imported(table, SITE, status=2).err
    store = imported(table, SITE, "--zone", "UTC").store
    assert store.clips.start.tolist() == pytest.approx([20, 70], abs=0.5)


def test_a_database_gives_its_annotations_and_its_detector(imported):
    ran = imported("pamguard.sqlite3", SITE)
    assert said(ran.store) == [{"up-call": 1}, {}] and "PamguardModules" in ran.err
    assert ran.store.runs.detector.tolist() == ["Right_Whale_Edge_Detector"]
    assert ran.store.detections.score.tolist() == [11, 6]


def test_a_file_may_be_named_like_a_total(imported):
    store = imported("named-total.csv", ["first.wav", "total.wav", "sum.wav"], seconds=2).store
    assert [store.label(f"{name}.wav") for name in ("first", "total", "sum")] == [1, 0, 1]
