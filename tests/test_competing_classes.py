"""One sound goes to its likeliest class, and never hides a whale by doing so."""

import itertools
import shutil
from dataclasses import replace

import numpy as np
import pytest

import whaleview
from tests.effort import Effort
from tests.support import read_csv, with_calls, write
from whaleview import Store, WhaleviewError
from whaleview.detection.proposing import store_proposals
from whaleview.detection.scan_findings import FoundCall, _rounded_probability
from whaleview.detection.scan_runs import gives_way
from whaleview.review.listed_classes import listed_classes
from whaleview.store.queries import reviewable
from whaleview.store.runs import add_detections
from whaleview.store.season_schema import Detections

CALLS_S = [10, 40, 70]


def contested(*runs):
    """A day with one sound, found by runs that are each (class, probability, other columns)."""
    effort = Effort()
    name = effort.detect(effort.record(0, 24), 5)
    for order, (class_name, probability, *others) in enumerate(runs):
        columns = {"gives_way": 1, "time": order, "version": str(probability), **dict(*others)}
        score = columns.pop("score", 0)
        run_id = effort.search(class_name=class_name, **columns)
        found = Detections(1, run=run_id, clip=0, probability=probability, score=score)
        effort.change(add_detections, found)
    return effort, name


def listed_for(store):
    return {name for name in store.classes.name.tolist() if reviewable(store.for_class(name))[0]}


def shown_as(store):
    names, indices = listed_classes(store, np.array([0]))
    return names[indices[0]]


@pytest.mark.parametrize(
    "runs", list(itertools.permutations([("up-call", 0.6), ("gunshot", 0.9), ("moan", 0.7)]))
)
def test_a_sound_is_listed_under_its_likeliest_class_in_any_order(runs):
    effort, _ = contested(*runs)
    assert listed_for(effort.store) == {"gunshot"}
    assert {shown_as(effort.store.for_class(name)) for name, _ in runs} == {"gunshot"}
    (row,) = effort.store.to_frame().to_dict("records")
    assert (row["class"], float(row["scan_probability"])) == ("gunshot", 0.9)


def test_verdicts_outrank_the_models_and_a_no_passes_the_sound_on():
    effort, name = contested(("up-call", 0.6), ("gunshot", 0.9), ("moan", 0.7))
    store = effort.store
    no = store.relabel(name, 0, class_name="gunshot")
    assert listed_for(store) == {"gunshot", "moan"} and shown_as(store) == "moan"
    store.undo(no)
    assert listed_for(store) == {"gunshot"}
    store.relabel(name, 1)
    assert listed_for(store) == {"up-call"}
    assert shown_as(store.for_class("gunshot")) == "up-call"
    store.relabel(name, 2)
    assert listed_for(store) == {"up-call", "gunshot"}


def test_a_sound_that_went_to_another_class_still_bars_an_absence():
    effort, name = contested(("up-call", 0.6), ("gunshot", 0.9))
    (day,) = effort.days()
    assert (day.presence, day.unreviewed) == ("NOT_AVAILABLE", 1)
    effort.store.relabel(name, 0, class_name="gunshot")
    assert effort.days()[0].presence == "NOT_AVAILABLE"
    effort.store.relabel(name, 0)
    assert effort.days()[0].presence == "NOT_DETECTED"


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([("up-call", 0.2, {"gives_way": 0}), ("gunshot", 0.9)], {"up-call", "gunshot"}),
        ([("up-call", 0.9, {"gives_way": 0}), ("gunshot", 0.6)], {"up-call"}),
        ([("moan", 1.0, {"score": 90}), ("gunshot", 1.0, {"score": 80})], {"moan"}),
        ([("moan", 1.0), ("gunshot", 1.0)], {"gunshot"}),
        ([("moan", 0.99), ("gunshot", 0.8), ("moan", 0.6)], {"gunshot"}),  # retrained
        ([("humpback", 0.6), ("humpback song", 0.9)], {"humpback", "humpback song"}),
    ],
)
def test_which_runs_give_way(runs, expected):
    assert listed_for(contested(*runs)[0].store) == expected


@pytest.mark.parametrize("order", [("moan", "gunshot"), ("gunshot", "moan")])
def test_a_proposal_goes_to_its_likeliest_class_with_that_classs_bounds(model, order):
    effort = Effort()
    effort.record(0)
    for name in order:
        start_s, score = {"moan": (5.0, 1), "gunshot": (5.2, 3)}[name]
        probability = float(model.probability(score))
        effort.store.select_class(name)
        call = FoundCall(0, start_s, start_s + 1, score, probability, 100, 200, 0)
        store_proposals(effort.store, model, [call], None, np.zeros(0, int))
    assert listed_for(effort.store) == {"gunshot"} and effort.store.clips.start.tolist() == [5.2]


def test_the_default_model_keeps_its_detections_even_when_adapted(model, store):
    assert not gives_way(model)
    assert not gives_way(whaleview.adapt(store, model).model)


