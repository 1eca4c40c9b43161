import shutil
from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import whaleview
from tests.support import plain_labels, read_csv
from whaleview import Store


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
    cli("merge", theirs, "--store", ours)
    labels = plain_labels(ours)
    assert len(labels) == 41
    assert {name: label for name, label in labels.items() if label >= 0} == {
        "synthetic001.wav": 1,
        "twin.wav": 2,
    }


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
