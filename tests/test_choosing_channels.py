"""Jobs on clips with several channels, where nobody chose one, and on clips too short to use."""

import h5py
import numpy as np
import pytest
import soundfile
from sklearn.metrics import roc_auc_score

import whaleview
from tests.support import cornell, noise, read_csv, with_calls, write
from whaleview.audio.reading import Span
from whaleview.base.progress import silent
from whaleview.inspection.channels import most_prominent_channel
from whaleview.training import fitting
from whaleview.training.dataset import load_dataset

COUNT = 48


def call_channel(index):
    return index % 3


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Clips of three channels. Each odd one has a call, on the quietest channel."""
    folder = tmp_path_factory.mktemp("channels")
    for index in range(COUNT):
        channels = [noise(seed=1000 + 3 * index + channel) for channel in range(3)]
        if index % 2:
            channels[call_channel(index)] = with_calls([0.5], seed=index) / 10
        write(folder / "clips" / f"{index:02}.wav", np.column_stack(channels))
    rows = "".join(f"{index:02}.wav,{index % 2}\n" for index in range(COUNT))
    (folder / "labels.csv").write_text("clip_name,label\n" + rows)
    return folder


@pytest.fixture
def source(folder):
    return whaleview.read_source(folder / "clips", folder / "labels.csv")


def test_training_takes_the_channel_with_the_call_and_says_so(source, folder):
    report = whaleview.Report()
    data = load_dataset(source, np.arange(COUNT), whaleview.CepstralFrontEnd(), 0, report, silent)
    for index in range(1, COUNT, 2):
        samples, _ = soundfile.read(folder / "clips" / f"{index:02}.wav", dtype="float32")
        expected = samples[:, call_channel(index)]
        np.testing.assert_array_equal(data.training_set.clips[index], expected)
    assert any(f"No channel was chosen for {COUNT} clips" in note for note in report.notes)


def test_a_chosen_channel_is_kept(folder):
    source = whaleview.read_source(folder / "clips", folder / "labels.csv", channel=2)
    report = whaleview.Report()
    data = load_dataset(source, np.array([1]), whaleview.CepstralFrontEnd(), 0, report, silent)
    samples, _ = soundfile.read(folder / "clips" / "01.wav", dtype="float32")
    np.testing.assert_array_equal(data.training_set.clips[0], samples[:, 2])
    assert not report.notes


def test_a_silent_channel_is_never_the_most_prominent(tmp_path):
    path = write(tmp_path / "a.wav", np.column_stack([np.zeros(4000), noise()]))
    assert most_prominent_channel(Span(str(path)), 2000, (0, 1000)).channel == 1


def test_a_broadband_pulse_stands_out_too(tmp_path):
    for seed in range(10):
        pulse = noise(seed=seed)
        pulse[2000:2200] *= 8
        path = write(tmp_path / "a.wav", np.column_stack([noise(seed=100 + seed), pulse]))
        assert most_prominent_channel(Span(str(path)), 2000, (0, 1000)).channel == 1


def test_real_calls_stand_out_from_real_background_and_from_false_detections(data, tmp_path):
    clips, labels = cornell(slice(None, None, 20))
    recording = min((data / "recordings" / "no_upcalls").glob("GSC*"))
    background, _ = soundfile.read(recording, 300 * 4000, start=150 * 4000, dtype="float32")
    for others, least in ((background.reshape(-1, 4000), 0.9), (clips[labels == 0], 0.65)):
        chosen = []
        for pair in zip(others, clips[labels == 1], strict=False):
            path = write(tmp_path / "a.wav", np.column_stack(pair), subtype="FLOAT")
            chosen.append(most_prominent_channel(Span(str(path)), 2000, (35, 500)).channel)
        assert np.mean(chosen) > least


def test_a_recording_is_trained_on_where_its_calls_are(source, tmp_path, monkeypatch):
    calls = with_calls([10, 20], 130)
    write(tmp_path / "sea.wav", np.column_stack([noise(130, seed=1), calls]), subtype="FLOAT")
    (tmp_path / "t.csv").write_text("filename,start,end,label\nsea,10,11,1\nsea,20,21,1\n")
    annotated = whaleview.read_source(tmp_path / "sea.wav", tmp_path / "t.csv")
    (recording,) = whaleview.annotated_recordings(annotated)
    monkeypatch.setattr(fitting, "_train_and_validate", lambda _data, _recipe, loaded, _: loaded)
    (loaded,) = whaleview.train(source, "thesis-gmm", recording)
    np.testing.assert_array_equal(loaded.audio.samples, calls)


def test_adapting_takes_the_models_best_channel(source, model):
    before = whaleview.adapt(source, model).before
    assert before["true_positives"] > 0 == before["false_negatives"]


def test_frames_and_the_clips_figure_say_which_channel(folder, cli, tmp_path):
    for name in ("f.csv", "f.h5"):
        cli("frames", folder / "clips", "--out", tmp_path / name)
    expected = [call_channel(index) + 1 for index in range(1, COUNT, 2)]
    in_csv = {row["clip_name"]: int(row["channel"]) for row in read_csv(tmp_path / "f.csv")}
    assert list(in_csv.values())[1::2] == expected
    with h5py.File(tmp_path / "f.h5") as file:
        assert file["channel"][1::2].tolist() == expected
        assert roc_auc_score(np.arange(COUNT) % 2, file["evidence"][:].max(axis=1)) > 0.95
    cli("plot", "clip", folder / "clips", "--clip", "05.wav", "--out", tmp_path / "f.svg")
    assert "05.wav, channel 3" in (tmp_path / "f.svg").read_text("utf-8")


def test_the_wav_export_keeps_every_channel_unless_one_was_chosen(source, folder, tmp_path):
    original, _ = soundfile.read(folder / "clips" / "01.wav")
    whaleview.export(source, "wav", tmp_path / "all", 1)
    np.testing.assert_array_equal(soundfile.read(tmp_path / "all" / "01.wav")[0], original)
    whaleview.export(whaleview.read_source(folder / "clips", channel=2), "wav", tmp_path / "one", 1)
    (path,) = (tmp_path / "one").glob("01*")
    np.testing.assert_array_equal(soundfile.read(path)[0], original[:, 2])


def test_the_reports_picture_is_of_the_channel_with_the_call(source, tmp_path):
    source.relabel("05.wav", 1)
    whaleview.export(source, "html", tmp_path / "r.html")
    assert "05.wav, channel 3" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    "command",
    [
        ("train", "--recipe", "thesis-gmm", "--set", "folds=1", "--out", "m.h5"),
        ("select", "--recipe", "thesis-gmm", "--components", "1"),
        ("adapt", "--model", "thesis-gmm", "--out", "m.h5"),
        ("oddities", "--out", "o.csv"),
        ("plot paths", "--out", "p.svg"),
        ("frames", "--model", "thesis-gmm", "--out", "f.csv"),
    ],
    ids=lambda command: command[0],
)
def test_a_clip_too_short_to_use_is_named_and_skipped(command, demo, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "tiny.wav", np.full(5, 0.1), 44100)
    with whaleview.Store.create("s.h5") as store:
        whaleview.import_files(store, [demo[0], "tiny.wav"], demo[1])
        store.relabel(next(name for name in store.names if "tiny" in name), 1)
        for name in store.names[:20]:
            store.relabel(name, store.label(name))
    name, *options = command
    assert "tiny.wav: has only 5 samples" in cli(*name.split(), "s.h5", *options, status=1).err
    assert "--out" not in options or (tmp_path / options[-1]).exists()