@pytest.mark.parametrize(
    ("probability", "expected"),
    [(0.123456789, 0.123457), (1 - 1.23456e-9, 1 - 1.235e-9), (1.23456e-9, 1.235e-9), (1.0, 1.0)],
)
def test_a_probability_keeps_its_distance_from_certainty(probability, expected):
    assert _rounded_probability(probability) == pytest.approx(expected, abs=1e-15, rel=0)


def rival(model, class_name, shift):
    """An untested model of another class, which hears up-calls this much surer in log odds."""
    card = replace(
        model.card,
        name=class_name,
        class_name=class_name,
        intercept=model.card.intercept + shift,
        scan_weights=(),
        scan_threshold=0.99999,
        validation={},
    )
    return replace(model, card=card)


@pytest.fixture
def sea(tmp_path):
    return write(tmp_path / "sea" / "a_UTC_20210301_000000.wav", with_calls(CALLS_S, 130, 0, 12))


def test_another_class_takes_nothing_from_the_default_models_table(model, sea, cli, tmp_path):
    whaleview.save_model(rival(model, "moan", 12), moan := tmp_path / "moan.h5")
    cli("scan", sea, "--out", tmp_path / "alone.csv")
    cli("scan", sea, "--model", moan, "--model", "upcall-hmm", "--out", tmp_path / "both.csv")
    both = read_csv(tmp_path / "both.csv")
    assert [row for row in both if row["class"] == "up-call"] == read_csv(tmp_path / "alone.csv")
    assert sum(row["class"] == "moan" for row in both) >= len(CALLS_S)


def test_adding_a_scan_of_several_classes_keeps_the_outranked_detections(model, sea):
    result = whaleview.scan(sea, [rival(model, "up-call", 12), rival(model, "moan", 13)])
    assert {one.class_name for one in result.detections} == {"moan"}
    assert {one.class_name for one in result.outranked} == {"up-call"}
    store = Store.in_memory()
    assert whaleview.add_to_store(store, result) == len(result.detections)
    assert not reviewable(store).any()
    (day,) = whaleview.daily_presence(store)
    assert (day.presence, day.unreviewed) == ("NOT_AVAILABLE", len(result.outranked))


def test_two_models_of_one_class_are_refused(model, sea, cli, tmp_path):
    with pytest.raises(WhaleviewError, match="both detect up-call"):
        whaleview.scan(sea, [model, rival(model, "NARW", 0)])
    with pytest.raises(WhaleviewError, match="at least one"):
        whaleview.scan(sea, [])
    twice = ("--model", "upcall-hmm", "--model", "thesis-hmm")
    assert "one model for each" in cli("score", sea, *twice, "--out", tmp_path / "s", status=2).err


def test_a_colleagues_verdict_survives_a_clip_that_has_taken_another_classs_bounds(
    model, sea, tmp_path
):
    with Store.create(tmp_path / "mine.h5") as store:
        whaleview.scan_to_store(store, sea, rival(model, "moan", 12))
        with store.changing() as contents:  # as a model of another class would place them
            contents.clips.put("start", slice(None), contents.clips.start + 0.1)
            for name in ("hash", "first_hash", "channels_hash", "first_channels_hash"):
                contents.clips.put(name, slice(None), 0)
        whaleview.scored(store, model)
        starts_s = store.clips.start.copy()
        store.relabel(store.names[1], 2, class_name="moan")
    shutil.copy(tmp_path / "mine.h5", tmp_path / "theirs.h5")
    with Store.open(tmp_path / "theirs.h5") as theirs, Store.open(tmp_path / "mine.h5") as mine:
        theirs.relabel(theirs.names[0], 1, reviewer="cd")
        whaleview.scan_to_store(mine, sea, model)
        assert (mine.clips.start - starts_s)[:2] == pytest.approx([-0.1, 0])
        whaleview.merge_into(mine, theirs)
        assert len(mine) == len(starts_s) and mine.clips.label[0] == 1
        assert mine.for_class("moan").clips.label[1] == 2


def test_score_names_the_likeliest_class(model, clips, cli, tmp_path):
    whaleview.save_model(rival(model, "moan", 1), moan := tmp_path / "moan.h5")
    cli("score", clips, "--out", tmp_path / "alone.csv")
    cli("score", clips, "--model", "upcall-hmm", "--model", moan, "--out", tmp_path / "both.csv")
    alone, both = read_csv(tmp_path / "alone.csv"), read_csv(tmp_path / "both.csv")
    assert list(both[0]) == [*alone[0], "class", "probability_up-call", "probability_moan"]
    assert [row["probability_up-call"] for row in both] == [row["probability"] for row in alone]
    assert {row["class"] for row in both} == {"", "moan"}
    for row in both:
        assert row["probability"] == row["probability_moan"]
        assert bool(row["class"]) == (float(row["probability"]) >= model.card.threshold)
