"""Teaching `call-hmm` from boxes and audio as they come: it learns the call, or says why not."""

import numpy as np
import pytest

import whaleview
from tests.downsweeps import CLASS, teach
from tests.other_calls import COLUMNS, write_table
from tests.support import noise, write
from whaleview import WhaleviewError
from whaleview.dsp.resampling import resample

RATE_HZ = 2000
NO_BAND = ("filename", "start", "end", "label")
LABELS_ONLY = ("filename", "label")


@pytest.fixture
def boxes(downsweeps):
    return downsweeps.lesson.rows[:5]


@pytest.fixture
def samples(downsweeps):
    return downsweeps.lesson.read()[0]


@pytest.fixture
def recorded(downsweeps, tmp_path):
    """Writes other samples in place of the lesson's, and returns the folder."""

    def write_lesson(samples):
        write(tmp_path / "audio" / downsweeps.lesson.path.name, samples, subtype="FLOAT")
        return tmp_path / "audio"

    return write_lesson


@pytest.fixture
def has_learnt(downsweeps, tmp_path):
    """Whether a model, once saved, finds most unseen calls first and few other sounds."""

    def check(model):
        whaleview.save_model(model, tmp_path / "model.h5")
        unseen = downsweeps.unseen
        found = whaleview.scan(unseen.folder, tmp_path / "model.h5").detections
        return unseen.found_first(model) >= 0.65 and len(found) <= 2 * len(unseen.rows)

    return check


def frames_of(row, margin_s=0.0):
    return slice(*(round(RATE_HZ * at) for at in (row["start"] - margin_s, row["end"] + margin_s)))


def write_clips(folder, lesson, calls, noes, unlabelled=0):
    samples = lesson.read()[0]
    rows = []
    for number, row in enumerate(lesson.rows[:calls]):
        write(folder / f"call{number}.wav", samples[frames_of(row, 0.7)])
        rows.append({"filename": f"call{number}.wav", "label": 1})
    for number in range(noes + unlabelled):
        write(folder / f"noise{number}.wav", noise(seed=number))
    return rows + [{"filename": f"noise{number}.wav", "label": 0} for number in range(noes)]


ODD_BOXES = {
    "three": lambda rows: rows[:3],
    "no height": lambda rows: [row | {"low_hz": 200, "high_hz": 200} for row in rows],
    "upside down": lambda rows: [row | {"low_hz": 330, "high_hz": 130} for row in rows],
    "all frequencies": lambda rows: [row | {"low_hz": 0, "high_hz": 1000} for row in rows],
    "past half the rate": lambda rows: [row | {"high_hz": 5000} for row in rows],
    "no length": lambda rows: [row | {"end": row["start"]} for row in rows],
    "wild lengths": lambda rows: [
        *rows[:3],
        rows[3] | {"end": rows[3]["start"] + 0.03},
        rows[4] | {"end": rows[4]["end"] + 30},
    ],
}


@pytest.mark.parametrize("name", ODD_BOXES)
def test_odd_boxes_still_teach_the_call(name, downsweeps, boxes, has_learnt):
    assert has_learnt(teach(downsweeps.lesson.folder, ODD_BOXES[name](boxes)))


REFUSED_BOXES = {
    "two": (lambda rows: rows[:2], "at least 3 different calls .* It has 2"),
    "identical": (lambda rows: rows[:1] * 5, "It has 1"),
    "all on one call": (
        lambda rows: [rows[0] | {"start": rows[0]["start"] + step / 100} for step in range(5)],
        "It has 1",
    ),
    "only noes": (lambda rows: [row | {"label": 0} for row in rows], "It has none"),
    "far above half the rate": (
        lambda rows: [row | {"low_hz": 3000, "high_hz": 5000} for row in rows],
        "above 3,000 Hz, which audio at 2,000 Hz cannot hold",
    ),
    "just above half the rate": (
        lambda rows: [row | {"low_hz": 1100, "high_hz": 1500} for row in rows],
        "above 1,100 Hz, which audio at 2,000 Hz cannot hold",
    ),
}


@pytest.mark.parametrize("name", REFUSED_BOXES)
def test_boxes_that_cannot_teach_are_refused(name, downsweeps, boxes, cli, tmp_path):
    change, cause = REFUSED_BOXES[name]
    with pytest.raises(WhaleviewError, match=cause) as refusal:
        teach(downsweeps.lesson.folder, change(boxes))
    table = write_table(tmp_path / "boxes.csv", change(boxes))
    source = (downsweeps.lesson.folder, "--labels", table, "--class", CLASS)
    ran = cli("train", *source, "--recipe", "call-hmm", "--out", tmp_path / "model.h5", status=2)
    assert str(refusal.value) in ran.err and not (tmp_path / "model.h5").exists()


@pytest.mark.parametrize("columns", [COLUMNS, NO_BAND])
def test_boxes_at_the_very_edges_of_a_file(columns, boxes, samples, recorded, has_learnt):
    start_s = boxes[0]["start"]
    folder = recorded(samples[frames_of(boxes[0]).start : frames_of(boxes[-1]).stop])
    rows = [row | {"start": row["start"] - start_s, "end": row["end"] - start_s} for row in boxes]
    model = teach(folder, rows, columns)
    assert model.card.taught_calls == 5 and has_learnt(model)


