"""Nothing of one store may be shown or saved for another, and no work may end unannounced."""

import shutil
import threading
from dataclasses import replace

import pytest
from PySide6.QtWidgets import QDockWidget, QPlainTextEdit, QToolBar

import whaleview
from tests.gui.two_sites import two_sites
from tests.support import read_csv, with_calls, write
from whaleview.gui.docks.area import PANELS
from whaleview.training.adapting import Adaptation


@pytest.fixture
def other_clips(clips, tmp_path):
    (tmp_path / "other").mkdir()
    for path in sorted(clips.iterdir())[:3]:
        shutil.copy(path, tmp_path / "other")
    return tmp_path / "other"


def hold(monkeypatch, target):
    """Make a function wait, in its worker, until the returned event is set."""
    module, name = target.rsplit(".", 1)
    real = getattr(__import__(module, fromlist=[name]), name)
    may_go_on = threading.Event()

    def held(*arguments, **options):
        assert may_go_on.wait(120)
        return real(*arguments, **options)

    monkeypatch.setattr(target, held)
    return may_go_on


def open_and_wait(app, qtbot, folder):
    app.answers.append(folder)
    app.actions["open_folder"].trigger()
    qtbot.waitUntil(lambda: app.store.path == folder / "whaleview.h5", timeout=60_000)


def dialog_text(app):
    return " ".join(box.toPlainText() for box in app.window.findChildren(QPlainTextEdit))


def test_presence_never_shows_or_saves_the_last_stores_days(launch, tmp_path):
    write(tmp_path / "b" / "x_20110505_000000.wav", with_calls([20], 130))
    app = launch(two_sites(tmp_path / "a")).settle()
    assert app.results().page.isVisible()

    results = app.do("open_folder", tmp_path / "b").results()
    assert "no time zone" in results.message.text() and not results.page.isVisible()
    app.answers.append(tmp_path / "days.csv")
    app.push(results, "Daily table…")
    assert not (tmp_path / "days.csv").exists()


def test_every_view_is_replaced_with_the_store(app, other_clips):
    for name in PANELS:
        app.panel(name)
    app.press("End", "R").do("open_folder", other_clips)
    assert len(app.window.findChildren(QDockWidget)) == len(PANELS) + 1  # and the side panel
    assert len(app.window.findChildren(QToolBar)) == 1
    assert app.panel("all_paths").result.rows.tolist() == [0, 1, 2]
    assert app.panel("evaluation").result is None
    assert app.session.options.values.pinned.name == "synthetic040.wav"
    app.press("U")
    assert len(app.store.events) == 1


def test_a_training_goes_on_when_another_store_is_opened(app, other_clips, monkeypatch, qtbot):
    folder = app.store.folder
    may_go_on = hold(monkeypatch, "whaleview.gui.dialogs.training.train")
    dialog = app.do("train").window.model_menu.training_dialog
    dialog.choose_recipe("thesis-left-right")
    dialog.train()
    open_and_wait(app, qtbot, other_clips)
    may_go_on.set()
    app.settle()
    assert whaleview.load_model(folder / "my-thesis-left-right.h5").name == "my-thesis-left-right"
    assert "no longer open" in dialog.result_text.toPlainText()
    assert "Training has finished" in app.notices
    assert [model.name for model in app.session.models.all] == ["upcall-hmm"]


def test_the_training_dialog_learns_of_a_cancel_from_the_status_bar(app):
    dialog = app.do("train").window.model_menu.training_dialog
    dialog.form.fields["model.em.restarts"].setValue(10**6)
    dialog.train()
    app.do("cancel")
    assert dialog.result_text.toPlainText().startswith("Stopped")


def test_an_export_goes_on_when_another_store_is_opened(
    app, other_clips, tmp_path, monkeypatch, qtbot
):
    may_go_on = hold(monkeypatch, "whaleview.gui.dialogs.files.export")
    app.press("U").answers.append(tmp_path / "out.csv")
    app.window.file_menu.export("kaggle")
    open_and_wait(app, qtbot, other_clips)
    may_go_on.set()
    app.settle()
    rows = read_csv(tmp_path / "out.csv")
    assert (len(rows), rows[0]["label"]) == (40, "2")


def test_opening_another_store_does_not_end_a_scan_unasked(launch, clips, tmp_path, monkeypatch):
    app = launch(write(tmp_path / "sea" / "x.wav", with_calls([20], 130))).settle()
    may_go_on = hold(monkeypatch, "whaleview.review.scan_job.search")
    app.scan_dialog().start_button.click()
    app.answers.append(clips)
    app.actions["open_folder"].trigger()
    assert "Scanning has not finished" in app.notices
    may_go_on.set()
    assert app.settle().store.clips.start.round().tolist() == [20]


@pytest.mark.parametrize("is_better", [False, True])
def test_an_adapted_model_is_used_only_if_better_and_only_for_its_store(
    app, launch, other_clips, monkeypatch, is_better
):
    monkeypatch.setattr(Adaptation, "is_better", property(lambda _: is_better))
    path = app.store.path
    expected = "upcall-hmm-adapted" if is_better else "upcall-hmm"

    app.press(*"YN" * 10).do("adapt")
    assert app.session.models.active.name == expected
    assert (path.parent / "upcall-hmm-adapted.h5").exists() == is_better
    app.do("open_folder", other_clips)
    assert [model.name for model in app.session.models.all] == ["upcall-hmm"]
    assert app.do("open_files", path).session.models.active.name == expected
    app.window.close()
    again = launch(path).settle()
    assert again.session.models.active.name == expected

    again.do("close_model").window.close()
    assert launch(path).session.models.active.name == "upcall-hmm"


def test_verdicts_at_random_leave_the_model_alone(app):
    app.press(*"YNNY" * 10).do("adapt")
    assert [model.name for model in app.session.models.all] == ["upcall-hmm"]
    assert "Nothing was saved or changed" in dialog_text(app)


def test_a_store_whose_adapted_model_is_gone_says_so(app, launch, model):
    adapted = replace(model, card=replace(model.card, name="mine"))
    app.session.store_model.adopt(adapted, app.store.folder / "mine.h5")
    app.settle().window.close()
    again = launch(app.store.path)
    assert again.session.models.active.name == "upcall-hmm"
    assert "mine.h5 is missing" in again.notices


def test_an_adapted_model_follows_its_store_to_another_folder(app, launch, model, other_clips):
    adapted = replace(model, card=replace(model.card, name="mine"))
    whaleview.save_model(adapted, app.store.folder / "mine.h5")
    app.session.store_model.adopt(adapted, app.store.folder / "mine.h5")
    app.settle().do("save_elsewhere", other_clips / "moved.h5").window.close()
    assert launch(other_clips / "moved.h5").session.models.active.name == "mine"


def test_a_failure_to_open_leaves_the_old_store_in_use(app, other_clips, monkeypatch):
    def fail(*_):
        raise whaleview.WhaleviewError("It failed.")

    monkeypatch.setattr("whaleview.review.manager.Session", fail)
    app.do("open_folder", other_clips).press("U")
    assert "It failed." in app.notices
    assert app.store.label("synthetic001.wav") == 2
    with whaleview.Store.open(other_clips / "whaleview.h5") as other:
        assert not other.read_only_because


def test_the_list_is_as_wide_after_a_switch_as_at_the_start(app, other_clips):
    width = app.workspace.clip_list.width()
    assert app.do("open_folder", other_clips).workspace.clip_list.width() == width >= 262
