import json
import re
import shutil
from collections import defaultdict
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

import whaleview
from tests.support import plain_labels, read_csv
from whaleview import Store
from whaleview.store import annotations
from whaleview.store.schema import Clips, EventKind


@pytest.fixture
def reviewed(clips, tmp_path):
    def make(reviewer, verdicts, folder=clips, tables=()):
        with Store.create(tmp_path / f"{reviewer}.h5") as store:
            whaleview.import_files(store, [folder], tables)
            for row, label in verdicts.items():
                store.relabel(store.names[row], label, reviewer)
        return store.path

    return make


def test_any_order_gives_the_same_and_repeating_changes_nothing(reviewed, cli, tmp_path):
    stores = [reviewed("a", {0: 1, 1: 1}), reviewed("b", {0: 0, 1: 1}), reviewed("c", {2: 2})]
    results = []
    for index, order in enumerate(permutations(stores)):
        for path in (*order, order[0]):
            cli("merge", path, "--store", tmp_path / f"{index}.h5")
        cli(
            "export",
            tmp_path / f"{index}.h5",
            "--format",
            "history",
            "--out",
            tmp_path / "history.csv",
        )
        results.append((plain_labels(tmp_path / f"{index}.h5"), read_csv(tmp_path / "history.csv")))
    assert all(result == results[0] for result in results)
    assert list(results[0][0].values())[:4] == [-1, 1, 2, -1]
    assert len(results[0][1]) == 5


def test_a_settled_conflict_stays_settled(reviewed, cli):
    ours, theirs = reviewed("a", {0: 1}), reviewed("b", {0: 0})
    assert "1 conflict" in cli("merge", theirs, "--store", ours).err
    with Store.open(ours) as store:
        store.relabel(store.names[0], 0, "a")
        assert whaleview.agreements(store)[0].table[1, 0] == 1
    for source, target in ((theirs, ours), (ours, theirs)):
        assert "0 conflicts" in cli("merge", source, "--store", target).err


def test_clips_are_matched_by_sound_and_duplicates_by_name(reviewed, clips, cli, tmp_path):
    shutil.copy(clips / "synthetic002.wav", clips / "twin.wav")
    other = shutil.copytree(clips, tmp_path / "elsewhere" / "day")
    (other / "synthetic001.wav").rename(other / "a renamed.wav")
    ours, theirs = reviewed("a", {}), reviewed("b", {0: 1, 40: 2}, other.parent)
    assert "1 clip matched a renamed file" in cli("merge", theirs, "--store", ours).err
    labels = plain_labels(ours)
    assert len(labels) == 41
    assert {name: label for name, label in labels.items() if label >= 0} == {
        "synthetic001.wav": 1,
        "twin.wav": 2,
    }


def test_a_copy_whose_files_were_all_renamed_matches(reviewed, clips, cli, tmp_path):
    other = shutil.copytree(clips, tmp_path / "elsewhere")
    for path in list(other.iterdir()):
        path.rename(path.with_name(f"theirs-{path.name}"))
    ours = reviewed("a", {})
    cli("merge", reviewed("b", {0: 2}, other), "--store", ours)
    labels = plain_labels(ours)
    assert (len(labels), labels["synthetic001.wav"]) == (40, 2)


@pytest.mark.parametrize(
    ("our_sounds", "their_sounds", "clip_count", "renamed_count"),
    [
        ({"1": 1, "m": 2}, {"2": 1, "m": 2}, 3, 0),
        ({"1": 1, "3": 2}, {"2": 1, "4": 2, "6": 3}, 5, 0),
        ({f"a{n}": n for n in range(1, 5)}, {f"b{n}": n for n in range(1, 7)}, 10, 0),
        ({f"a{n}": n for n in range(1, 6)}, {f"b{n}": n for n in range(1, 7)}, 6, 5),
    ],
)
def test_a_few_shared_sounds_do_not_make_a_folder_a_renamed_copy(
    clips, tmp_path, our_sounds, their_sounds, clip_count, renamed_count
):
    stores = []
    for folder, sounds in ((tmp_path / "a", our_sounds), (tmp_path / "b", their_sounds)):
        folder.mkdir()
        for name, number in sounds.items():
            shutil.copy(clips / f"synthetic00{number}.wav", folder / f"{name}.wav")
        stores.append(Store.in_memory(folder=tmp_path))
        whaleview.import_files(stores[-1], folder)
    for first, second in permutations(stores):
        merged = merge_all(first)
        assert whaleview.merge_into(merged, second).clips_renamed == renamed_count
        assert len(merged) == clip_count


