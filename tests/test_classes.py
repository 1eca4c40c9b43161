"""Classes in stores, tables, training and commands."""

import json
import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whaleview
from tests.stores import crashed, numbered_clips, small_store
from tests.support import noise, read_csv, with_calls, write
from whaleview import OFFERED_CLASSES, SoundClass, Store, WhaleviewError, define_class
from whaleview.store.queries import training_labels
from whaleview.store.schema import EventKind

SMALL_RECIPE = ("--recipe", "thesis-gmm", "--set", "split=random")


def labels(store, class_name):
    return store.for_class(class_name).clips.label.tolist()


def test_the_offered_codes_are_pairs_that_noaa_accepts(data):
    tables = json.loads((data / "noaa" / "reference_codes.json").read_text())["tables"]
    whales = [one for one in OFFERED_CLASSES if one.source_code]
    assert {one.source_code for one in whales} == {"RIWH", "HUWH", "FIWH", "SEWH", "BLWH", "MIWH"}
    pairs = {f"{one.call_type_code}:{one.source_code}" for one in whales}
    assert len(pairs) == len(whales)
    assert pairs <= set(tables["call_types_sound_sources"])


def test_the_offered_classes_keep_the_rules_and_fit_audio_at_2_khz():
    store = Store.in_memory()
    for offered in OFFERED_CLASSES:
        assert define_class(store, offered).keys == offered.keys
        assert not offered.high_hz >= 1000
    for first, second in combinations(OFFERED_CLASSES, 2):
        assert first.keys.isdisjoint(second.keys)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (SoundClass("  "), "needs a name"),
        (SoundClass("x" * 41), "too long"),
        (SoundClass("a, b"), "comma"),
        (SoundClass("7"), "no letter"),
        (SoundClass("Maybe"), "reads as a label"),
        (SoundClass("not up call"), "reads as a label"),
        (SoundClass("cod", ("yes",)), "reads as a label"),
        (SoundClass("cod", ("N.A.R.W.",)), "already names the class up-call"),
        (SoundClass("cod", low_hz=90, high_hz=40), "band"),
        (SoundClass("cod", low_hz=90), "band"),
        (SoundClass("cod", source_code="cod fish"), "NOAA"),
        (SoundClass(3), "must be text"),
    ],
)
def test_a_wrong_class_is_refused(wrong, cause):
    store = Store.in_memory()
    with pytest.raises(WhaleviewError, match=cause):
        define_class(store, wrong)
    assert len(store.classes) == 1


def test_a_stores_own_spelling_comes_before_an_offered_one(tmp_path):
    with small_store(tmp_path / "a.h5") as store:
        define_class(store, SoundClass(" Bp  pulse ", ("FIN", "fin")))
        store.relabel("0", 1, class_name="Fin")
        store.relabel("1", 1, class_name="FIWH")
    store = Store.open(tmp_path / "a.h5", read_only=True)
    assert store.classes.name.tolist() == ["up-call", "Bp pulse", "fin whale"]
    assert (labels(store, "fin"), labels(store, "finback")) == ([1, -1, -1, -1], [-1, 1, -1, -1])


CLASSES = ("up-call", "gunshot", "ship")
STEPS = st.tuples(
    st.sampled_from(CLASSES),
    st.sampled_from([0, 1, 2, *CLASSES, "undo"]),
    st.sets(st.integers(0, 2), min_size=1),
)


@given(st.lists(STEPS, max_size=12))
def test_labels_are_what_replaying_the_verdicts_by_hand_gives(steps):
    store = Store.in_memory(numbered_clips(3))
    for name in CLASSES:
        store.select_class(name)
    done = []
    for name, what, rows in steps:
        if what == "undo" and done:
            store.undo(done.pop()[0])
        elif what not in ("undo", name):
            label, instead = (0, what) if isinstance(what, str) else (what, None)
            action = store.record(EventKind.VERDICT, list(rows), "a", name, instead, label=label)
            done.append((action, name, label, instead, rows))
    for row in range(3):
        # For each class: its labels so far, each with the class that it was given instead of.
        said = {name: [(-1, None)] for name in CLASSES}
        for _, name, label, instead, rows in done:
            if row not in rows:
                continue
            for other in set(CLASSES) - {name, instead}:
                while (label != 0 or instead) and said[other][-1][1] == name:
                    said[other].pop()
            said[name].append((label, None))
            if instead:
                said[instead].append((1, name))
        for name in CLASSES:
            assert labels(store, name)[row] == said[name][-1][0]
        assert store.clips.label[row] == labels(store, "ship")[row]


def test_a_withdrawal_survives_a_crash_and_a_merge_and_leaves_nothing_to_review(tmp_path):
    with small_store(tmp_path / "a.h5") as store:
        store.record(EventKind.VERDICT, [0, 1], label=0, instead="humpback")
        theirs = Store.copy_of(store)
        store.relabel("0", 1)
        whaleview.merge_into(theirs, Store.open(crashed(store, tmp_path), read_only=True))
    assert (labels(theirs, "up-call")[:2], labels(theirs, "humpback")[:2]) == ([1, 0], [-1, 1])
    assert theirs.for_class("humpback").candidates.tolist() == [False, True, False, False]


