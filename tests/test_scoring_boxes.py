"""A model with a short window scores a box, and not the sounds beside it."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from sklearn.metrics import roc_auc_score

import whaleview
from tests.songs import NOTE, RATE_HZ, SETTINGS, STEP, song, songs
from tests.support import read_csv, with_calls, write
from whaleview.base.progress import silent
from whaleview.importing.clip_loading import load_clip
from whaleview.training.dataset import load_dataset


def notes_of(store):
    """Each box's own samples, cut without whaleview."""
    return np.stack(
        [
            soundfile.read(store.audio_path(path), NOTE, round(start_s * RATE_HZ), dtype="float32")[
                0
            ]
            for path, start_s in zip(store.clips.path.tolist(), store.clips.start, strict=True)
        ]
    )


@pytest.fixture(scope="module")
def recipe():
    return whaleview.load_recipe("thesis-left-right").changed(SETTINGS)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return songs(tmp_path_factory.mktemp("taught"), range(6))


@pytest.fixture(scope="module")
def note_model(taught, recipe):
    return whaleview.train(whaleview.read_source(*taught), recipe)


@pytest.fixture
def unseen(tmp_path):
    return songs(tmp_path, [10, 11])


def test_training_takes_every_box_at_its_own_length(taught, recipe, note_model):
    store = whaleview.read_source(*taught)
    report = whaleview.Report()
    data = load_dataset(store, np.arange(len(store)), recipe.build_front_end(), 0, report, silent)
    np.testing.assert_array_equal(data.training_set.clips, notes_of(store))
    assert not report.notes
    assert note_model.card.window_s == 0.1


def test_boxes_shorter_than_the_recipes_frames_get_a_window_that_holds_three(taught):
    store = whaleview.read_source(*taught)
    report = whaleview.Report()
    data = load_dataset(store, np.arange(9), whaleview.CepstralFrontEnd(), 0, report, silent)
    assert data.training_set.clips.shape[1] == 512 + 2 * 166
    assert "too short for the recipe's frames" in report.notes[0]


@pytest.mark.parametrize("window_s", [0, 3])
def test_a_long_window_is_filled_from_the_recording_in_training_and_scoring(tmp_path, window_s):
    samples = with_calls([4.5], 30)
    write(tmp_path / "sea.wav", samples, subtype="FLOAT")
    lines = ["file,start,end,label", "sea,0.25,0.75,0", "sea,4.5,5.5,0", "sea,10,13,1"]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    store = whaleview.read_source(tmp_path / "sea.wav", tmp_path / "t.csv")
    report = whaleview.Report()
    data = load_dataset(store, np.arange(3), whaleview.CepstralFrontEnd(), window_s, report, silent)
    windows = [samples[:6000], samples[7000:13000], samples[20000:26000]]
    np.testing.assert_array_equal(data.training_set.clips, windows)
    assert data.boxes_s.tolist() == [[0.25, 0.75], [1, 2], [0, 3]]

    model = whaleview.load_model("thesis-left-right")
    model = replace(model, card=replace(model.card, window_s=3.0))
    scores = whaleview.scored(store, model)[0].scores()
    assert scores == pytest.approx(model.score(np.stack(windows), 2000), rel=1e-4)
    sound = load_clip(store, 1)
    assert np.add(model.explain(sound).window_s, sound.start_s) == pytest.approx([3.5, 6.5])


def test_each_box_gets_its_own_score_whether_computed_or_cached(unseen, note_model):
    for _ in ("computed", "cached"):
        store = whaleview.read_source(*unseen)
        scores = whaleview.scored(store, note_model)[0].scores()
        assert scores == pytest.approx(note_model.score(notes_of(store), RATE_HZ), rel=1e-4)
    assert len(set(store.clips.hash)) < len(store), "boxes near the edges share their hashes"
    assert roc_auc_score(store.clips.label, scores) == 1


def test_the_cache_does_not_give_a_box_the_score_of_one_beside_it(unseen, note_model, tmp_path):
    for start_s, is_call in ((0.1, True), (0.3, False)):
        (tmp_path / "one.csv").write_text(f"file,start,end\nsong10,{start_s},{start_s + 0.1}\n")
        store = whaleview.read_source(unseen[0], tmp_path / "one.csv")
        assert (whaleview.scored(store, note_model)[0].probabilities()[0] > 0.5) == is_call


def test_each_training_box_has_its_own_out_of_fold_score(taught, note_model):
    store = whaleview.read_source(*taught)
    (table,) = whaleview.scored(store, note_model)
    assert table.seen().all()
    assert len(set(table.held_out_scores())) == len(store)
    assert roc_auc_score(store.clips.label, table.held_out_scores()) == 1