def test_a_file_renamed_in_place_matches_in_a_folder_of_any_size(reviewed, clips, cli, tmp_path):
    (tmp_path / "one").mkdir()
    path = (clips / "synthetic001.wav").rename(tmp_path / "one" / "old.wav")
    ours = reviewed("a", {}, path.parent)
    path.rename(path.with_name("new.wav"))
    cli("merge", reviewed("b", {0: 2}, path.parent), "--store", ours)
    assert plain_labels(ours) == {"old.wav": 2}


def test_a_merge_takes_the_time_zone_but_not_the_adapted_model():
    theirs = Store.in_memory()
    with theirs.changing() as contents:
        contents.settings.update(time_zone="UTC-5", adapted_model="mine.h5")
    assert merge_all(theirs).settings == {"time_zone": "UTC-5"}


@pytest.mark.parametrize("layout", ["one folder", "two folders", "audio gone"])
@pytest.mark.parametrize("shared", [[], ["synthetic009.wav"]])
def test_two_files_with_one_sound_stay_two_clips(clips, tmp_path, layout, shared):
    shutil.copy(clips / "synthetic001.wav", clips / "twin.wav")
    halves = [["synthetic001.wav", "synthetic002.wav"], ["twin.wav", "synthetic003.wav"]]
    stores = []
    for index, names in enumerate(halves):
        folder = clips
        if layout == "two folders":
            folder = tmp_path / str(index)
            folder.mkdir()
            for name in names + shared:
                shutil.copy(clips / name, folder)
        store = Store.in_memory(folder=tmp_path)
        whaleview.import_files(store, [folder / name for name in names + shared])
        store.relabel(names[0], index)
        stores.append(store)
    if layout == "audio gone":
        shutil.rmtree(clips)
    for order in permutations(stores):
        merged = merge_all(*order, *order)
        assert sorted(merged.names) == sorted(halves[0] + halves[1] + shared)
        assert (merged.label("synthetic001.wav"), merged.label("twin.wav")) == (0, 1)


def store_of(names, paths, hashes, **columns):
    clips = Clips(len(names), name=names, path=paths, hash=hashes, first_hash=hashes, **columns)
    return Store.in_memory(clips)


def merge_all(*stores):
    merged = Store.in_memory(folder=stores[0].folder)
    for store in stores:
        whaleview.merge_into(merged, store)
    return merged


@settings(max_examples=50)
@given(st.data())
def test_the_same_files_seen_from_other_folders_match_in_any_order(data):
    """Seven files hold three sounds. Each reviewer has some of them, under names of their own."""
    files = ["a/x#1.wav", "a/x#2.wav", "a/y.wav", "a/z.wav", "b/u.wav", "b/v.wav", "b/w.wav"]
    sound_of = dict(zip(files, [1, 1, 1, 2, 1, 2, 3], strict=True))
    stores = []
    expected = defaultdict(set)
    for who in range(3):
        own = data.draw(st.lists(st.sampled_from(files), unique=True, min_size=1))
        names = [file[data.draw(st.sampled_from([0, 2])) :] for file in own]
        store = store_of(names, [f"season/{file}" for file in own], [sound_of[x] for x in own])
        for name, file in zip(names, own, strict=True):
            expected[f"season/{file}"].add(store.relabel(name, who))
        stores.append(store)
    merged = merge_all(*data.draw(st.permutations(stores + stores)))
    found = defaultdict(set)
    for row, action in zip(merged.events.clip, merged.events.action.tolist(), strict=True):
        found[merged.clips.path[row]].add(action)
    assert found == expected
    assert len(merged) == len(expected)


