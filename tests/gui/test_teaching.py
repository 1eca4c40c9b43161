"""Find more like these, from a folder of audio to a model that has learnt from verdicts."""

import csv
import shutil
import threading
from datetime import timedelta

import numpy as np
import pytest

import whaleview
from tests.gui.test_browser_guards import change
from tests.seasons import START, write_recording
from tests.support import noise, with_calls, write
from whaleview import Store
from whaleview.base.sound_classes import SoundClass
from whaleview.detection import proposing
from whaleview.review import teaching, teaching_job
from whaleview.review.box_place import BoxPlace
from whaleview.review.clip_details import _probability_lines
from whaleview.review.opening import OpenRequest
from whaleview.review.queues import TEACHING
from whaleview.review.teaching_order import teaching_order
from whaleview.store.proposals import open_proposals, set_proposals
from whaleview.store.schema import EventKind

CLASS = "sweep"
CALLS_S = tuple(range(5, 125, 8))
QUIET_DAY = 3


@pytest.fixture
def sea(tmp_path):
    """Three days with fifteen calls each, and one with none."""
    for day in range(QUIET_DAY + 1):
        calls_s = () if day == QUIET_DAY else CALLS_S
        write_recording(tmp_path / "sea", START + timedelta(day), calls_s, seed=day)
    return tmp_path / "sea"


@pytest.fixture
def trainings(monkeypatch):
    """Holds each training back while `may_end` is clear, and counts them."""

    class Trainings:
        count = 0
        may_end = threading.Event()

    def train(*arguments, **options):
        Trainings.count += 1
        assert Trainings.may_end.wait(120)
        return real(*arguments, **options)

    real = teaching_job.train
    Trainings.may_end.set()
    monkeypatch.setattr(teaching_job, "train", train)
    yield Trainings
    Trainings.may_end.set()


def box_calls(app, count=5, name=CLASS):
    app.session.classes.define(SoundClass(name), is_new=True)
    app.settle().do("recordings")
    for start_s in CALLS_S[:count]:
        app.session.boxes.add(BoxPlace(0, start_s - 0.05, start_s + 1.05, 85, 200), 1)
    return app.settle()


@pytest.fixture
def boxed(launch, sea, trainings):
    return box_calls(launch(sea).settle())


@pytest.fixture
def taught(boxed):
    return boxed.press("Ctrl+L").settle()


def is_call(store, row):
    middle_s = (store.clips.start[row] + store.clips.end[row]) / 2
    is_near = np.abs(np.array(CALLS_S) + 0.5 - middle_s).min() < 0.5
    return bool(is_near and store.clips.recording[row] != QUIET_DAY)


def judge(app, count):
    """Give true verdicts by the keys, and return them by row."""
    given = {}
    for _ in range(count):
        row = app.session.queue.row
        while app.clip is None:
            app.press()
            app.manager.runner.deliver()
        given[row] = int(is_call(app.store, row))
        app.press("Y" if given[row] else "N")
    return given


def model_files(folder):
    return sorted(path.name for path in folder.glob("*.h5") if path.name != "whaleview.h5")


def test_a_doubtful_candidate_shows_where_the_model_puts_the_call(taught):
    taught.do("recordings").session.boxes.add(BoxPlace(0, 8.5, 9.5, 85, 200), -1)
    row = len(taught.settle().store) - 1
    taught.do("review").choose("all").settle().session.queue.go_to_row(row)
    assert taught.settle().clip.explanation.candidate is None
    change(taught, lambda contents: set_proposals(contents, CLASS, np.array([row]), np.zeros(1)))
    taught.session.queue.go_to_row(row)
    explanation = taught.settle().clip.explanation
    assert explanation.probability < 0.5
    lane = explanation.frames.lanes[0]
    assert not np.isin(lane.path, lane.background).all()
    call = explanation.candidate
    assert 8.5 < taught.clip.sound.start_s + (call.start_s + call.end_s) / 2 < 9.5
    assert taught.session.visible.summaries(np.array([row]))[0].is_candidate


