"""Short syllables of several classes: scanning for them together, and counting their confusion."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from sklearn.metrics import average_precision_score, confusion_matrix

import whaleview
from tests.birds import SYLLABLE_S, TAUGHT, annotated
from tests.support import read_csv, write
from whaleview import AnnotatedRecording, Detection, Store, WhaleviewError
from whaleview.detection.likeliest import are_in_band
from whaleview.evaluation.annotated import match
from whaleview.evaluation.class_confusion import _recording_counts
from whaleview.store.queries import reviewable

NAMES = [*TAUGHT, "none"]


def as_options(name, values):
    return [part for value in values for part in (name, value)]


def truth(folder):
    """Each syllable's start, and its class if that has a model."""
    rows = read_csv(folder / "annotations.csv")
    names = [row["label"] if row["label"] in TAUGHT else "none" for row in rows]
    return np.array([float(row["start"]) for row in rows]), names


def syllable_under(detection, starts_s):
    middle_s = (detection.start_s + detection.end_s) / 2
    (inside,) = np.nonzero((starts_s <= middle_s) & (middle_s <= starts_s + SYLLABLE_S))
    return inside[0] if len(inside) else None


@pytest.mark.parametrize("threshold", [None, 0.0, 0.9999])
def test_the_confusion_of_boxes_is_scikit_learns(bird, threshold):
    store = annotated(bird.song)
    tables = whaleview.scored(store, bird.models)
    predicted = []
    for row in np.argsort(store.clips.start):
        passing = {
            name: table.model.card.logit(table.scores()[row])
            for name, table in zip(TAUGHT, tables, strict=True)
            if table.probabilities()[row]
            >= (table.usual_threshold if threshold is None else threshold)
        }
        predicted.append(max(passing, key=passing.get, default="none"))
    result = whaleview.class_confusion(tables, [threshold] * 3)
    expected = confusion_matrix(truth(bird.song)[1], predicted, labels=NAMES)
    assert result["classes"] == TAUGHT and result["unseen"] == expected.tolist()
    assert not np.any(result["seen"]) and not result["left_out"]


def test_the_confusion_of_a_scan_is_scikit_learns(bird):
    starts_s, true = truth(bird.song)
    predicted = ["none"] * len(true)
    for detection in whaleview.scan(bird.song, bird.models, min_probability=0.01).detections:
        index = syllable_under(detection, starts_s)
        if index is None or predicted[index] != "none":
            true.append("none")
            predicted.append(detection.class_name)
        else:
            predicted[index] = detection.class_name
    expected = confusion_matrix(true, predicted, labels=NAMES)
    expected[-1, -1] = 0
    result = whaleview.scan_confusion(annotated(bird.song), bird.models, thresholds=[0.01] * 3)
    assert result["unseen"] == expected.tolist() and np.trace(expected) >= 44


def test_what_any_model_was_trained_on_is_set_apart(bird):
    store = annotated(bird.lesson)
    clips = whaleview.class_confusion(whaleview.scored(store, bird.models))
    assert not np.any(clips["unseen"]) and np.sum(clips["seen"]) == len(store)
    scans = whaleview.scan_confusion(store, bird.models)
    assert not np.any(scans["unseen"]) and np.any(scans["seen"])
    figures = whaleview.evaluate_scan(store, bird.models[0], class_name=TAUGHT[0])
    assert (figures["unseen"]["recordings"], figures["seen"]["recordings"]) == (0, 1)


def test_a_reviewers_no_is_about_one_class_only(bird):
    store = Store.in_memory()
    whaleview.scan_to_store(store, bird.song, bird.models)
    falls = np.flatnonzero(reviewable(store.for_class("fall")))
    store.relabel(store.names[falls[0]], 0, class_name="rise")
    store.relabel(store.names[falls[1]], 0, class_name="fall")
    result = whaleview.class_confusion(whaleview.scored(store, bird.models))
    assert result["left_out"] == 1 and result["unseen"][-1] == [0, 1, 0, 0]


def test_a_sound_in_another_band_is_not_a_confusion(bird):
    def one_call(start_s, band_hz):
        return AnnotatedRecording("a", 9, np.array([[start_s, start_s + 1]]), bands_hz=[band_hz])

    calls = [one_call(1, (15, 30)), one_call(5, (100, 200))]
    found = [Detection("a", start_s, start_s + 1, 0, 0.9, 100, 200, 0) for start_s in (1, 5)]
    counts = _recording_counts(calls, found, np.array([1, 0]))
    assert counts.tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0]]

    store = annotated(bird.song)
    with store.changing() as contents:
        contents.clips.put("low_hz", [0, 1], [15, 1000])
        contents.clips.put("high_hz", [0, 1], [30, 2000])
    assert are_in_band(store, np.arange(3), bird.models[:1]).tolist() == [[False, True, True]]


def test_the_next_syllable_does_not_find_a_call():
    calls_s = np.array([[1.0, 1.085]])
    assert not match(calls_s + 0.135, np.ones(1), calls_s)[0]
    assert match(calls_s + 0.05, np.ones(1), calls_s)[0]


def test_evaluate_gives_one_classs_average_precision_from_a_table_of_many(bird, cli):
    table = bird.song / "annotations.csv"
    ran = cli("evaluate", bird.song, "--labels", table, "--model", bird.model_files[0], "--json")
    (result,) = json.loads(ran.out)["models"]
    starts_s, true = truth(bird.song)
    found = whaleview.scan(bird.song, bird.models[0], min_probability=0).detections
    under = [syllable_under(one, starts_s) for one in found]
    is_hit = [index is not None and true[index] == "rise" for index in under]
    assert sum(is_hit) == true.count("rise") == result["scan"]["unseen"]["calls"]
    expected = average_precision_score(is_hit, [one.probability for one in found])
    assert result["scan"]["unseen"]["average_precision"] == pytest.approx(expected)


