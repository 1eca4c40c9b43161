"""Reviewing by another program's scores, in the window."""

import numpy as np
import pytest

import whaleview
from tests.detectors import DISTANCES, IS_CALL, imported_detections, write_detections
from whaleview.gui.docks.area import PANELS
from whaleview.review.clip_queue import SortKey
from whaleview.review.messages import Message
from whaleview.review.opening import OpenRequest


@pytest.fixture
def found(launch, tmp_path):
    return launch(imported_detections(tmp_path)).settle()


def choose(app, name):
    chooser = app.toolbar.model
    chooser.setCurrentIndex(chooser.findText(name))
    chooser.activated.emit(chooser.currentIndex())
    return app.settle()


def judge_all(app):
    for row in app.rows:
        app.press("Y" if IS_CALL[row] else "N").settle()
    return app


def test_the_list_sorts_and_thresholds_in_the_detectors_units(found):
    assert found.toolbar.model.currentText() == "lfdcs" and found.clip.explanation is not None
    found.session.queue.sort_by(SortKey.PROBABILITY)
    assert found.listed("score") == [f"{distance:.2f}" for distance in sorted(DISTANCES)]
    assert "lfdcs: 1.00 (lower is better)" in found.session.visible.details(0).facts
    assert len(found.choose("audit").rows) == 20
    found.press(*["Ctrl+Right"] * 6).settle()
    assert found.session.detectors.threshold == 1.9
    assert sorted(found.rows) == np.flatnonzero(IS_CALL).tolist()
    assert found.session.models.threshold == 0.5
    found.choose("all").session.options.update(is_blind=True)
    assert set(found.settle().listed("score")) == {""}
    assert "lfdcs" not in " ".join(found.session.visible.details(0).facts)


def test_the_audit_and_the_results_are_of_the_chosen_detector(found):
    panel = found.panel("audit")
    judge_all(found.push(panel, "Start or continue the audit"))
    assert "Precision 70.0%" in panel.text.text() and "by lfdcs" in panel.text.text()
    assert set(found.store.events.model.tolist()) == {"lfdcs"}
    assert len(found.choose("false positives").rows) == 6
    assert not choose(found, "upcall-hmm").rows
    assert "Precision 100.0%" in panel.text.text() and "by upcall-hmm" in panel.text.text()
    assert "Precision 70.0%" in choose(found, "lfdcs").results().result.precision


def test_the_evaluation_compares_and_lists_the_disagreements(found):
    panel = judge_all(found).panel("evaluation")
    first, second = panel.result.cells
    assert (first[0], first[4], first[5], second[0]) == ("lfdcs", "70.0%", "100.0%", "upcall-hmm")
    assert (
        "upcall-hmm would remove 100% of the false alarms (it could be 0%"
        in panel.notes.toPlainText()
    )
    false_alarms = np.flatnonzero(~np.array(IS_CALL)).tolist()
    assert sorted(found.push(panel, "Disagreements").rows) == false_alarms
    assert sorted(found.choose("detectors disagree").rows) == false_alarms
    found.push(panel, "Best threshold")
    assert panel.table.item(0, 4).text() == "100.0%" and not found.rows


def test_the_choice_is_remembered_unless_another_is_asked_for(found, launch):
    path = found.store.path
    found.session.detectors.set_threshold(2.5)
    choose(found, "upcall-hmm").window.close()
    again = launch(path).settle()
    assert again.toolbar.model.currentText() == "upcall-hmm"
    again.window.close()
    asked = launch(path, chosen_detector="lfdcs").settle()
    assert (asked.toolbar.model.currentText(), asked.session.detectors.threshold) == ("lfdcs", 2.5)
    asked.manager.load_model("thesis-gmm")
    assert asked.settle().toolbar.model.currentText() == "thesis-gmm"


def test_an_import_leaves_the_models_scores_as_they_were(launch, tmp_path):
    audio, table = write_detections(tmp_path)
    app = launch(audio.parent).settle().scan()
    before = dict(zip(app.rows, app.listed("score"), strict=True))
    audited = app.choose("audit").rows
    app.manager.add(OpenRequest([], [table], columns={"score": "dist"}, detector="<b>other"))
    assert app.settle().toolbar.model.currentText() == "upcall-hmm" and app.rows == audited
    after = dict(zip(app.choose("all").rows, app.listed("score"), strict=True))
    assert before and before.items() <= after.items()
    assert "3.10" in choose(app, "<b>other").listed("score")


def test_a_stores_first_detector_is_chosen_until_its_import_is_undone(launch, tmp_path):
    audio, table = write_detections(tmp_path)
    app = launch(audio.parent).settle()
    app.manager.add(OpenRequest([], [table], columns={"score": "dist"}, detector="other"))
    assert app.settle().toolbar.model.currentText() == "other"
    assert len(app.choose("audit").rows) == 20
    assert app.do("undo").toolbar.model.currentText() == "upcall-hmm" and not app.rows
    assert app.do("redo").toolbar.model.currentText() == "other"


