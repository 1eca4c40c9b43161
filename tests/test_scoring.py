"""Scoring a store's clips: bad clips, several models, and the cache."""

import json
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import whaleview
from tests.support import ROOT, noise, read_csv, with_calls, write
from whaleview import Classifier, Report, Store, scored
from whaleview.base.files import cache_folder
from whaleview.base.warning import SkippedInputWarning
from whaleview.detection import store_scoring
from whaleview.detection.score_table import ScoreTable
from whaleview.importing import audio_checks, clip_loading


@pytest.fixture(scope="module")
def quick_model():
    return whaleview.load_model("thesis-gmm")


@pytest.fixture
def predicted(monkeypatch):
    """The number of clips in each call of `Classifier.predict_sounds`."""
    counts = []
    real = Classifier.predict_sounds

    def counting(self, sounds):
        counts.append(len(sounds))
        return real(self, sounds)

    monkeypatch.setattr(Classifier, "predict_sounds", counting)
    return counts


def direct_scores(folder, model):
    clips = [soundfile.read(path, dtype="float32")[0] for path in sorted(folder.iterdir())]
    return pytest.approx(model.score(np.stack(clips), 2000), abs=1e-3)


def scores_of(folder, model):
    return scored(whaleview.read_source(folder), model)[0].scores()


@pytest.fixture
def mixed(tmp_path):
    """Two good clips among files that cannot be scored. Returns the names of those."""
    folder = tmp_path / "in"
    write(folder / "call.wav", with_calls([0.5]))
    write(folder / "quiet.wav", noise())
    write(folder / "five samples.wav", np.full(5, 0.1), 44100)
    write(folder / "five stereo samples.wav", np.full((5, 2), 0.1), 44100)
    write(folder / "header only.wav", np.zeros(0))
    write(folder / "nan.wav", np.full(4000, np.nan), subtype="FLOAT")
    write(folder / "huge.wav", np.full(4000, 1e30), subtype="FLOAT")
    (folder / "empty.wav").touch()
    (folder / "text.flac").write_text("not audio")
    return {path.name for path in folder.iterdir()} - {"call.wav", "quiet.wav"}


@pytest.mark.parametrize("command", ["score", "evaluate", "suspects", "scan"])
def test_no_file_ends_a_command(cli, mixed, tmp_path, command):
    rows = [f"{name},{int(name == 'call.wav')}\n" for name in (*mixed, "call.wav", "quiet.wav")]
    (tmp_path / "t.csv").write_text("file,label\n" + "".join(rows))
    options = ["--json"] if command == "evaluate" else ["--out", tmp_path / "out.csv"]
    if command in ("evaluate", "suspects"):
        options += ["--labels", tmp_path / "t.csv"]
    ran = cli(command, tmp_path / "in", *options, status=1)
    skipped = [line for line in ran.err.splitlines() if line.startswith("Skipped")]
    assert {line.split(": ")[1].replace("\\", "/").rpartition("/")[2] for line in skipped} == mixed
    if command == "evaluate":
        assert json.loads(ran.out)["models"][0]["unseen"]["clips"] == 2
    else:
        assert "call.wav" in [next(iter(row.values())) for row in read_csv(tmp_path / "out.csv")]


@pytest.mark.parametrize("name", ["upcall-hmm", "thesis-gmm", "thesis-left-right", "psk-svm"])
@pytest.mark.parametrize("command", ["score", "scan"])
def test_odd_clips_are_scored_or_named(cli, tmp_path, command, name):
    rng = np.random.default_rng(0)
    for count in (1, 2, 22, 23, 34, 500):
        for rate_hz in (100, 2000, 44100):
            write(tmp_path / "in" / f"{count}-{rate_hz}.wav", rng.uniform(-1, 1, count), rate_hz)
    for level in (0.0, 1e-40, 1.0, 9e11):
        write(tmp_path / "in" / f"level{level}.wav", np.full(4000, level), subtype="FLOAT")
    write(tmp_path / "in" / "x_99999999_999999.wav", with_calls([0.5]))
    out = tmp_path / "out.csv"
    errors = cli(command, tmp_path / "in", "--model", name, "--out", out, status=1).err
    if command == "score":
        scores = {row["clip_name"]: float(row["score"]) for row in read_csv(out)}
        assert np.isfinite(list(scores.values())).all()
        for path in (tmp_path / "in").iterdir():
            assert (path.name in scores) != (f"{path}:" in errors)


