import threading

import numpy as np
import pytest
from PySide6.QtWidgets import QComboBox

import whaleview
from tests.support import read_csv, with_calls, write
from whaleview.dsp.synthesis import Sweep, add_sweep
from whaleview.gui.dialogs.scan import ScanDialog
from whaleview.training import reproducing, selection
from whaleview.training.recipes import load_recipe


def test_evaluation_follows_verdicts_and_a_cell_opens_its_clips(app, tmp_path):
    panel = app.panel("evaluation")

    def counts():
        return [int(text.text) for text in panel.view.charts[4].texts]

    before = counts()
    app.press("N").settle()
    assert np.subtract(counts(), before).tolist() == [1, 0, -1, 0]
    app.click(panel.view.plots[4].vb, 1, 1)
    assert 0 in app.rows
    assert len(app.rows) == counts()[0]
    app.drag(panel.view.plots[3].vb, (0.5, 0.5), (0.8, 0.5))
    assert app.session.models.threshold == pytest.approx(0.8, abs=0.02)
    app.answers.append(tmp_path / "figure.png")
    app.push(panel, "Save figure…")
    assert app.settle() and (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_a_state_opens_its_clips_and_the_raster_leads_to_one(launch, clips):
    app = launch(clips, models=[whaleview.load_model("thesis-hmm")]).settle()
    inspector = app.panel("inspector")
    state = int(np.bincount(inspector.result.paths.states.ravel()).argmax())
    app.click(inspector.view.plots[0].vb, state + 1, 5)
    assert set(app.rows) == set(
        np.flatnonzero((inspector.result.paths.states == state).any(axis=1))
    )
    app.click(app.panel("all_paths").view.plots[0].vb, 1, 3)
    assert app.clip.row == app.rows[2]


def test_the_audit_counts_its_own_verdicts(app):
    app.press("Y")
    panel = app.panel("audit")
    app.push(panel, "Start or continue the audit")
    app.press("Y", "Y", "Y", "N").settle()
    assert "Precision 75.0%" in panel.text.text()


def test_training_previews_the_bank_draws_curves_and_uses_the_model(app):
    dialog = app.do("train").window.model_menu.training_dialog
    dialog.choose_recipe("thesis-left-right")
    dialog.form.fields["front_end.filters"].setValue(30)
    assert app.workspace.clip_view.overlay.layers.bank.count == 30
    dialog.train()
    app.settle()
    assert len(dialog.view.charts[0].lines) > 1
    assert app.session.models.active.scorer.front_end.filters == 30
    assert (app.store.folder / "my-thesis-left-right.h5").exists()


def test_select_sizes_chooses_a_psk_model_and_uses_it(launch, demo, tmp_path):
    app = launch(demo[0], tables=[demo[1]], store=tmp_path / "review.h5").settle()
    dialog = app.do("train").window.model_menu.training_dialog
    dialog.choose_recipe("psk-svm-paper")
    dialog.form.fields["model.em.max_iterations"].setValue(2)
    dialog.form.fields["model.svm_clips"].setValue(30)
    app.push(dialog, "Select sizes")
    model = app.settle().session.models.active
    (chart,) = dialog.view.charts
    best_row = chart.picture.values.max(axis=1).argmax()
    assert model.scorer.svm.size == int(chart.y_names[best_row])
    assert (model.name, model.card.recipe["model"]["svm_clips"]) == ("my-psk-svm-paper", 30)


def test_the_kaggle_test_scores_another_store(launch, demo, tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "THESIS_ERGODIC_STATES", [2])
    monkeypatch.setattr(selection, "THESIS_HMM_COMPONENTS", [1])
    monkeypatch.setattr(selection, "THESIS_GMM_COMPONENTS", [1])
    monkeypatch.setitem(reproducing.KAGGLE_TERMINATION, "model.em.max_iterations", 2)
    paths = sorted(demo[0].iterdir())
    with whaleview.Store.create(tmp_path / "other.h5") as other:
        whaleview.import_files(other, paths[160:], [demo[1]], report=whaleview.Report())
    app = launch(*paths[:160], tables=[demo[1]], store=tmp_path / "review.h5").settle()
    app.do("reproduce_kaggle", tmp_path / "other.h5", tmp_path).settle()
    assert len(read_csv(tmp_path / "thesis" / "test-scores-thesis-hmm.csv")) == 80
    assert len(read_csv(tmp_path / "thesis" / "table-6.5.csv")) == 3
    assert not (tmp_path / "thesis" / "table-6.9.csv").exists()


def test_closing_during_a_job_ends_it_and_keeps_the_verdicts(app):
    dialog = app.press("U").do("train").window.model_menu.training_dialog
    dialog.form.fields["model.em.restarts"].setValue(10**6)
    dialog.train()
    (thread,) = [thread for thread in threading.enumerate() if thread.name == "training"]
    app.window.close()
    assert not thread.is_alive()
    assert [path.name for path in app.store.folder.glob("*.h5")] == ["review.h5"]
    assert whaleview.Store.open(app.store.path, read_only=True).clips.label[0] == 2


def test_birds_at_44_khz_train_score_and_show(launch, tmp_path):
    rng, rows = np.random.default_rng(0), ["itemid,label"]
    for index in range(24):
        sound = rng.normal(0, 0.02, 441_000).astype(np.float32)
        for start_s in rng.uniform(0, 9, 8 * (index % 2)):
            sound = add_sweep(sound, Sweep(start_s, start_s + 0.4, 3000, 6000), 10, 44100, rng)
        write(tmp_path / "birds" / f"{index}.wav", sound / 4, 44100)
        rows.append(f"{index},{index % 2}")
    (table := tmp_path / "t.csv").write_text("\n".join(rows))
    recipe = load_recipe("psk-svm-birds").changed(
        {"model.components": 8, "model.em.max_iterations": 10}
    )
    model = whaleview.train(whaleview.read_source([tmp_path / "birds"], [table]), recipe)
    assert (model.card.window_s, model.card.validation["auc"]) == (10, 1)
    app = launch(tmp_path / "birds", tables=[table], models=[model]).settle()
    assert app.scores.is_for_class
    assert app.workspace.clip_view.view.viewRange() == [[0, 10], [0, 22050]]
    assert len(app.workspace.clip_view.lanes.strips[0].frames.evidence) == 860
    assert "Saved" in app.press("Y").window.status.saved_text.text()


def test_a_long_file_is_scanned_reviewed_in_context_and_added_to(launch, tmp_path):
    sea = with_calls([20, 40, 50, 55, 250], 300)
    app = launch(
        write(tmp_path / "x_EST_20090328_235800.wav", np.stack([sea, 0 * sea], axis=1))
    ).settle()
    assert app.recordings.isVisible() and len(app.recordings.page.strips) == 2
    store = app.scan().store
    context = app.workspace.context
    assert store.clips.start.round().tolist() == [20, 40, 50, 55, 250]
    assert app.click_page(context, 40.5, 140).clip.row == 1
    app.drag_page(context, (30, 90), (31.5, 200))
    assert len(store) == 5 and not len(store.events)
    app.press("Shift+Y").settle()
    assert (store.clips.start[5], store.clips.end[5], store.clips.label[5]) == pytest.approx(
        (30, 31.5, 1), abs=0.15
    )
    app.do("wider").do("wider")
    assert (context.scene.page.start_s, context.scene.page.end_s) == (0, 300)

    app.choose("days")
    app.press("Y", "Y").settle()
    assert app.clip.row == 4
    assert [day.presence for day in app.results().result.days] == ["DETECTED", "NOT_AVAILABLE"]


def test_the_audit_gives_no_estimate_from_some_of_the_scores(launch, clips):
    app = launch(clips)
    app.session.start_scoring()
    app.window.workspaces.stop()
    app.actions["cancel"].trigger()
    panel = app.panel("audit")
    assert panel.result is None and "F5" in panel.message.text()
    assert app.do("refresh").panel("audit").result is not None


def test_a_panel_behind_a_tab_waits_until_it_is_seen(app):
    evaluation = app.panel("evaluation")
    app.panel("agreement")
    assert app.press("N").settle().panel("agreement").result and evaluation.result is None
    assert app.do("evaluation") and evaluation.result is not None
    assert not app.do("evaluation").workspace.docks.docks["evaluation"].isVisible()


def test_recordings_beside_a_short_file_are_offered_a_scan_and_have_presence(launch, tmp_path):
    write(tmp_path / "sea" / "x_EST_20090328_000000.wav", with_calls([20], 130))
    write(tmp_path / "sea" / "calibration.wav", with_calls([0.5]))
    app = launch(tmp_path / "sea").settle()
    assert "Found 1 site" in app.notices
    app.push(app.do("act").window.findChild(ScanDialog), "Scan")
    app.do("review").choose("days").press("Y")
    panel = app.results()
    assert [(day.presence, day.calls) for day in panel.result.days] == [("POSSIBLY_DETECTED", 1)]
    assert "calibration.wav" in panel.page.notes.text()


def test_the_context_runs_across_a_files_edge(launch, tmp_path):
    sea = with_calls([120, 129.7, 140], 260)
    write(tmp_path / "sea" / "x_EST_20090328_120000.wav", sea[:260_000])
    write(tmp_path / "sea" / "x_EST_20090328_120210.wav", sea[260_000:])
    app = launch(tmp_path / "sea").settle()
    whaleview.add_to_store(app.store, whaleview.scan(tmp_path / "sea"))
    app.session.writer.contents_changed.emit()
    context = app.do("review").workspace.context
    store = app.store
    before, across, after = np.lexsort((store.clips.start, store.clips.path.ranks())).tolist()
    app.session.queue.go_to_row(across)
    assert app.settle().clip.sound.end_s > 131

    assert app.click_page(context, 140.5, 140).clip.row == after
    assert app.click_page(context, 120.5, 140).clip.row == before

    app.drag_page(context, (145, 90), (146.5, 200)).press("Shift+Y")
    assert store.clips.path[3] == store.clips.path[after]
    assert store.clips.start[3] == pytest.approx(15, abs=0.1)


def test_the_inspector_has_a_view_of_each_of_a_taught_models_mixtures(launch, clips, downsweeps):
    app = launch(clips, models=[downsweeps.model]).settle()
    inspector = app.panel("inspector")
    views = inspector.findChildren(QComboBox)[0]
    app.pick(views, "Mixture of state 5: early")
    means, weights = inspector.view.charts
    assert means.title == "Means of state 5: early"
    assert weights.lines[0].y[::2].sum() == pytest.approx(1)
    app.click(inspector.view.plots[0].vb, 1, 5)
    assert inspector.findChildren(QComboBox)[1].currentIndex() == 0

    inspector.refresh()
    app.settle()
    assert inspector.view.charts[0].title == means.title
    app.pick(views, "The model itself").click(inspector.view.plots[1].vb, 1, 5)
    assert inspector.findChildren(QComboBox)[1].currentText() == "state 1: background before"