def test_each_class_has_its_own_detectors_and_labels_calibrate_them(launch, store):
    names = store.names
    whaleview.add_scores(store, "net", dict(zip(names, 9.0 * store.clips.label, strict=True)))
    whaleview.add_scores(store, "shots", {names[0]: 1}, class_name="gunshot")
    store.close()
    app = launch(store.path).settle()
    assert list(app.session.detectors.stored) == ["net"]
    assert app.session.detectors.calibration().label_count == 40
    app.session.classes.choose("gunshot")
    assert app.settle().toolbar.model.currentText() == "shots"
    assert app.choose("audit").rows == [0]
    assert "shots: not reported" in app.session.visible.details(1).facts


def test_the_command_names_a_detector(cli, tmp_path, monkeypatch):
    path = imported_detections(tmp_path)
    calls = []
    monkeypatch.setattr("whaleview.gui.system.check_system", lambda: None)
    monkeypatch.setattr("whaleview.gui.app.run", lambda *given, **_: calls.append(given) or 0)
    for name in ("lfdcs", "thesis-gmm"):
        cli("open", path, "--model", name)
    chosen = [(request.chosen_detector, models[0].name) for request, models, _ in calls]
    assert chosen == [("lfdcs", "upcall-hmm"), ("", "thesis-gmm")]
    assert "detectors are lfdcs" in cli("open", path, "--model", "nobody", status=2).err


def report_text(app):
    out = app.store.folder / "report.html"
    whaleview.export(whaleview.Store.open(app.store.path, read_only=True), "html", out)
    return out.read_text("utf-8")


@pytest.mark.parametrize("is_blind", [False, True])
def test_an_audit_counts_only_for_its_own_detector_and_threshold(launch, tmp_path, is_blind):
    path = imported_detections(tmp_path)
    with whaleview.Store.open(path) as store:
        whaleview.add_scores(store, "net", dict(zip(store.names, range(20), strict=True)))
    app = launch(path, chosen_detector="lfdcs").settle()
    app.session.detectors.set_threshold(2.5)
    app.session.options.update(is_blind=is_blind)
    judge_all(app.settle().choose("audit"))
    app.session.options.update(is_blind=False)
    text = app.panel("audit").text.text()
    assert "14 of 14" in text and "Audit more" not in text
    app.session.detectors.set_threshold(None)
    text = app.settle().results().result.precision
    assert "%" not in text and "another threshold: ≤ 2.5" in text and "skipped" not in text
    assert "%" not in choose(app, "net").results().result.precision
    report = report_text(app)
    assert "in an audit of all of its 14 detections at a threshold of ≤ 2.5" in report
    assert "The precision of net for up-call has not been audited" in report


def test_the_report_has_the_audit_of_a_scan_at_the_models_threshold(launch, tmp_path):
    audio, _ = write_detections(tmp_path)
    app = launch(audio.parent).settle().scan()
    app.session.detectors.set_threshold(0.9)
    count = len(app.settle().choose("audit").rows)
    app.press("Ctrl+A", "Y").settle()
    assert f"all of its {count} detections at a threshold of ≥ 0.9" in report_text(app)


@pytest.mark.parametrize("is_scanned", [False, True])
def test_undoing_another_tables_import_leaves_the_detector_as_it_is(launch, tmp_path, is_scanned):
    audio, table = write_detections(tmp_path)
    app = launch(audio.parent).settle()
    if is_scanned:
        app.scan()
    for name in ("first", "second", "third"):
        app.manager.add(OpenRequest([], [table], columns={"score": "dist"}, detector=name))
        app.settle()
    expected = "upcall-hmm" if is_scanned else "first"
    for action in ("undo", "redo", "undo", "undo", "redo"):
        assert app.do(action).toolbar.model.currentText() == expected


def test_the_false_positives_are_the_same_in_the_queue_and_the_matrix(launch, tmp_path):
    path = imported_detections(tmp_path)
    with whaleview.Store.open(path) as store:
        store.relabel(store.names[0], 1)
        store.relabel(store.names[1], 0)
        store.relabel(store.names[2], 1, class_name="humpback song")
    app = launch(path).settle()
    assert sorted(app.choose("false positives").rows) == [1, 2]
    assert sorted(app.push(app.panel("evaluation"), "False positives").rows) == [1, 2]


def test_panels_and_a_message_fit_a_small_screen_and_leave_the_buttons_still(found):
    def button_places():
        return [widget.geometry() for widget in (instead, *instead.buttons)]

    instead = judge_all(found).press("Home").settle().workspace.details.instead
    before = button_places()
    evaluation = found.panel("evaluation")
    assert evaluation.view.plots[0].vb.height() > 90
    found.session.messages.post(Message("One\nTwo\nThree"))
    assert found.settle().window.height() == 728 and button_places() == before
    assert found.panel("audit").height() < 220
    found.workspace.docks.docks["evaluation"].raise_()
    assert found.settle() and evaluation.height() > 250
    for name in PANELS:
        found.panel(name)
        assert (found.window.width(), found.window.height()) == (1366, 728), name