@pytest.mark.parametrize("fault", ["raises", "gives NaN"])
def test_a_clip_that_breaks_the_model_does_not_take_its_batch_with_it(
    clips, quick_model, monkeypatch, fault
):
    expected = direct_scores(clips, quick_model)
    write(clips / "z.wav", np.full(4000, 0.5))
    real = Classifier.predict_sounds

    def faulty(self, sounds):
        is_bad = np.array([(sound.samples == 0.5).all() for sound in sounds])
        if fault == "raises" and is_bad.any():
            raise MemoryError
        prediction = real(self, sounds)
        return replace(prediction, scores=np.where(is_bad, np.nan, prediction.scores))

    monkeypatch.setattr(Classifier, "predict_sounds", faulty)
    with pytest.warns(SkippedInputWarning, match=r"1 input:\n.*z\.wav"):
        (table,) = scored(whaleview.read_source(clips), quick_model)
    assert table.scores()[:-1] == expected
    assert not table.known()[-1]


def test_a_file_that_breaks_a_scan_is_named_and_not_counted(tmp_path, model, monkeypatch):
    write(tmp_path / "bad.wav", noise(10))
    write(tmp_path / "good.wav", with_calls([3], 10))
    real = soundfile.SoundFile.buffer_read_into

    def faulty(file, *arguments):
        if "bad.wav" in str(file.name):
            raise OSError("Input/output error")
        return real(file, *arguments)

    monkeypatch.setattr(soundfile.SoundFile, "buffer_read_into", faulty)
    with pytest.warns(SkippedInputWarning, match=r"bad\.wav.*Input/output error"):
        result = whaleview.scan(tmp_path)
    assert list(result.durations_s) == [str(tmp_path / "good.wav")]
    assert len(result.detections) == 1
    with pytest.warns(SkippedInputWarning, match=r"bad\.wav.*Input/output error"):
        assert scored(whaleview.read_source(tmp_path))[0].known().tolist() == [False, True]


def test_several_models_share_one_reading(clips, model, quick_model, monkeypatch):
    reads = Counter()
    real = clip_loading.read_clip
    monkeypatch.setattr(
        clip_loading, "read_clip", lambda span: reads.update([span.path]) or real(span)
    )
    tables = scored(whaleview.read_source(clips), [model, "thesis-gmm"])
    assert list(reads.values()) == [1] * 40
    assert tables[0].scores() == direct_scores(clips, model)
    assert tables[1].scores() == direct_scores(clips, quick_model)


def test_the_first_scores_come_before_the_rest_is_checked(store, quick_model, monkeypatch):
    checked = []
    real = audio_checks.size_and_time
    monkeypatch.setattr(audio_checks, "size_and_time", lambda x: checked.append(x) or real(x))
    monkeypatch.setattr(store_scoring, "FIRST_CLIPS", 4)
    table = ScoreTable(store, quick_model)
    updates = store_scoring.score_updates(
        [table.snapshot(store.snapshot())], only=np.roll(np.arange(len(store)), -38)
    )
    while not table.known().any():
        next(updates).apply(store, [table])
    assert np.flatnonzero(table.known()).tolist() == [0, 1, 38, 39]
    assert len(checked) == 4
    for update in updates:
        update.apply(store, [table])
    assert table.known().all()