def test_a_species_and_its_call_types_do_not_rule_each_other_out():
    store = Store.in_memory(numbered_clips(4))
    for row, name in enumerate(["humpback", "humpback song", "humpback social", "ship"]):
        store.relabel(str(row), 1, class_name=name)
    assert training_labels(store).tolist() == [0, 0, 0, 0]
    assert training_labels(store.for_class("humpback")).tolist() == [1, -1, -1, 0]
    assert training_labels(store.for_class("humpback song")).tolist() == [-1, 1, 0, 0]
    with pytest.raises(WhaleviewError, match="a kind of humpback"):
        store.record(EventKind.VERDICT, [0], None, "humpback", "humpback song", label=0)


@pytest.fixture
def read(tmp_path):
    """Reads a table with a row for each of these texts, each for a clip of its own."""

    def run(*texts, **options):
        for index in range(len(texts)):
            write(tmp_path / "clips" / f"{index}.wav", noise(seed=index))
        rows = [f"{index}.wav,{text}" for index, text in enumerate(texts)]
        (tmp_path / "labels.csv").write_text("\n".join(["clip_name,label", *rows]))
        return whaleview.read_source(tmp_path / "clips", tmp_path / "labels.csv", **options)

    return run


def test_a_word_that_names_a_class_is_about_that_class(read):
    texts = ("yes", "0", "RIWH", "not up-call", " GUNSHOT? ", "noise", "NoWhale", "Humpback")
    store = read(*texts, class_name="humpback whale")
    assert store.class_name == "humpback"
    assert store.clips.label.tolist() == [1, 0, -1, -1, -1, 0, 0, 1]
    assert labels(store, "up-call") == [-1, -1, 1, 0, -1, -1, -1, -1]
    assert labels(store, "gunshot") == [-1, -1, -1, -1, 2, -1, -1, -1]
    assert read("noise", "no", class_name="noise").clips.label[:2].tolist() == [1, 0]


def test_a_mapping_names_classes(read):
    store = read("r", "h", "7", "x", mapping={"R": 1, "h": "HUWH", "7": "cod", "x": "not gunshot"})
    assert store.clips.label.tolist() == [1, -1, -1, -1]
    assert (labels(store, "humpback"), labels(store, "cod")) == ([-1, 1, -1, -1], [-1, -1, 1, -1])
    assert labels(store, "gunshot") == [-1, -1, -1, 0]
    with pytest.raises(WhaleviewError, match="1, 0, 2 or a class"):
        read("r", mapping={"r": 5})


def test_a_file_can_have_a_row_for_each_class(tmp_path):
    write(tmp_path / "clips" / "a.wav", noise())
    (table := tmp_path / "t.csv").write_text("file,label\na,upcall\na,ship\na,moan\na,not moan\n")
    report = whaleview.Report()
    store = whaleview.read_source(tmp_path / "clips", table, report=report)
    assert (labels(store, "up-call"), labels(store, "ship")) == ([1], [1])
    assert store.classes.find("moan") is None
    assert "different labels" in report.skipped[0]


def test_import_adds_a_class_and_commands_that_read_refuse_one(cli, clips, demo, tmp_path):
    path = tmp_path / "s.h5"
    out = tmp_path / "out.csv"
    ran = cli("import", clips, "--labels", demo[1], "--class", "Cod", "--store", path)
    assert "Cod is a new class" in ran.err
    given = [row["label"] for row in read_csv(demo[1])[:40]]
    cli("export", path, "--class", "cod", "--format", "kaggle", "--out", out)
    assert [row["label"] for row in read_csv(out)] == given
    assert labels(Store.open(path, read_only=True), "up-call") == [-1] * 40
    before = path.read_bytes()
    for command in (["export", "--out", out], ["evaluate"], ["audit"], ["agreement"]):
        assert "up-call, Cod" in cli(*command, path, "--class", "gunshot", status=2).err
    assert path.read_bytes() == before


def test_the_classes_command_defines_lists_and_removes(cli, tmp_path):
    path = tmp_path / "s.h5"
    cli("classes", path, "--define", "cod grunt", "--spelling", "Gm", "--band", 40, 200)
    cli("classes", path, "--define", "gm", "--source-code", "atco", "--spelling", "cod")
    listed = cli("classes", path, "--define", "sei", "--spelling", "Bb").out
    assert "sei downsweep" not in listed.partition("Also offered")[2]
    store = Store.open(path, read_only=True)
    assert store.classes.find("COD") == SoundClass("cod grunt", ("Gm", "cod"), "ATCO", "", 40, 200)
    assert store.classes.find("bb").call_type_code == "SEWH_DS80HZ"
    assert "cod grunt" not in cli("classes", path, "--remove", "cod").out
    assert "must stay" in cli("classes", path, "--remove", "upcall", status=2).err
    assert "--define" in cli("classes", path, "--band", 1, 2, status=2).err