def test_five_boxes_lead_to_candidates_in_review(taught, sea):
    store = taught.store
    assert taught.window.workspaces.currentWidget() is taught.workspace
    assert taught.session.queue.choice.key == TEACHING
    assert is_call(store, taught.clip.row)
    found = [row for row in taught.rows if is_call(store, row)]
    assert 36 <= len(found) <= 3 * len(CALLS_S) - 5
    own = [row for row in found if store.clips.recording[row] == 0]
    assert store.clips.start[own].min() > CALLS_S[4] + 2
    model = taught.session.models.active
    assert taught.toolbar.model.currentText() == model.name and model.card.class_name == CLASS
    assert [one for one, _ in taught.clip.explanations] == [model]
    assert taught.workspace.teaching_bar.text.text() == "Learnt from 5 calls."
    assert model_files(sea) == ["whaleview sweep model.h5"]
    assert taught.notices == ""


def test_too_few_boxes_say_what_is_missing(launch, sea, trainings):
    app = box_calls(launch(sea).settle(), count=2)
    app.session.boxes.keep(BoxPlace(0, 50, 51, 85, 200))
    app.push(app.recordings, "Find more like these")
    assert "at least 3 boxes of sweep" in app.notices and "It has 2." in app.notices
    assert "none on 1 of yours" in app.notices
    assert app.session.browser.is_shown and not trainings.count
    app.session.classes.choose("up-call")
    assert "For the 2 calls marked as sweep" in app.do("find_more").notices


def test_it_learns_by_itself_and_leaves_the_clip_and_the_verdicts(taught, trainings, sea):
    first = taught.session.models.active
    trainings.may_end.clear()
    given = judge(taught, teaching.MIN_NEW_VERDICTS - 1)
    assert not taught.session.teaching.is_busy
    given |= judge(taught, 3)
    assert "Learning again" in taught.workspace.teaching_bar.text.text()
    # A judged clip is no longer in the queue, so a list that was made anew would leave it.
    taught.press("Up")
    cursor = taught.session.queue.cursor
    reached = taught.rows[: cursor.position + 1]
    shown = []
    taught.session.queue.moved.connect(lambda: shown.append(taught.session.queue.row))
    trainings.may_end.set()
    taught.settle()

    assert trainings.count == 2
    assert set(shown) == {cursor.row} and taught.clip.row == cursor.row
    assert taught.rows[: len(reached)] == reached
    assert taught.session.models.active.fingerprint != first.fingerprint
    assert len(taught.session.models.all) == 2
    assert model_files(sea) == ["whaleview sweep model.h5"]
    saved = Store.open(taught.store.path, read_only=True).for_class(CLASS)
    assert {row: saved.clips.label[row] for row in given} == given
    calls = 5 + sum(list(given.values())[: teaching.MIN_NEW_VERDICTS])
    assert f"Learnt from {calls} calls" in taught.workspace.teaching_bar.text.text()


def test_the_grids_page_stays_as_it_is(taught):
    taught.press("G").settle()
    judge(taught, 3)
    page = taught.workspace.grid.rows_on_page()
    taught.do("adapt")
    assert taught.workspace.grid.rows_on_page() == page
    assert not taught.store.clips.removed[page].any()


def test_a_new_version_withdraws_what_it_would_not_propose(taught, monkeypatch):
    given = judge(taught, 2)
    taught.press("N", "Ctrl+Z", "Down")
    taught.store.record(EventKind.VERDICT, [taught.rows[-1]], class_name="ship", label=0)
    on_screen = taught.session.queue.row
    earlier = open_proposals(taught.store).clip
    with monkeypatch.context() as patch:
        patch.setattr(proposing, "MIN_PROBABILITY", 1.1)
        taught.do("find_more")
    store = taught.store
    assert open_proposals(store).clip.tolist() == [on_screen]
    assert taught.rows == [*given, on_screen] and taught.clip.row == on_screen
    assert len(store.to_frame()) == 5 + len(taught.rows) + 1
    assert not store.for_class("up-call").candidates.any()
    assert sum(day.unreviewed for day in whaleview.daily_presence(store, class_name=CLASS)) == 1

    taught.press("Ctrl+Z").settle()
    assert taught.clip.row == list(given)[1] and store.candidates[taught.clip.row]
    # A sound that is proposed again gets its earlier row.
    taught.do("find_more")
    calls = [row for row in open_proposals(store).clip if is_call(store, row)]
    assert len(calls) > 30 and np.isin(calls, earlier).mean() > 0.9


