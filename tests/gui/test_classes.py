"""Reviewing by class in the window."""

import os
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QLabel

from tests.support import with_calls, write
from whaleview import Store
from whaleview.audio.reading import Span
from whaleview.gui.dialogs.classes import ClassesDialog
from whaleview.gui.settings import Settings
from whaleview.review.opening import OpenRequest
from whaleview.review.queues import QUEUES
from whaleview.store.schema import EventKind


@pytest.fixture
def plain(launch, clips):
    """A window on clips that have no labels."""
    return launch(clips).settle()


def labels(app, class_name, count=4):
    """The first clips' labels, as another program finds them on disk."""
    store = Store.open(app.store.path, read_only=True)
    return store.for_class(class_name).clips.label[:count].tolist()


def choose_class(app, name):
    menu = app.toolbar.sound_class
    menu.activated.emit(menu.findText(name))
    return app.settle()


def listed_labels(app, count=4):
    return app.listed("label", count)


def panel_text(app):
    return "\n".join(label.text() for label in app.workspace.details.findChildren(QLabel))


def test_a_number_key_gives_two_verdicts_moves_on_and_has_one_undo(plain):
    plain.press("1", "Shift+Down", "2")
    assert labels(plain, "up-call") == [0, 0, 0, -1]
    assert labels(plain, "humpback") == [1, -1, -1, -1]
    assert labels(plain, "ship") == [-1, 1, 1, -1]
    assert plain.clip.row == 3
    assert listed_labels(plain) == ["✗ no", "✗ no", "✗ no", ""]
    assert plain.listed("class", 4) == ["→ humpback", "→ ship", "→ ship", ""]
    plain.press("Ctrl+Z")
    assert (labels(plain, "up-call"), labels(plain, "ship")) == ([0, -1, -1, -1], [-1] * 4)
    plain.press("Ctrl+Shift+Z")
    assert labels(plain, "ship") == [-1, 1, 1, -1]
    assert "Instead: ship" in panel_text(plain)


def test_straight_after_a_no_the_key_is_about_that_clip_and_the_panel_says_so(plain):
    heading = plain.workspace.details.instead.heading
    plain.press("N")
    assert "last clip" in heading.text()
    plain.settle().press("Space", "1")
    assert "last clip" not in heading.text()
    assert (labels(plain, "up-call"), plain.clip.row) == ([0, -1, -1, -1], 1)
    assert labels(plain, "humpback") == [1, -1, -1, -1]
    plain.press("End", "N", "2")
    assert labels(plain, "ship", 40) == [-1] * 39 + [1]


def test_a_clip_that_arrives_after_a_no_does_not_take_its_key(plain, tmp_path):
    plain.press("End", "N")
    plain.do("add_folder", write(tmp_path / "more" / "new.wav", with_calls([0.5])).parent)
    assert plain.clip.row == 40
    assert labels(plain.press("1"), "humpback", 41)[39:] == [1, -1]


@pytest.mark.parametrize("keys", [["N", "Esc"], ["N", "Down", "Up"], ["Y"], ["N", "2"]])
def test_otherwise_the_key_is_about_the_clip_on_screen(plain, keys):
    plain.press(*keys, "1")
    assert (labels(plain, "humpback"), plain.clip.row) == ([-1, 1, -1, -1], 2)


def test_after_a_possible_the_key_only_gives_a_reason(plain):
    plain.press("U", "1")
    assert labels(plain, "up-call") == [2, -1, -1, -1]
    assert "Reason: humpback" in panel_text(plain.press("Up"))


def test_reversing_withdraws_what_it_was_instead_and_an_old_reason(plain):
    plain.store.record(EventKind.REASON, [0], text="chain")
    assert "Reason: chain" in panel_text(plain.press("Down", "Up"))
    assert "chain" not in panel_text(plain.press("1", "Up"))
    plain.press("Y")
    assert (labels(plain, "up-call", 1), labels(plain, "humpback", 1)) == ([1], [-1])
    plain.press("Ctrl+Z")
    assert (labels(plain, "up-call", 1), labels(plain, "humpback", 1)) == ([0], [1])


def test_the_reasons_that_a_user_typed_keep_their_keys(launch, clips):
    Settings().set("reasons", "<b>Chain</b> & rope, HUWH, maybe")
    app = launch(clips).settle()
    assert app.session.classes.keyed == ["<b>Chain</b> & rope", "humpback", "maybe"]
    app.press("1", "N", "3", "3")
    assert labels(app, "<b>Chain</b> & rope") == [1, -1, -1, -1]
    assert labels(app, "up-call") == [0, 0, -1, -1]
    assert app.store.to_frame().reason[1] == "maybe"
    assert "not a class" in app.notices


def test_verdicts_and_undo_follow_the_class_which_is_remembered(plain, launch):
    choose_class(plain.press("Y"), "gunshot").press("Y", "5")
    assert labels(plain, "gunshot") == [-1, 1, 0, -1]
    assert labels(plain, "up-call") == [1, -1, 1, -1]
    assert plain.actions["no"].text() == "Not gunshot"
    plain.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert plain.toolbar.sound_class.currentText() == "up-call"
    assert labels(plain, "up-call") == labels(plain, "gunshot") == [-1] * 4
    choose_class(plain, "moan").press("Ctrl+Shift+Z", "Ctrl+Shift+Z")
    assert labels(plain, "up-call") == [1, -1, -1, -1]
    assert labels(plain, "gunshot") == [-1, 1, -1, -1]
    plain.window.close()
    assert launch(plain.store.path).session.classes.name == "gunshot"


