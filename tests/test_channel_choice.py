"""Unless someone chooses a channel, a clip is scored on the one that scores best."""

import shutil

import numpy as np
import pytest

import whaleview
from tests.support import noise, read_csv, with_calls, write
from whaleview import Store
from whaleview.store.duplicates import duplicate_rows


@pytest.fixture
def stereo(tmp_path):
    """Two files with a dead first channel. One has a call on its second."""
    for name, sound in (("call.wav", with_calls([0.5])), ("quiet.wav", noise(seed=1))):
        write(tmp_path / "in" / name, np.stack([np.zeros_like(sound), sound], axis=1))
    return tmp_path / "in"


@pytest.fixture
def import_channels(cli, tmp_path):
    """Import into one store, and return each clip's channel number, or None if it is not chosen."""

    def run(*arguments, status=0):
        cli("import", *arguments, "--store", tmp_path / "s.h5", status=status)
        clips = Store.open(tmp_path / "s.h5", read_only=True).clips
        assert not clips.has_changed().any()
        return np.where(clips.any_channel, None, clips.channel + 1).tolist()

    return run


def test_score_takes_the_best_channel_and_says_which(cli, stereo, model, tmp_path):
    write(stereo / "mono.wav", with_calls([0.5]))
    cli("score", stereo, "--out", tmp_path / "out.csv")
    call, mono, _ = read_csv(tmp_path / "out.csv")
    assert list(call)[-1] == "channel"
    assert (call["channel"], mono["channel"]) == ("2", "1")
    assert call | {"clip_name": "mono.wav", "channel": "1"} == mono
    assert float(call["probability"]) > 0.9


@pytest.mark.parametrize("from_store", [False, True])
def test_score_keeps_to_a_chosen_channel(cli, import_channels, stereo, tmp_path, from_store):
    import_channels(stereo)
    source = tmp_path / "s.h5" if from_store else stereo
    cli("score", source, "--channel", 1, "--out", tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert [row["channel"] for row in rows] == ["1", "1"]
    assert float(rows[0]["probability"]) < 0.1


def test_score_has_no_channel_column_for_mono_clips(cli, clips, tmp_path):
    cli("score", clips, "--out", tmp_path / "out.csv")
    assert list(read_csv(tmp_path / "out.csv")[0])[-1] == "call_end_hz"


def test_files_with_the_same_first_channel_share_nothing(stereo, model):
    for _ in ("computed", "cached"):
        store = whaleview.read_source(stereo)
        call, quiet = whaleview.scored(store, model)[0].probabilities()
        assert call > 0.9 > 0.1 > quiet
        assert not len(duplicate_rows(store.clips))


def test_commands_that_read_a_folder_choose_no_channel(cli, stereo, tmp_path):
    (tmp_path / "t.csv").write_text("file,label\ncall,1\nquiet,0\n")
    cli("suspects", stereo, "--labels", tmp_path / "t.csv", "--out", tmp_path / "out.csv")
    assert max(float(row["doubt"]) for row in read_csv(tmp_path / "out.csv")) < 0.1


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (None, None, [None, None]),
        (None, 1, [1, 1]),
        (None, 2, [2, 2]),
        (2, None, [2, 2]),
        (2, 2, [2, 2]),
        (1, 2, [1, 1, 2, 2]),
    ],
)
@pytest.mark.parametrize("table", ["file,label\ncall,1\n", "file,start,end\ncall,0,1\nquiet,0,1\n"])
def test_importing_again_adds_only_another_chosen_channel(
    import_channels, stereo, tmp_path, table, first, second, expected
):
    (tmp_path / "t.csv").write_text(table)
    for channel in (first, second, second, None):
        options = ("--channel", channel) if channel else ()
        channels = import_channels(stereo, "--labels", tmp_path / "t.csv", *options)
    assert channels == expected


def test_choosing_a_channel_costs_no_verdict_and_no_clip(import_channels, stereo, tmp_path):
    write(stereo / "mono.wav", noise())
    import_channels(stereo)
    with Store.open(tmp_path / "s.h5") as store:
        store.relabel("call.wav", 1)
    assert import_channels(stereo, "--channel", 2, status=1) == [None, None, 2]
    assert import_channels(stereo, "--channel", 1) == [1, 1, 2, 1]
    assert Store.open(tmp_path / "s.h5", read_only=True).label("call.wav") == 1


def test_a_raven_export_that_comes_back_does_not_choose_the_first_channel(
    import_channels, cli, stereo, tmp_path
):
    (tmp_path / "call.txt").write_text("0.5\t1.5\tupcall\n")
    assert import_channels(stereo, "--labels", tmp_path / "call.txt") == [None]
    cli("export", tmp_path / "s.h5", "--format", "raven", "--out", tmp_path / "raven.txt")
    assert import_channels(stereo, "--labels", tmp_path / "raven.txt") == [None]


def test_relocating_tells_files_apart_by_every_channel(import_channels, cli, stereo, tmp_path):
    import_channels(stereo / "call.wav")
    for folder, name in (("a", "quiet.wav"), ("b", "call.wav")):
        (tmp_path / "moved" / folder).mkdir(parents=True)
        shutil.move(stereo / name, tmp_path / "moved" / folder / "call.wav")
    cli("relocate", tmp_path / "s.h5", tmp_path / "moved")
    assert Store.open(tmp_path / "s.h5", read_only=True).clips.path[0] == "moved/b/call.wav"