def test_a_verdict_keeps_a_candidate_that_was_withdrawn_as_it_came_on_screen(taught, monkeypatch):
    def withdraw_all(*arguments):
        store_proposals(*arguments)
        taught.manager.runner.post(lambda: taught.session.queue.step(1))

    store_proposals = teaching.store_proposals
    monkeypatch.setattr(teaching, "store_proposals", withdraw_all)
    monkeypatch.setattr(proposing, "MIN_PROBABILITY", 1.1)
    row = taught.rows[1]
    taught.do("find_more")
    assert taught.clip.row == row and taught.store.clips.removed[row]
    taught.press("Y")
    assert taught.store.clips.label[row] == 1 and not taught.store.clips.removed[row]


def test_its_search_is_no_evidence_of_an_absence(taught):
    taught.do("discard")
    assert not len(open_proposals(taught.store))
    days = whaleview.daily_presence(taught.store, class_name=CLASS)
    assert [day.presence for day in days] == ["DETECTED", *["NOT_AVAILABLE"] * 3]
    assert "has not been scanned" in days[QUIET_DAY].why
    assert not any(day.unreviewed for day in days)


def test_a_scan_shows_an_absence_only_once_the_model_has_learnt_enough(taught):
    def quiet_day():
        taught.do("discard").scan()
        waiting = np.flatnonzero(taught.store.candidates & ~taught.store.reviewed)
        labels = np.array([is_call(taught.store, row) for row in waiting], int)
        if len(waiting):
            taught.store.record(EventKind.VERDICT, waiting, label=labels)
        return whaleview.daily_presence(taught.store, class_name=CLASS)[QUIET_DAY]

    day = quiet_day()
    assert day.presence == "NOT_AVAILABLE" and "too few calls (5, where it needs 20)" in day.why
    taught.do("find_more").do("discard")
    assert whaleview.daily_presence(taught.store, class_name=CLASS)[QUIET_DAY].why == day.why
    assert quiet_day().presence == "NOT_DETECTED"


def test_the_search_stops_when_enough_is_waiting(boxed, monkeypatch):
    monkeypatch.setattr(proposing, "MAX_LIKELY", 6)
    monkeypatch.setattr(proposing, "MAX_DOUBTFUL", 2)
    store = boxed.do("find_more").store
    waiting = open_proposals(store).clip
    assert 6 <= len(waiting) <= 8 and len(store) == 5 + len(waiting)
    assert set(store.clips.recording[waiting]) == {0}


def test_a_long_pass_is_not_made_again_by_each_version(taught, monkeypatch):
    def scan_block(model, threshold, block):
        searched.add(block.timeline.paths[0])
        return real(model, threshold, block)

    searched = set()
    real = proposing.scan_block
    monkeypatch.setattr(proposing, "scan_block", scan_block)
    monkeypatch.setattr(proposing, "NEAR_BLOCKS", 1)
    monkeypatch.setattr(teaching, "QUICK_PASS_S", 0)
    judge(taught, teaching.MIN_NEW_VERDICTS)
    taught.settle()
    assert len(searched) == 1
    taught.do("find_more")
    assert len(searched) == 4


def test_each_class_keeps_its_model_when_the_store_is_opened_again(taught, launch, sea):
    fingerprint = taught.session.models.active.fingerprint
    taught.session.classes.choose("up-call")
    assert taught.settle().session.models.active.name == "upcall-hmm"
    taught.window.close()
    app = launch(sea).settle()
    assert app.session.models.active.name == "upcall-hmm"
    app.session.classes.choose(CLASS)
    assert app.settle().session.models.active.fingerprint == fingerprint

    app.do("close_model").window.close()
    assert len(launch(sea).settle().session.models.all) == 1