@pytest.mark.parametrize("value", [0.0, 0.1, np.nan])
def test_boxes_on_silence_or_nan_are_named_and_left_out(
    value, boxes, samples, recorded, has_learnt
):
    samples[frames_of(boxes[0], 0.1)] = value
    report = whaleview.Report()
    model = teach(recorded(samples), boxes, report=report)
    assert ("NaN" if np.isnan(value) else "digital silence") in report.skipped[0]
    assert model.card.taught_calls == 4 and has_learnt(model)


@pytest.mark.parametrize("columns", [COLUMNS, NO_BAND])
def test_a_silent_recording_teaches_nothing(columns, boxes, samples, recorded):
    with pytest.raises(WhaleviewError, match="It has none"):
        teach(recorded(0 * samples), boxes, columns)


@pytest.mark.parametrize("columns", [COLUMNS, NO_BAND])
def test_calls_that_were_cut_out_and_joined_with_silence(
    columns, downsweeps, boxes, samples, recorded, has_learnt
):
    edited = np.zeros_like(samples)
    for row in downsweeps.lesson.rows:
        edited[frames_of(row, 0.3)] = samples[frames_of(row, 0.3)]
    model = teach(recorded(edited), boxes, columns)
    assert model.scorer.call_band_hz == pytest.approx((130, 330), rel=0.25)
    assert has_learnt(model)


@pytest.mark.parametrize(("rate_hz", "calls"), [(8000, 7), (1000, 7), (250, 5)])
def test_files_at_mixed_rates(rate_hz, calls, downsweeps, boxes, samples, recorded, has_learnt):
    folder = recorded(samples)
    write(folder / "other.wav", resample(samples, RATE_HZ, rate_hz), rate_hz, subtype="FLOAT")
    others = [row | {"filename": "other.wav"} for row in downsweeps.lesson.rows[5:7]]
    report = whaleview.Report()
    model = teach(folder, boxes + others, NO_BAND, report)
    assert model.card.taught_calls == calls and has_learnt(model)
    assert model.scorer.call_band_hz == pytest.approx((130, 330), rel=0.25)
    assert ["250 Hz, too low" in line for line in report.skipped] == [True] * (7 - calls)


@pytest.mark.parametrize(("noes", "unlabelled"), [(6, 0), (0, 6)])
def test_clips_alone_teach_the_call(noes, unlabelled, downsweeps, has_learnt, tmp_path):
    rows = write_clips(tmp_path / "clips", downsweeps.lesson, 6, noes, unlabelled)
    assert has_learnt(teach(tmp_path / "clips", rows, LABELS_ONLY))


def test_clips_that_all_hold_calls_give_no_background(downsweeps, tmp_path):
    rows = write_clips(tmp_path, downsweeps.lesson, calls=8, noes=0)
    with pytest.raises(WhaleviewError, match="Add recordings, or clips that hold no call"):
        teach(tmp_path, rows, LABELS_ONLY)


def test_unreadable_and_tiny_files_are_passed_over(
    boxes, samples, recorded, has_learnt, cli, tmp_path
):
    folder = recorded(samples)
    (folder / "junk.wav").write_bytes(b"junk" * 99)
    (folder / "empty.wav").touch()
    write(folder / "tiny.wav", samples[:3])
    table = write_table(tmp_path / "boxes.csv", [*boxes, boxes[0] | {"filename": "junk.wav"}])
    source = (folder, "--labels", table, "--class", CLASS)
    ran = cli("train", *source, "--recipe", "call-hmm", "--out", tmp_path / "m.h5", status=1)
    assert "junk.wav" in ran.err and "empty.wav" in ran.err
    assert has_learnt(whaleview.load_model(tmp_path / "m.h5"))


@pytest.mark.parametrize("silence_s", [1, 3, 10])
def test_a_call_beside_digital_silence_is_found(silence_s, downsweeps, tmp_path):
    model, unseen = downsweeps.model, downsweeps.unseen
    samples = unseen.read()[0]
    clips = [samples[frames_of(row, 0.5)] for row in unseen.rows[1:7]]
    padded = [np.pad(clip, (0, silence_s * RATE_HZ)) for clip in clips]
    for clip, longer in zip(clips, padded, strict=True):
        assert model.score(longer, RATE_HZ) > 0.5 * model.score(clip, RATE_HZ) > 0
    write(tmp_path / "gaps.wav", np.concatenate(padded), subtype="FLOAT")
    found = whaleview.scan(tmp_path, model).detections
    starts_s = 0.5 + np.cumsum([0, *map(len, padded[:-1])]) / RATE_HZ
    assert [one.start_s for one in found] == pytest.approx(starts_s, abs=0.15)


@pytest.mark.parametrize(
    "clip",
    [noise()[:10], noise()[:300], np.zeros(4000), np.ones(4000), np.eye(1, 4000, 2000)[0]],
    ids=["10 samples", "a third of a call", "silence", "an offset", "a click"],
)
def test_audio_that_can_hold_no_call_has_none(clip, downsweeps):
    explanation = downsweeps.model.explain(clip, RATE_HZ)
    assert np.isfinite(explanation.score) and explanation.probability < 0.05
    assert explanation.candidate is None and not explanation.frames.lanes[0].path.any()


@pytest.mark.parametrize(
    ("clip", "rate_hz", "cause"),
    [([], 2000, "no audio"), (np.full(4000, np.nan), 2000, "NaN"), (noise(), 250, "too low")],
)
def test_audio_that_cannot_be_scored_is_refused(clip, rate_hz, cause, downsweeps):
    with pytest.raises(WhaleviewError, match=cause):
        downsweeps.model.score(np.array(clip), rate_hz)