def test_duplicates_in_a_colleagues_copy_match_by_their_folders_and_names():
    files = ["mon/0.wav", "tue/0.wav", "tue/a#1.wav", "tue/a#2.wav"]
    ours = store_of(files, [f"here/{file}" for file in files], [5] * 4)
    names = [f"all/{file}" for file in reversed(files)]
    theirs = store_of(names, [f"there/{name}" for name in names], [5] * 4)
    for file in files:
        theirs.record(EventKind.NOTE, [theirs.row(f"all/{file}")], text=file)
    merged = merge_all(ours, theirs, theirs)
    assert merged.names == files
    assert annotations.current_texts(merged, EventKind.NOTE) == dict(enumerate(files))


def test_the_odd_and_even_cornell_clips_merge_to_all_of_them(data):
    whole = Store.in_memory()
    whaleview.import_files(whole, [data / "cornell" / "clips"])
    rows = np.argsort([int(re.sub(r"\D", "", name)) for name in whole.names])
    halves = [Store.in_memory(whole.clips.take(rows[first::2])) for first in (0, 1)]
    assert np.intersect1d(halves[0].clips.hash, halves[1].clips.hash).size
    assert sorted(merge_all(*halves).names) == sorted(whole.names)


COLUMNS = st.dictionaries(st.sampled_from(["site", "hz"]), st.sampled_from(["60", "200", "b | a"]))


@settings(max_examples=30)
@given(st.lists(COLUMNS, min_size=3, max_size=3))
def test_every_imported_value_is_kept_whatever_the_order(tables):
    stores = [store_of(["x"], ["x"], [1], details=json.dumps(table)) for table in tables]
    results = [merge_all(*order, order[0]).clips.details_of(0) for order in permutations(stores)]
    assert all(result == results[0] for result in results)
    kept = [(name.split()[0], value) for name, value in results[0].items()]
    assert sorted(kept) == sorted({pair for table in tables for pair in table.items()})


def test_a_merged_band_keeps_its_low_edge_below_its_high_edge():
    bands = [{"low_hz": "60", "high_hz": "100"}, {"low_hz": "200", "high_hz": "400"}]
    stores = [store_of(["x"], ["x"], [1], details=json.dumps(band)) for band in bands]
    assert merge_all(*stores).clips.details_of(0).items() >= bands[0].items()


def test_a_merged_clip_may_use_any_channel_if_either_side_could():
    chosen = store_of(["x"], ["x"], [1], any_channel=0, channels_hash=1)
    for known_hash in (0, 7):
        free = store_of(["x"], ["x"], [1], any_channel=1, channels_hash=known_hash)
        for order in permutations([chosen, free]):
            clips = merge_all(*order).clips
            assert (clips.any_channel[0], clips.channels_hash[0]) == (1, known_hash)


def test_tables_that_disagree_are_a_conflict_too(reviewed, cli, tmp_path):
    for label in "01":
        (tmp_path / f"{label}.csv").write_text(f"file,label\nsynthetic001,{label}\n")
    stores = [reviewed(label, {}, tables=[tmp_path / f"{label}.csv"]) for label in "01"]
    assert "1 conflict" in cli("merge", *stores, "--store", tmp_path / "all.h5").err


def test_kappa_matches_scikit_learn(reviewed, cli, tmp_path):
    rng = np.random.default_rng(0)
    first = rng.integers(3, size=30)
    second = np.where(rng.random(30) < 0.7, first, 0)
    cli(
        "merge",
        reviewed("a", dict(enumerate(first))),
        reviewed("b", dict(enumerate(second))),
        "--store",
        tmp_path / "all.h5",
    )
    assert (
        f"kappa {cohen_kappa_score(first, second):.3f}" in cli("agreement", tmp_path / "all.h5").out
    )