def test_a_scans_model_and_another_stores_are_not_replaced(taught, sea):
    fingerprint = taught.session.models.active.fingerprint
    taught.do("save_elsewhere", sea / "second.h5")
    judge(taught, 2)
    taught.do("find_more")
    assert whaleview.load_model(sea / "whaleview sweep model.h5").fingerprint == fingerprint
    fingerprint = taught.session.models.active.fingerprint
    taught.scan()
    judge(taught, 2)
    taught.do("find_more")
    assert whaleview.load_model(sea / "second sweep model.h5").fingerprint == fingerprint
    assert (sea / "second sweep model (2).h5").exists()


def test_another_class_chosen_meanwhile_gets_nothing(boxed, trainings):
    trainings.may_end.clear()
    boxed.press("Ctrl+L")
    boxed.session.classes.choose("up-call")
    trainings.may_end.set()
    boxed.settle()
    assert boxed.store.class_name == "up-call" and boxed.rows == []
    assert boxed.session.models.active.name == "upcall-hmm"
    boxed.session.classes.choose(CLASS)
    assert boxed.settle().session.teaching.is_in_use and len(boxed.rows) > 30


@pytest.mark.parametrize("ending", ["cancel", "another store"])
def test_a_training_that_is_cut_short_leaves_nothing(boxed, trainings, sea, clips, ending):
    trainings.may_end.clear()
    boxed.press("Ctrl+L")
    if ending == "cancel":
        boxed.manager.runner.cancel(boxed.manager.runner.job_with_progress())
    else:
        boxed.manager.open_now(OpenRequest([clips]))
    trainings.may_end.set()
    boxed.settle()
    assert len(boxed.session.models.all) == 1 and not boxed.session.teaching.is_busy
    assert model_files(sea) == [] and len(Store.open(sea / "whaleview.h5", read_only=True)) == 5


def test_it_does_not_learn_in_blind_mode(taught, trainings):
    taught.do("blind")
    judge(taught, teaching.MIN_NEW_VERDICTS)
    assert "Blind mode" in taught.do("find_more").notices and trainings.count == 1
    assert "calls" not in taught.workspace.teaching_bar.text.text()


def test_the_training_dialog_sizes_call_hmm_to_the_boxes(boxed):
    dialog = boxed.do("train").window.model_menu.training_dialog
    dialog.choose_recipe("call-hmm")
    assert "come from the boxes" in dialog.problem.text()
    assert boxed.session.options.values.previewed_bank is None
    model = boxed.push(dialog, "Train").session.models.active
    assert CLASS in model.name and 40 < model.band_hz[0] < 85 and 200 < model.band_hz[1] < 400


def test_short_files_can_be_browsed_and_a_new_class_shows_their_whole_band(launch, tmp_path):
    for number in range(3):
        write(tmp_path / "short" / f"take{number}.wav", with_calls(CALLS_S[:5], 45, number))
    app = launch(tmp_path / "short").settle()
    assert "browse them as recordings" in app.notices
    app.do("recordings").push(app.recordings, "Browse the short files as recordings")
    assert app.recordings.page.isVisible() and app.session.browser.settings.high_hz == 500
    box_calls(app)
    assert app.session.classes.name == CLASS and app.session.browser.settings.high_hz == 1000
    app.do("find_more")
    assert len(app.rows) >= 9 and not app.store.clips.whole_file[app.rows].any()


def test_audio_under_the_up_calls_band_is_shown_up_to_its_own_top(launch, tmp_path):
    for number in range(3):
        write(tmp_path / "low" / f"take{number}.wav", noise(4, number), rate_hz=200)
    app = launch(tmp_path / "low").settle().do("short_files").do("recordings")
    assert app.recordings.page.isVisible() and "cannot be read" not in app.notices
    assert app.session.browser.settings.high_hz == 100
    assert "too low for upcall-hmm" in app.session.paths.why_no_path and not app.session.paths.paths


def test_a_box_outside_the_classs_band_is_not_saved_silently(launch, sea):
    app = launch(sea).settle().do("recordings")
    app.drag_page(app.recordings.page, (5, 15), (7, 30)).press("Y")
    assert len(app.store) == 0 and "the class is up-call, from 50 to 400 Hz" in app.notices
    app.do("act")
    assert app.store.clips.label.tolist() == [1]