def test_scores_are_cached_by_sound(store, clips, quick_model, predicted, tmp_path, monkeypatch):
    (first,) = scored(store, quick_model)
    predicted.clear()
    for number, path in enumerate(sorted(clips.iterdir(), reverse=True)):
        shutil.copy(path, tmp_path / f"copy{number:02}.wav")
    copies = whaleview.read_source(sorted(tmp_path.glob("copy*")))
    np.testing.assert_array_equal(scored(copies, quick_model)[0].scores(), first.scores()[::-1])
    monkeypatch.setattr(clip_loading, "read_clip", lambda _: pytest.fail("a clip was read"))
    (second,) = scored(Store.copy_of(store), quick_model)
    np.testing.assert_array_equal(second.scores(), first.scores())
    np.testing.assert_array_equal(second.nearest(0, 9), first.nearest(0, 9))
    assert sum(predicted) == 0


def test_another_calibration_is_scored_afresh(store, quick_model, predicted):
    scored(store, quick_model)
    scored(store, replace(quick_model, card=replace(quick_model.card, intercept=7.0)))
    assert sum(predicted) == 80


def flip_a_score(path):
    content = bytearray(path.read_bytes())
    with closing(sqlite3.connect(path)) as database:
        (records,) = database.execute("SELECT records FROM batches").fetchone()
    content[content.index(records[:24]) + 11] ^= 0x40
    path.write_bytes(content)


DAMAGE = {
    "deleted": lambda path: shutil.rmtree(path.parent),
    "not a database": lambda path: path.write_bytes(b"torn" * 2000),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:5000]),
    "zeroed": lambda path: path.write_bytes(path.read_bytes()[:4096] + bytes(20_000)),
    "one bit": flip_a_score,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_costs_only_time_and_mends_itself(
    store, clips, quick_model, predicted, damage
):
    expected = direct_scores(clips, quick_model)
    scored(store, quick_model)
    (path,) = cache_folder("scores").iterdir()
    DAMAGE[damage](path)
    assert scored(store, quick_model)[0].scores() == expected
    predicted.clear()
    assert scored(store, quick_model)[0].scores() == expected
    assert sum(predicted) == 0


def test_a_cache_that_cannot_be_written_costs_only_time(clips, quick_model):
    # A file in the folder's place stops even an administrator, as permissions would not.
    cache_folder("scores").parent.mkdir(parents=True)
    cache_folder("scores").touch()
    assert scores_of(clips, quick_model) == direct_scores(clips, quick_model)


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_a_cache_that_another_program_holds_costs_only_time(clips, quick_model, lock):
    scores_of(sorted(clips.iterdir())[:5], quick_model)
    (path,) = cache_folder("scores").iterdir()
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute(f"BEGIN {lock}")
        assert scores_of(clips, quick_model) == direct_scores(clips, quick_model)
        assert other.execute("SELECT count(*) FROM batches").fetchone() == (1,)


def test_two_processes_fill_one_cache(demo, quick_model):
    script = "import sys, whaleview as w; w.scored(w.read_source(sys.argv[1]), 'thesis-gmm')"
    children = [subprocess.Popen([sys.executable, "-c", script, demo[0]], cwd=ROOT) for _ in "ab"]
    assert [child.wait() for child in children] == [0, 0]
    assert len(list(cache_folder("scores").iterdir())) == 1
    assert scores_of(demo[0], quick_model) == direct_scores(demo[0], quick_model)


def test_a_notebook_needs_no_lists_paths_reports_or_models(clips, demo, tmp_path):
    store = Store.in_memory()
    with pytest.warns(SkippedInputWarning, match="nowhere") as caught:
        whaleview.import_files(store, [str(clips), "nowhere"], str(demo[1]), progress=None)
    assert [warning.filename for warning in caught] == [__file__]
    report = Report()
    assert whaleview.import_files(store, "nowhere", report=report) is report
    assert len(report.skipped) == 1
    assert repr(scored(store)[0]) == "<ScoreTable: upcall-hmm, 40 of 40 clips scored>"

    recording = str(write(tmp_path / "sea.wav", with_calls([3], 10)))
    result = whaleview.scan(recording, progress=None)
    assert result == whaleview.scan(whaleview.recordings_in(recording), "upcall-hmm")
    assert repr(result) == "<Scan: upcall-hmm, 1 detection in 1 recording>"
    assert whaleview.add_to_store(store, result) == 1