def test_a_box_beside_a_training_box_is_unseen(taught, note_model, tmp_path):
    (tmp_path / "t.csv").write_text("file,start,end\nsong0,0.1,0.2\nsong0,0.2,0.3\n")
    (table,) = whaleview.scored(whaleview.read_source(taught[0], tmp_path / "t.csv"), note_model)
    assert table.seen().tolist() == [True, False]


def test_the_path_and_the_call_lie_in_the_box(unseen, note_model, cli, tmp_path):
    whaleview.save_model(note_model, tmp_path / "m.h5")
    with whaleview.Store.create(tmp_path / "s.h5") as store:
        whaleview.import_files(store, *unseen)
        clips = store.clips.snapshot()
    boxes_s = dict(zip(clips.name.tolist(), zip(clips.start, clips.end, strict=True), strict=True))
    for command, column in (("frames", "time"), ("score", "call_start"), ("score", "call_end")):
        cli(command, tmp_path / "s.h5", "--model", tmp_path / "m.h5", "--out", tmp_path / "o.csv")
        rows = [row for row in read_csv(tmp_path / "o.csv") if row[column]]
        assert len(rows) >= 10
        for row in rows:
            start_s, end_s = boxes_s[row["clip_name"]]
            assert start_s - 1e-3 <= float(row[column]) <= end_s + 1e-3


def test_all_paths_are_those_of_the_boxes(unseen, note_model):
    store = whaleview.read_source(*unseen)
    traced = whaleview.trace_paths(store, model=note_model)
    np.testing.assert_array_equal(traced.states, note_model.paths(notes_of(store)))


def test_the_averages_are_of_the_boxes_however_few_their_samples(unseen, note_model):
    model = replace(note_model, card=replace(note_model.card, window_s=160 / RATE_HZ))
    surveyed = whaleview.survey(whaleview.read_source(*unseen), model)
    assert "clipped" not in surveyed.outliers.values()
    for label, hertz in ((1, 2000), (0, 1000)):
        average_db = surveyed.averages_db[label]
        assert average_db.shape[1] >= 16
        peak_hz = average_db.mean(axis=1).argmax() / (len(average_db) - 1) * RATE_HZ / 2
        assert peak_hz == pytest.approx(hertz, rel=0.1)


def test_adapting_tests_on_the_boxes(unseen, note_model):
    before = whaleview.adapt(whaleview.read_source(*unseen), note_model).before
    assert before["clips"] and before["false_positives"] == before["false_negatives"] == 0


def test_the_best_channel_is_the_one_with_the_call_in_the_box(note_model, tmp_path):
    louder = 3 * np.roll(song(1), STEP)
    write(tmp_path / "two.wav", np.column_stack([louder, song(2)]), RATE_HZ, subtype="FLOAT")
    (tmp_path / "t.csv").write_text("file,start,end\ntwo,1.3,1.4\ntwo,1.5,1.6\n")
    store = whaleview.read_source(tmp_path / "two.wav", tmp_path / "t.csv")
    assert [load_clip(store, row, note_model).channel for row in (0, 1)] == [1, 0]


def test_the_default_model_takes_a_short_box_with_its_surroundings(model, tmp_path):
    samples = with_calls([4.5], 10)
    write(tmp_path / "sea.wav", samples, subtype="FLOAT")
    (tmp_path / "t.csv").write_text("file,start,end\nsea,4.5,5.5\nsea,0.1,0.4\nsea,6,9\n")
    store = whaleview.read_source(tmp_path / "sea.wav", tmp_path / "t.csv")
    cuts = {4.5: samples[8000:12000], 0.1: samples[:4000], 6: samples[12000:18000]}
    expected = [model.score(cuts[start_s], 2000)[0] for start_s in store.clips.start]
    assert whaleview.scored(store, model)[0].scores() == pytest.approx(expected, abs=1e-3)


def test_a_finchs_syllable_is_told_from_the_others_in_its_song(data, recipe, tmp_path):
    folder = data / "calls" / "finch"
    names = sorted(path.name for path in folder.glob("*.flac"))
    stores = []
    for chosen in (names[:12], names[12:22]):
        lines = [
            f"{row['filename']},{row['start']},{row['end']},{int(row['label'] == 'syllable_5')}"
            for row in read_csv(folder / "annotations.csv")
            if row["filename"] in chosen
        ]
        (tmp_path / "t.csv").write_text("\n".join(["filename,start,end,label", *lines]))
        stores.append(whaleview.read_source([folder / name for name in chosen], tmp_path / "t.csv"))
    (table,) = whaleview.scored(stores[1], whaleview.train(stores[0], recipe))
    assert roc_auc_score(stores[1].clips.label, table.scores()) > 0.99