def test_the_order_mixes_likely_calls_with_doubtful_ones_from_different_stretches():
    positions = np.array([0.01, 0.5, 0.51, 0.52, 0.4, 0.99, 0.98, 0.9])
    assert teaching_order(positions, 0.5, np.arange(8)).tolist() == [5, 1, 2, 6, 3, 4, 7, 0]
    stretches = np.array([0, 1, 1, 1, 2, 3, 3, 4])
    assert teaching_order(positions, 0.5, stretches).tolist()[:4] == [5, 1, 4, 7]


def exported(app, kind, path):
    whaleview.export(app.store, kind, path, class_name=CLASS)
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, delimiter="," if kind == "csv" else "\t"))


def test_a_second_scan_replaces_the_first_ones_probabilities(taught, sea, tmp_path):
    dialog = taught.scan_dialog()
    dialog.threshold.setValue(0.001)  # so that it finds some noise, which the second will not
    taught.push(dialog, "Scan")
    judge(taught, 6)
    taught.do("find_more").do("discard").scan()
    store = taught.store
    model = taught.session.models.active
    is_latest = store.detections.run == store.runs.id[store.runs.version.equals(model.fingerprint)]
    latest = store.detections.take(is_latest)
    first = store.detections.take(~is_latest & np.isfinite(store.detections.probability))
    only_first = np.setdiff1d(first.clip, latest.clip)
    assert len(np.intersect1d(first.clip, latest.clip)) > 40 and len(only_first)

    table = {row["clip_name"]: row for row in exported(taught, "csv", tmp_path / "all.csv")}
    rows = [table[name] for name in store.clips.name.tolist(latest.clip)]
    assert [float(row["scan_probability"]) for row in rows] == pytest.approx(latest.probability)
    assert {row["scan_model"] for row in rows} == {model.name}
    earlier = {table[name]["scan_model"] for name in store.clips.name.tolist(only_first)}
    assert earlier == {f"{model.name} (earlier version)"}
    assert taught.scores.shown_values(latest.clip) == pytest.approx(latest.probability)
    weakest = latest.probability.argmin()
    lines = _probability_lines(store, [taught.scores], latest.clip[weakest], False)
    assert lines == [f"Found by {model.name}: {latest.probability[weakest]:.1%}"]

    waiting = np.union1d(first.clip, latest.clip)
    waiting = waiting[~store.reviewed[waiting]]
    assert sorted(taught.choose("unreviewed").rows) == waiting.tolist()
    days = whaleview.daily_presence(store, class_name=CLASS)
    assert sum(day.unreviewed for day in days) == len(waiting)


@pytest.mark.parametrize("kind", ["csv", "raven"])
def test_a_file_that_became_a_recording_is_exported_only_with_a_label(launch, tmp_path, kind):
    for number in range(3):
        write(tmp_path / "short" / f"take{number}.wav", with_calls(CALLS_S[:5], 45, number))
    app = box_calls(launch(tmp_path / "short").settle().do("short_files"))
    app.store.relabel("take1.wav", 0)
    app.store.relabel("take2.wav", 1, class_name="ship")
    rows = exported(app, kind, tmp_path / "table.txt")
    labels = [row["label" if kind == "csv" else "Annotation"] for row in rows]
    assert sorted(labels) == ["0", *"11111"]
    whaleview.export(app.store, "raven", tmp_path / "every class.txt")
    assert (tmp_path / "every class.txt").read_text().count("take2.wav\t0.0\tship") == 1


@pytest.fixture
def colleagues_model(taught, sea):
    taught.window.close()
    return sea / "whaleview sweep model.h5"