def test_a_class_that_is_in_use_stays():
    store = Store.in_memory(numbered_clips(1))
    store.undo(store.relabel("0", 1, class_name="ship"))
    with pytest.raises(WhaleviewError, match="cannot be removed"):
        whaleview.remove_class(store, "ship")


def test_agreement_is_by_class(cli, tmp_path):
    with small_store(tmp_path / "a.h5") as store:
        for row, (first, second) in enumerate([(1, 1), (0, 0), (1, 0), (0, 1)]):
            for reviewer, label in (("a", first), ("b", second)):
                store.relabel(str(row), first, reviewer)
                store.relabel(str(row), label, reviewer, "humpback song")
    assert whaleview.agreements(store)[0].kappa == 1
    text = cli("agreement", store.path, "--class", "HUWH_SONG").out
    assert "kappa 0.000" in text
    assert "not humpback song" in text


@pytest.fixture(scope="module")
def two_classes(tmp_path_factory):
    """A store of 20 up-calls and 20 steady tones, in which each clip has only its own yes."""
    folder = tmp_path_factory.mktemp("two_classes")
    tone = 0.05 * np.sin(2 * math.pi * 420 * np.arange(4000) / 2000)
    rows = ["clip_name,label"]
    for index in range(20):
        write(folder / "clips" / f"up{index}.wav", with_calls([0.5], seed=index))
        write(folder / "clips" / f"tone{index}.wav", noise(seed=100 + index) + tone)
        rows += [f"up{index},upcall", f"tone{index},moan"]
    (folder / "labels.csv").write_text("\n".join(rows))
    whaleview.read_source(folder / "clips", folder / "labels.csv").save_as(folder / "two.h5")
    return folder / "two.h5"


def test_another_classs_yes_is_a_no_for_evaluating(cli, two_classes):
    def evaluated(*options):
        ran = cli("evaluate", two_classes, "--json", *options)
        return json.loads(ran.out)["models"][0], ran.err

    own, _ = evaluated()
    assert (own["class"], own["unseen"]["clips"], own["unseen"]["auc"]) == ("up-call", 40, 1)
    other, notes = evaluated("--class", "moan")
    assert (other["class"], other["model_class"], other["unseen"]["auc"]) == ("moan", "up-call", 0)
    assert "made to detect up-call" in notes


def test_a_model_carries_its_class_and_is_never_used_for_another_unasked(
    cli, two_classes, store, tmp_path
):
    out = tmp_path / "moans.h5"
    cli("train", two_classes, *SMALL_RECIPE, "--class", "RW_MOAN", "--out", out)
    model = whaleview.load_model(out)
    assert model.card.class_name == "moan"
    assert model.score(with_calls([0.5], seed=77)[None], 2000)[0] < 0
    ran = cli("evaluate", two_classes, "--model", out, "--json")
    assert json.loads(ran.out)["models"][0]["seen"]["auc"] == 1
    assert "labels are those for moan" in ran.err

    for command in (["evaluate"], ["audit"], ["adapt", "--out", tmp_path / "new.h5"]):
        assert "detects moan" in cli(*command, store.path, "--model", out, status=2).err
    both = ("--model", out, "--model", "upcall-hmm", "--out", tmp_path / "s.csv")
    assert "detects up-call" in cli("suspects", two_classes, *both, status=2).err
    with pytest.raises(WhaleviewError, match="detects moan"):
        whaleview.evaluate_clips(whaleview.scored(store, model))
    assert whaleview.adapt(store, model, class_name="upcall").model.card.class_name == "up-call"


def test_recordings_of_another_class_are_not_trained_on(two_classes):
    recording = whaleview.AnnotatedRecording("a.wav", 60, np.zeros((0, 2)), None, "up-call")
    store = whaleview.read_source(two_classes)
    with pytest.raises(WhaleviewError, match="of up-call, not moan"):
        whaleview.train(store, "thesis-gmm", recording, class_name="moan")


def test_a_sound_that_only_a_recipe_names_goes_with_the_first_class(store, two_classes):
    recipe = whaleview.load_recipe("thesis-gmm").changed({"split": "random", "class_name": "bird"})
    source = whaleview.read_source(two_classes)
    birds = whaleview.train(source, recipe)
    assert birds.card.class_name == "bird"
    assert whaleview.evaluate_clips(whaleview.scored(store, birds))["unseen"]["clips"] == 40
    for index in range(20):
        source.relabel(f"up{index}.wav", 1, class_name="cod")
    cod = whaleview.train(source, recipe, class_name="cod")
    with pytest.raises(WhaleviewError, match="detects cod"):
        whaleview.evaluate_clips(whaleview.scored(store, cod))
