"""Every way of training takes the channel that the table names.

In these files a louder sound of the other class is on the wrong channel, so neither the first
channel, nor the most prominent, nor the one that scores best gives the right audio by luck.
"""

import numpy as np
import pytest
import soundfile

import whaleview
from tests.support import noise, with_calls, write
from whaleview.models.pair import PairScorer
from whaleview.training import fitting, selection

COUNT = 30


class Stop(Exception):
    """Carries the audio that training was about to learn from."""


def stop_with(index):
    def stop(*arguments, **_):
        raise Stop(arguments[index])

    return stop


def pair(index, number):
    """An odd clip has its call on this channel, and every clip has a louder one on the other."""
    wanted = with_calls([0.5], seed=index, snr_db=3) if index % 2 else noise(seed=index)
    louder = with_calls([0.5], seed=100 + index, snr_db=20)
    return np.column_stack([louder, wanted] if number == 2 else [wanted, louder])


@pytest.fixture(
    params=[("files", 1), ("files", 2), ("boxes", 1), ("boxes", 2), ("raven", 2)], ids=str
)
def labelled(request, tmp_path):
    """The arguments that give a command these clips, and the right audio of each."""
    kind, number = request.param
    clips = [pair(index, number) for index in range(COUNT)]
    folder = tmp_path / "audio"
    if kind == "files":
        for index, clip in enumerate(clips):
            write(folder / f"{index:02}.wav", clip, subtype="FLOAT")
        lines = ["file,channel,label", *(f"{n:02}.wav,{number},{n % 2}" for n in range(COUNT))]
    else:
        write(folder / "sea.wav", np.concatenate(clips), subtype="FLOAT")
        lines = ["file,start,end,channel,label"]
        lines += [f"sea.wav,{2 * n},{2 * n + 2},{number},{n % 2}" for n in range(COUNT)]
    if kind == "raven":
        lines = ["Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tBegin File\tlabel"]
        lines += [
            f"{n + 1}\tSpectrogram 1\t2\t{2 * n}\t{2 * n + 2}\tsea.wav\t{n % 2}"
            for n in range(COUNT)
        ]
    (tmp_path / "table.txt").write_text("\n".join(lines))
    return (folder, tmp_path / "table.txt"), np.stack(clips)[:, :, number - 1]


@pytest.mark.parametrize("job", ["train", "select", "adapt"])
def test_clips_are_learnt_from_the_named_channel(labelled, job, monkeypatch):
    source, wanted = labelled
    store = whaleview.read_source(*source)
    monkeypatch.setattr(fitting, "_train_and_validate", stop_with(0))
    monkeypatch.setattr(selection.Partition, "of_ninths", stop_with(0))
    monkeypatch.setattr(PairScorer, "adapted", stop_with(1))
    run = {"train": whaleview.train, "select": whaleview.select, "adapt": whaleview.adapt}[job]
    with pytest.raises(Stop) as stopped:
        run(store, "thesis-gmm")
    (data,) = stopped.value.args
    clips = getattr(data, "training_set", data).clips
    assert len(clips) > COUNT / 2
    assert {clip.tobytes() for clip in clips} <= {clip.tobytes() for clip in wanted}


def test_a_call_is_taught_from_the_named_channel_alone(labelled):
    (folder, table), _ = labelled
    store = whaleview.read_source(folder, table)
    taught = whaleview.train(store, "call-hmm")
    for path in folder.iterdir():
        samples, _ = soundfile.read(path, dtype="float32")
        samples[:, 1 - store.clips.channel[0]] = 0
        write(path, samples, subtype="FLOAT")
    again = whaleview.train(whaleview.read_source(folder, table), "call-hmm")
    assert again.fingerprint == taught.fingerprint


def test_a_file_of_one_channel_may_be_a_cut_from_the_named_one(tmp_path):
    write(tmp_path / "cuts" / "a.wav", noise())
    (tmp_path / "t.csv").write_text("file,channel_id,label\na.wav,5,1\n")
    report = whaleview.Report()
    store = whaleview.read_source(tmp_path / "cuts", tmp_path / "t.csv", report=report)
    assert (store.label("a.wav"), report.skipped) == (1, [])
    assert store.to_frame()["channel_id"].tolist() == ["5"]