def test_a_colleagues_model_brings_its_class_and_is_not_replaced_unasked(
    colleagues_model, launch, trainings, tmp_path
):
    write_recording(tmp_path / "bay", START, CALLS_S, seed=9)
    app = launch(tmp_path / "bay").settle().do("open_model", colleagues_model)
    loaded = app.session.models.active
    assert app.session.classes.name == CLASS
    app.session.classes.choose("up-call")
    dialog = app.settle().scan_dialog()
    app.pick(dialog.detector, loaded.name).push(dialog, "Scan").do("review")
    assert app.session.classes.name == CLASS and len(app.rows) >= len(CALLS_S) - 2

    calls = [row for row in app.rows if is_call(app.store, row)]
    app.store.record(EventKind.VERDICT, calls[:3], label=1)
    app.do("find_more")
    assert app.session.models.active is loaded and trainings.count == 1
    assert "learnt from 5 calls" in app.notices and "this store's 3 calls" in app.notices
    models = app.do("act").session.models
    assert models.active.name == f"{loaded.name}-2" and loaded in models.all
    assert app.do("find_more").session.models.active.name == f"{loaded.name}-2"
    assert trainings.count == 3 and "stays in use" not in app.notices


def test_the_first_scan_keeps_the_judged_clips_in_the_list(taught):
    given = judge(taught, 3)
    row = taught.settle().session.queue.row
    before = taught.session.models.threshold
    assert taught.scan().session.models.threshold < before
    assert taught.rows[:4] == [*given, row] and taught.session.queue.row == row


def test_a_copy_opens_on_the_class_that_was_last_worked_on(launch, tmp_path):
    for number in range(3):
        write(tmp_path / "short" / f"take{number}.wav", with_calls(CALLS_S[:5], 45, number))
    app = box_calls(launch(tmp_path / "short").settle().do("short_files")).do("find_more")
    app.press("1").window.close()
    assert app.store.for_class(app.session.classes.keyed[0]).reviewed.any()
    copy = launch(shutil.copytree(tmp_path / "short", tmp_path / "copy")).settle()
    assert copy.session.classes.name == CLASS and copy.session.teaching.is_in_use
    assert copy.session.queue.choice.key == TEACHING and len(copy.rows) >= 8


def test_a_file_that_is_cut_short_is_mentioned_once_and_covers_nothing(launch, sea):
    path = sorted(sea.glob("*.wav"))[1]
    path.write_bytes(path.read_bytes()[:-1001])
    app = box_calls(launch(sea).settle())
    app.window.messages.clear()
    app.window.messages.warn(["Something that was asked for."])
    posted = []
    app.window.messages.posted.connect(lambda message: posted.append(message.text))
    for _ in range(2):
        judge(app.do("find_more"), 2)
    assert sum("cut short" in text for text in posted) == 1
    assert app.window.messages.pending[-1].text == "Something that was asked for."


def test_an_undone_verdict_is_unlearnt_at_once(taught):
    row = list(judge(taught, teaching.MIN_NEW_VERDICTS))[-1]
    assert taught.settle().scores.seen([row])[0]
    taught.press("Ctrl+Z").settle()
    assert taught.scores.known([row])[0] and not taught.scores.seen([row])[0]


def test_a_verdict_that_was_undone_elsewhere_is_unlearnt_before_a_scan(taught):
    assert list(judge(taught, 1).values()) == [1]
    taught.do("find_more").choose("all").press("Ctrl+Z").settle()
    assert taught.session.models.active.card.taught_calls == 6
    runs = taught.scan().store.runs
    assert runs.taught_calls[runs.kind.equals("model")].tolist() == [5]


def test_no_scan_is_made_with_a_model_that_cannot_unlearn(taught):
    taught.choose("all")
    taught.store.record(EventKind.VERDICT, [0, 1, 2], label=0)
    assert not taught.scan().store.runs.kind.equals("model").any()
    assert "There was no scan" in taught.notices and "It has 2." in taught.notices


def test_the_advice_counts_every_yes_of_the_other_class(taught):
    count = 5 + sum(judge(taught, 3).values())
    taught.session.classes.choose("up-call")
    assert count > 5 and f"the {count} calls marked as sweep" in taught.do("find_more").notices


def test_an_earlier_versions_probability_is_not_marked_as_trained_on(taught):
    judged = np.array(list(judge(taught.scan(), 4)))
    taught.do("find_more").settle()
    summaries = taught.session.visible.summaries(judged)
    is_from_scan = np.isfinite(taught.scores.from_runs.shown[judged])
    assert (is_from_scan & taught.scores.seen(judged)).any()
    assert not np.any(is_from_scan & [clip.is_training_clip for clip in summaries])