def test_evaluate_measures_each_class_and_prints_their_confusion(bird, cli):
    command = ["evaluate", bird.song, "--labels", bird.song / "annotations.csv"]
    command += [*as_options("--model", bird.model_files), "--map", "slow rise=slow rise"]
    everything = json.loads(cli(*command, "--json").out)
    assert [(one["class"], one["unseen"]["calls"]) for one in everything["models"]] == [
        (name, 16) for name in TAUGHT
    ]
    confusion = everything["confusion"]
    store = annotated(bird.song)
    tables = whaleview.scored(store, bird.models)
    assert confusion["unseen"] == whaleview.class_confusion(tables)["unseen"]
    assert confusion["scan"]["unseen"] == whaleview.scan_confusion(store, bird.models)["unseen"]
    lines = cli(*command).out.split("Confusion: clips not trained on\n")[1].splitlines()
    assert lines[4].split() == ["C", *TAUGHT[2].split(), *map(str, confusion["unseen"][2])]
    assert json.loads(cli(*command, "--class", "rise", "--json").out)["confusion"] is None


def test_another_analysts_table_needs_no_map_and_its_boxes_count_as_trained_on(bird, cli, tmp_path):
    header, *rows = (bird.lesson / "annotations.csv").read_text().splitlines()
    lines = [header]
    for row in rows:
        name, start, end, label = row.split(",")
        lines.append(f"{name},{float(start) - 0.004},{float(end) + 0.007},_{label.upper()}")
    (tmp_path / "theirs.csv").write_text("\n".join(lines))
    models = as_options("--model", bird.model_files)
    ran = cli("evaluate", bird.lesson, "--labels", tmp_path / "theirs.csv", *models, "--json")
    assert "matched no row" not in ran.err
    for result in json.loads(ran.out)["models"]:
        assert result["seen"]["calls"] == 8 and not result["unseen"].get("calls")


def test_wrong_arguments_are_refused(bird, model):
    store = annotated(bird.song)
    tables = whaleview.scored(store, bird.models)
    with pytest.raises(WhaleviewError, match="threshold"):
        whaleview.class_confusion(tables, [0.5])
    with pytest.raises(WhaleviewError, match="both detect rise"):
        whaleview.class_confusion([tables[0], tables[0]])
    moan = replace(model, card=replace(model.card, class_name="moan"))
    with pytest.raises(WhaleviewError, match="no such class"):
        whaleview.scan_confusion(store, [*bird.models, moan])


def listed(store):
    """The class and the bounds of all that is listed, in order of time."""
    return sorted(
        (store.clips.start[row], store.clips.end[row], name)
        for name in TAUGHT
        for row in np.flatnonzero(reviewable(store.for_class(name)))
    )


def test_scans_in_any_order_list_each_syllable_once_as_one_scan_does(bird, cli, tmp_path):
    options = ["--min-probability", 1e-3, "--out", tmp_path / "all.csv"]
    # The bird's own models seldom claim each other's syllables. This one claims every rise.
    card = bird.models[0].card
    card = replace(card, name="echo", class_name="echo", intercept=card.intercept - 1)
    models = [*bird.models, replace(bird.models[0], card=card)]
    whaleview.save_model(models[3], tmp_path / "echo.h5")
    files = [*bird.model_files, tmp_path / "echo.h5"]
    ran = cli("scan", bird.song, *as_options("--model", files), *options)
    rows = read_csv(tmp_path / "all.csv")
    together = [(float(row["start"]), float(row["end"]), row["class"]) for row in rows]
    assert "went to a likelier class" in ran.err
    starts_s, true = truth(bird.song)
    for start_s, name in zip(starts_s, true, strict=True):
        under = [one[2] for one in together if start_s < np.mean(one[:2]) < start_s + SYLLABLE_S]
        assert under == [name] or name == "none"
    for order in ((3, 2, 1, 0), (1, 0, 2, 3)):
        store = Store.in_memory()
        for index in order:
            whaleview.scan_to_store(store, bird.song, models[index], min_probability=1e-3)
        assert listed(store) == together and len(store) == len(together)


def test_a_trill_keeps_every_syllable(bird, tmp_path):
    samples, rate_hz = soundfile.read(bird.song / "song.wav")
    starts_s, true = truth(bird.song)
    syllable = samples[round(starts_s[true.index("rise")] * rate_hz) :][: int(0.08 * rate_hz)]
    quiet = samples[:rate_hz]
    trill = write(tmp_path / "a.wav", np.concatenate([quiet, *[syllable] * 6, quiet]), rate_hz)
    store = Store.in_memory()
    whaleview.scan_to_store(store, trill, bird.models[0], min_probability=0.01)
    assert np.sort(store.clips.start) == pytest.approx(1 + 0.08 * np.arange(6), abs=0.02)


def test_syllables_on_two_channels_are_each_reported_once(bird, tmp_path):
    samples, rate_hz = soundfile.read(bird.song / "song.wav")
    stereo = write(tmp_path / "a.wav", np.stack([samples, np.roll(samples, 8)], axis=1), rate_hz)
    alone = whaleview.scan(bird.song, bird.models[1]).detections
    both = whaleview.scan(stereo, bird.models[1]).detections
    assert len(alone) == len(both) == 16