def test_a_short_box_with_no_channel_takes_the_one_with_a_sound_in_the_box(tmp_path, monkeypatch):
    audio = np.column_stack([noise(20, seed=1), noise(20, seed=2)])
    tone = np.sin(np.arange(400) * 0.6) * np.hanning(400)
    starts_s = [2, 6, 10, 14]
    for start_s in starts_s:
        audio[start_s * 2000 :][:400, 1] += 0.2 * tone
        audio[start_s * 2000 + 1000 :][:400, 0] += 0.8 * tone
    write(tmp_path / "sea.wav", audio, subtype="FLOAT")
    lines = [f"sea.wav,{start_s},{start_s + 0.2},1" for start_s in starts_s]
    (tmp_path / "t.csv").write_text("\n".join(["file,start,end,label", *lines]))
    store = whaleview.read_source(tmp_path / "sea.wav", tmp_path / "t.csv")
    monkeypatch.setattr(fitting, "_train_and_validate", stop_with(0))
    recipe = whaleview.load_recipe("thesis-hmm").changed({"window_s": 0.2})
    with pytest.raises(Stop) as stopped:
        whaleview.train(store, recipe)
    wanted = [audio[start_s * 2000 :][:400, 1] for start_s in starts_s]
    np.testing.assert_array_equal(stopped.value.args[0].training_set.clips, wanted)


@pytest.fixture
def recordings_learnt(tmp_path, demo, monkeypatch):
    """Trains with two stereo recordings. Returns what it took of each, and their audio."""
    audio = {
        "calls": np.column_stack([with_calls([10, 30], 130, snr_db=20), with_calls([10], 130, 1)]),
        "quiet": np.column_stack([noise(130, seed=2), noise(130, seed=3)]),
    }
    paths = [write(tmp_path / "sea" / f"{name}.wav", one) for name, one in audio.items()]
    monkeypatch.setattr(fitting, "_train_and_validate", stop_with(2))

    def run(lines):
        (tmp_path / "t.csv").write_text("\n".join(lines))
        given = whaleview.read_source(tmp_path / "sea", tmp_path / "t.csv")
        store = whaleview.read_source(*demo)
        with pytest.raises(Stop) as stopped:
            whaleview.train(store, "thesis-gmm", whaleview.annotated_recordings(given))
        loaded = sorted(stopped.value.args[0], key=lambda one: one.annotated.path)
        return [one.audio.samples for one in loaded], [
            soundfile.read(path, dtype="float32")[0] for path in paths
        ]

    return run


def test_a_recording_with_no_call_is_taken_on_the_channel_of_the_others_calls(recordings_learnt):
    learnt, audio = recordings_learnt(["file,start,end,channel,label", "calls.wav,10,11,2,1"])
    np.testing.assert_array_equal(learnt, [one[:, 1] for one in audio])


def test_a_recording_with_only_noes_is_taken_on_their_channel(recordings_learnt):
    rows = ["calls.wav,10,11,1,1", "quiet.wav,10,11,2,0"]
    learnt, audio = recordings_learnt(["file,start,end,channel,label", *rows])
    np.testing.assert_array_equal(learnt, [audio[0][:, 0], audio[1][:, 1]])


def test_each_call_of_a_recording_is_taken_on_its_own_channel(recordings_learnt):
    rows = ["calls.wav,10,11,2,1", "calls.wav,30,31,1,1", "calls.wav,50,51,1,1"]
    (learnt, _), (audio, _) = recordings_learnt(["file,start,end,channel,label", *rows])
    np.testing.assert_array_equal(learnt[: 20 * 2000], audio[: 20 * 2000, 1])
    np.testing.assert_array_equal(learnt[21 * 2000 :], audio[21 * 2000 :, 0])
