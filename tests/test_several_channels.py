"""A clip whose channel nobody chose is all of its channels, in verdicts, merges and exports."""

import os
from itertools import permutations

import numpy as np
import pytest

import whaleview
from tests.stores import crashed
from tests.support import noise, read_csv, with_calls, write
from whaleview import Store
from whaleview.importing.audio_checks import check_audio

CALL = with_calls([0.5])
FIRST, SECOND, THIRD = (noise(seed=seed) for seed in (1, 2, 3))


def write_channels(path, *channels):
    """Write a file, with a later time than it had, however coarse the disk's clock is."""
    earlier_ns = path.stat().st_mtime_ns if path.exists() else 0
    write(path, np.stack(channels, axis=1))
    os.utime(path, ns=(earlier_ns + 10**10,) * 2)
    return path


def read_again(store):
    report = whaleview.Report()
    check = check_audio(store, report)
    store.record_observations(check.observations)
    check.add_problems_to(report)
    return report


def judged(path, label=1, **options):
    store = Store.create(path.with_suffix(".h5"))
    whaleview.import_files(store, path, **options)
    store.relabel(path.name, label)
    return store


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([FIRST, CALL], [FIRST, SECOND]),
        ([FIRST, CALL], [FIRST]),
        ([FIRST], [FIRST, CALL]),
        ([CALL, FIRST], [SECOND, FIRST]),
    ],
)
def test_a_verdict_applies_only_while_every_channel_is_as_judged(tmp_path, before, after):
    path = write_channels(tmp_path / "x.wav", *before)
    judged(path).close()
    write_channels(path, *after)
    with Store.open(tmp_path / "x.h5") as store:
        assert "has changed" in read_again(store).skipped[0]
        assert store.label("x.wav") == -1
        store.relabel("x.wav", 0)
        assert Store.open(crashed(store, tmp_path), read_only=True).label("x.wav") == 0
    for channels, label in ((after, 0), (before, 1), ([after[0], THIRD], -1), (after, 0)):
        write_channels(path, *channels)
        with Store.open(tmp_path / "x.h5") as store:
            read_again(store)
            assert store.label("x.wav") == label


def test_a_chosen_channel_does_not_depend_on_the_others(tmp_path):
    path = write_channels(tmp_path / "x.wav", CALL, FIRST)
    with judged(path) as store:
        whaleview.import_files(store, path, channel=0)
        write_channels(path, CALL, SECOND)
        assert not read_again(store).skipped
        assert store.label("x.wav") == 1


def test_choosing_the_first_channel_does_not_bring_back_a_void_verdict(tmp_path):
    path = write_channels(tmp_path / "x.wav", FIRST, CALL)
    with judged(path) as store:
        write_channels(path, FIRST, SECOND)
        read_again(store)
        store.relabel("x.wav", 0)
        whaleview.import_files(store, path, channel=0)
        write_channels(path, FIRST, SECOND)
        read_again(store)
        assert store.clips.label.tolist() == [0]


def test_relocating_refuses_a_file_with_only_the_same_first_channel(cli, tmp_path):
    path = write_channels(tmp_path / "x.wav", FIRST, CALL)
    with judged(path) as store:
        write_channels(path, SECOND, SECOND)
        read_again(store)
    path.unlink()
    write_channels(tmp_path / "moved" / "a" / "x.wav", FIRST, THIRD)
    write_channels(tmp_path / "moved" / "b" / "x.wav", FIRST, CALL)
    cli("relocate", tmp_path / "x.h5", tmp_path / "moved")
    assert Store.open(tmp_path / "x.h5", read_only=True).clips.path[0] == "moved/b/x.wav"


@pytest.mark.parametrize("other_name", ["x.wav", "y.wav"])
@pytest.mark.parametrize("others", [[SECOND], []])
def test_merging_keeps_apart_sounds_that_share_only_a_first_channel(tmp_path, other_name, others):
    stores = [
        judged(write_channels(tmp_path / "a" / "x.wav", FIRST, CALL), 1),
        judged(write_channels(tmp_path / "b" / other_name, FIRST, *others), 0),
    ]
    for order in permutations(stores):
        merged = Store.in_memory(folder=tmp_path)
        for store in order * 2:
            whaleview.merge_into(merged, store)
        labels = sorted(zip(merged.clips.path.tolist(), merged.clips.label.tolist(), strict=True))
        assert labels == [("a/x.wav", 1), (f"b/{other_name}", 0)]


def test_a_clip_merged_with_a_chosen_channel_still_follows_every_channel(tmp_path):
    paths = [write_channels(tmp_path / name / "x.wav", FIRST, CALL) for name in "ab"]
    merged = Store.in_memory(folder=tmp_path)
    for store in (judged(paths[0], channel=0), judged(paths[1])):
        whaleview.merge_into(merged, store)
    for second, label in ((SECOND, -1), (CALL, 1)):
        write_channels(paths[0], FIRST, second)
        read_again(merged)
        assert merged.clips.label.tolist() == [label]


@pytest.fixture
def mixed(tmp_path):
    """A mono clip, and one with a call on the last of three channels."""
    write_channels(tmp_path / "in" / "mono.wav", CALL)
    write_channels(tmp_path / "in" / "three.wav", FIRST, SECOND, CALL)
    store = Store.in_memory(folder=tmp_path)
    whaleview.import_files(store, tmp_path / "in")
    return store


@pytest.mark.parametrize("knows_channels", [False, True])
@pytest.mark.parametrize(
    ("kind", "delimiter", "columns", "expected"),
    [
        ("raven", "\t", ("Selection", "Channel"), ["1 1", "2 1", "2 2", "2 3"]),
        ("ketos", ",", ("filename", "channel"), ["mono.wav 1", "three.wav "]),
    ],
)
def test_an_exported_table_chooses_no_channel(
    mixed, tmp_path, knows_channels, kind, delimiter, columns, expected
):
    if not knows_channels:
        with mixed.changing() as contents:
            for name in ("channels_hash", "first_channels_hash"):
                contents.clips.put(name, slice(None), 0)
    out = tmp_path / "out.txt"
    whaleview.export(mixed, kind, out)
    assert [" ".join(row[name] for name in columns) for row in read_csv(out, delimiter)] == expected
    imported = whaleview.read_source(tmp_path / "in", out)
    assert imported.clips.any_channel.tolist() == [0, 1]
    assert whaleview.scored(imported)[0].probabilities().min() > 0.9


def test_the_clip_table_leaves_an_unchosen_channel_empty(mixed, tmp_path):
    whaleview.export(mixed, "csv", tmp_path / "out.csv")
    assert [row["channel"] for row in read_csv(tmp_path / "out.csv")] == ["1", ""]
    channels = mixed.to_frame().channel
    assert (channels[0], channels.isna().tolist()) == (1, [False, True])


def test_every_export_names_a_chosen_channel(mixed, tmp_path):
    store = whaleview.read_source(tmp_path / "in" / "three.wav", channel=2)
    for kind, delimiter in (("raven", "\t"), ("ketos", ","), ("csv", ",")):
        whaleview.export(store, kind, tmp_path / kind)
        (row,) = read_csv(tmp_path / kind, delimiter)
        assert row["Channel" if kind == "raven" else "channel"] == "3"