def test_a_model_for_another_class_changes_no_verdict_and_lends_no_score(app, model):
    other = replace(model, card=replace(model.card, name="shots", class_name="gunshot"))
    app.session.models.set_threshold(0.001)
    assert app.choose("false positives").rows
    app.session.models.activate(other)
    assert not app.settle().rows
    assert "shots detects gunshot" in app.workspace.empty_page.text.text()
    for name in ("audit", "evaluation"):
        assert "shots detects gunshot" in app.panel(name).message.text()
    app.choose("all").press("N")
    assert "not up-call" in app.window.status.saved_text.text()
    assert app.store.classes.name.tolist() == ["up-call"]
    assert np.isnan(app.store.events.score[0])
    assert np.isnan(app.session.visible.summaries(np.arange(1))[0].probability)
    app.session.models.activate(model)
    assert choose_class(app, "gunshot").session.models.active.name == "shots"


def test_search_finds_a_class_unless_blind_mode_hides_it(plain):
    plain.press("Y", "1", "2", "1").session.queue.search("Megaptera")
    assert plain.rows == [1, 3]
    assert not plain.press("Ctrl+B").rows
    plain.session.queue.search("")
    assert listed_labels(plain) == [""] * 4
    assert "Instead" not in panel_text(plain)
    plain.press("Home", "Y")
    assert listed_labels(plain, 1) == ["✓ yes"]
    assert listed_labels(choose_class(plain, "humpback"), 1) == [""]


@pytest.fixture
def boxed(launch, tmp_path):
    """A window on a recording whose table has an up-call, a gunshot and an unknown label."""
    path = write(tmp_path / "sea" / "x_UTC_20090328_000000.wav", with_calls([20, 60], 130))
    table = tmp_path / "x_UTC_20090328_000000.txt"
    table.write_text("20\t21\tupcall\n40\t41\tgunshot\n80\t81\tMn\n")
    app = launch(path.parent, tables=[table])
    app.push(app.preview(), "Import")
    return app, str(path)


def test_a_class_lists_its_own_boxes_and_the_preview_offers_classes(boxed):
    app, _ = boxed
    assert app.rows == [0, 2]
    assert choose_class(app, "gunshot").rows == [1]
    assert app.choose("every class").rows == [0, 1, 2]
    dialog = app.do("act").preview()
    assert dialog.texts.menus["Mn"].itemText(1) == "Yes: up-call"
    app.pick(dialog.texts.menus["Mn"], "humpback")
    dialog.accept()
    assert labels(app.settle(), "humpback") == [-1, -1, 1]
    assert not choose_class(app.choose("all"), "moan").rows
    assert "Scan with a model" in app.workspace.empty_page.text.text()


def test_a_box_is_journalled_attaches_to_its_sound_and_is_gone_after_undo(boxed):
    app, path = boxed
    session = app.session
    file_before = os.stat(app.store.path).st_ino
    app.draw_call(Span(path, 0, 20.1, 21.2), 80, 200)
    assert (len(app.store), app.clip.row, app.store.reviewed[0]) == (3, 0, True)
    app.draw_call(Span(path, 0, 60, 61), 80, 200)
    assert (app.clip.row, labels(app, "up-call")) == (3, [1, -1, -1, 1])
    assert os.stat(app.store.path).st_ino == file_before
    assert not session.is_scoring
    assert app.scores.probabilities()[3] > 0.5

    app.press("Ctrl+Z")
    assert app.rows == [0, 2]
    assert not len(session.boxes.near(0, session.browser.timeline, 50, 70))
    for key in QUEUES:
        assert 3 not in app.choose(key).rows
    assert session.visible.queue_sizes_job("")(lambda *_: None)["every class"] == 3
    app.choose("all").press("Ctrl+Shift+Z")
    assert (len(app.store), app.clip.row, labels(app, "up-call")[3]) == (4, 3, 1)
    assert app.press("Ctrl+Z").store.clips.removed[3]


def test_the_dialog_defines_a_class_that_gets_a_key_and_can_be_removed(plain):
    dialog = plain.do("classes").window.findChild(ClassesDialog)
    plain.push(dialog, "New class")
    dialog.name.setText("RIWH")
    plain.push(dialog, "Save")
    assert "already names the class up-call" in dialog.message.text()
    dialog.name.setText("cod grunt")
    dialog.spellings.setText("cod, Gadus")
    dialog.call_type_code.setText("cod_grunt")
    dialog.high_hz.setValue(200)
    plain.push(dialog, "Save")
    saved = Store.open(plain.store.path, read_only=True).classes.find("GADUS")
    assert (saved.name, saved.call_type_code, saved.high_hz) == ("cod grunt", "COD_GRUNT", 200)
    assert plain.toolbar.sound_class.currentText() == "cod grunt"
    choose_class(plain, "up-call")
    assert plain.workspace.details.instead.buttons[6].text() == "7  cod grunt"
    choose_class(plain, "cod grunt").push(dialog, "Remove")
    assert plain.store.classes.name.tolist() == ["up-call"]
    assert plain.toolbar.sound_class.findText("cod grunt") == -1


def test_a_table_of_another_class_offers_to_review_that(app, tmp_path):
    table = tmp_path / "gunshots.csv"
    table.write_text("file,label\nsynthetic001.wav,gunshot\nsynthetic002.wav,gunshot\n")
    app.manager.add(OpenRequest([], tables=[table]))
    assert "change Class" in app.settle().notices
    assert app.push(app.window.banner, "Review gunshot").session.classes.name == "gunshot"
