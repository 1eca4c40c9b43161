"""Training `call-hmm` at the command line, and scanning, scoring and evaluating with it."""

import json

import numpy as np
import pytest

import whaleview
from tests.downsweeps import CLASS, Annotated
from tests.other_calls import write_table
from tests.support import noise, read_csv, shorten_blocks, write
from whaleview.models.scanning import find_candidates


def source(annotated, rows, tmp_path):
    table = write_table(tmp_path / "boxes.csv", rows)
    return annotated.folder, "--labels", table, "--class", CLASS


def test_train_then_scan(downsweeps, cli, tmp_path):
    lesson, unseen = downsweeps.lesson, downsweeps.unseen
    out = tmp_path / "model.h5"
    cli("train", *source(lesson, lesson.rows[:5], tmp_path), "--recipe", "call-hmm", "--out", out)
    assert whaleview.load_model(out).fingerprint == downsweeps.model.fingerprint
    cli("scan", unseen.folder, "--model", out, "--out", tmp_path / "calls.csv")
    rows = read_csv(tmp_path / "calls.csv")
    is_call = unseen.is_call([(float(row["start"]), float(row["end"])) for row in rows])
    assert is_call.sum() >= 11 and is_call.mean() > 0.6


def test_annotated_recordings_teach_it_too(downsweeps, cli, tmp_path):
    lesson, out = downsweeps.lesson, tmp_path / "model.h5"
    more = [Annotated.write(tmp_path / "more", seed, calls=8) for seed in (3, 4, 5)]
    table = write_table(tmp_path / "more.csv", [row for one in more for row in one.rows])
    options = ("--recordings", tmp_path / "more", "--annotations", table, "--out", out)
    cli("train", *source(lesson, lesson.rows[:3], tmp_path), "--recipe", "call-hmm", *options)
    unseen = downsweeps.unseen
    found = whaleview.scan(unseen.folder, out).detections
    is_call = unseen.is_call([(one.start_s, one.end_s) for one in found])
    assert is_call.sum() >= 11 and is_call.mean() > 0.7


def test_a_recipes_settings_are_used_or_refused(downsweeps, cli, tmp_path):
    lesson, out = downsweeps.lesson, tmp_path / "model.h5"
    train = ("train", *source(lesson, lesson.rows[:5], tmp_path), "--recipe", "call-hmm")
    cli(*train, "--set", "model.states=2", "--set", "front_end.filters=8", "--out", out)
    model = whaleview.load_model(out)
    assert (model.scorer.densities.call_states, model.scorer.front_end.filters) == (2, 8)
    assert downsweeps.unseen.found_first(model) >= 0.5
    assert "2 to 12 states" in cli(*train, "--set", "model.states=40", "--out", out, status=2).err


def test_score_gives_a_calls_bounds_and_pitch_and_noise_none(downsweeps, cli, tmp_path):
    start_s, end_s = downsweeps.unseen.spans_s[1]
    clips = tmp_path / "clips"
    write(clips / "call.wav", downsweeps.unseen.read()[0][round((start_s - 1) * 2000) :][:4000])
    write(clips / "noise.wav", noise())
    cli("score", clips, "--model", downsweeps.model_file, "--out", tmp_path / "scores.csv")
    call, other = read_csv(tmp_path / "scores.csv")
    assert float(call["probability"]) > 0.5 > 10 * float(other["probability"])
    bounds_s = [float(call["call_start"]), float(call["call_end"])]
    assert bounds_s == pytest.approx([1, 1 + end_s - start_s], abs=0.12)
    pitches_hz = [float(call["call_start_hz"]), float(call["call_end_hz"])]
    assert pitches_hz == pytest.approx([300, 150], abs=30)
    assert other["call_start"] == ""


def test_evaluate_keeps_the_recording_that_it_was_taught_from_apart(downsweeps, cli, tmp_path):
    def figures(annotated):
        arguments = source(annotated, annotated.rows, tmp_path)
        ran = cli("evaluate", *arguments, "--model", downsweeps.model_file, "--json")
        return json.loads(ran.out)["models"][0]["scan"]

    assert figures(downsweeps.unseen)["unseen"]["average_precision"] > 0.8
    assert figures(downsweeps.lesson)["unseen"]["recordings"] == 0


def test_select_says_that_it_has_no_grid(downsweeps, cli, tmp_path):
    arguments = source(downsweeps.lesson, downsweeps.lesson.rows, tmp_path)
    ran = cli("select", *arguments, "--recipe", "call-hmm", status=2)
    assert "Model selection is for recipes of the kinds" in ran.err


def test_neither_blocks_nor_files_change_a_scan(downsweeps, tmp_path, monkeypatch):
    model = downsweeps.model
    long = Annotated.write(tmp_path / "whole", seed=3, calls=30)
    whole = find_candidates(model, long.samples_for(model))
    whole = whole.take(model.probability(whole.scores) >= 0.01)
    samples = long.read()[0]
    # The join is the whole second that is nearest to the middle of a call.
    middles_s = long.spans_s.mean(axis=1)
    join_s = round(middles_s[np.abs(middles_s - middles_s.round()).argmin()])
    for start_s, part in zip((0, join_s), np.split(samples, [2000 * join_s]), strict=True):
        name = f"site_UTC_20270101_00{start_s // 60:02}{start_s % 60:02}.wav"
        write(tmp_path / "parts" / name, part, subtype="FLOAT")
    shorten_blocks(monkeypatch, 1)
    for folder in (long.folder, tmp_path / "parts"):
        found = whaleview.scan(folder, model, min_probability=0.01).detections
        assert len(found) >= len(long.rows)
        assert [one.score for one in found] == pytest.approx(whole.scores, abs=0.05)
        lengths_s = [one.end_s - one.start_s for one in found]
        assert lengths_s == pytest.approx(np.diff(whole.bounds_s)[:, 0], abs=0.002)
