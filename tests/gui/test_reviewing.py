import errno
import os
import shutil

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QScrollBar,
)

from tests.support import noise, plain_labels, read_csv, with_calls, write
from whaleview import Store
from whaleview.audio.playback import Player
from whaleview.gui.action_table import MENUS, SUBMENUS, Action
from whaleview.gui.docks.area import PANELS
from whaleview.review.clip_queue import SortKey
from whaleview.store import annotations
from whaleview.store.schema import EventKind


@pytest.fixture
def played(monkeypatch):
    calls = []
    monkeypatch.setattr(Player, "play", lambda _, *arguments: calls.append(arguments))
    return calls


def on_disk(app):
    return Store.open(app.store.path, read_only=True)


def test_a_key_saves_moves_on_and_can_be_undone(app):
    app.press("N", "U", "Y")
    assert on_disk(app).clips.label[:3].tolist() == [0, 2, 1]
    assert (app.clip.row, app.workspace.clip_list.currentIndex().row()) == (3, 3)
    assert "Saved to review.h5" in app.window.status.saved_text.text()
    app.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z", "Ctrl+Shift+Z")
    assert on_disk(app).reviewed[:3].tolist() == [True, False, False]
    assert app.clip.row == 0
    events = on_disk(app).events
    assert (events.reviewer[0], events.model[0], events.queue[0]) == ("tester", "upcall-hmm", "all")
    assert events.score[0] == pytest.approx(app.clip.explanations[0][1].score, abs=1e-3)


def test_keys_work_wherever_the_focus_is_but_in_text(app):
    queue = app.workspace.queue_bar.queue
    for widget in (queue, app.toolbar.model, app.toolbar.threshold, app.workspace.clip_list):
        widget.setFocus()
        app.press("U", "Down")
    assert np.flatnonzero(app.store.reviewed).tolist() == [0, 2, 4, 6]
    app.press("Ctrl+F").type("SYNTHETIC02").settle()
    assert len(app.store.events) == 4
    assert app.rows == list(range(19, 29))


def test_a_verdict_does_not_move_the_queue(app):
    app.session.models.set_threshold(0.001)
    app.choose("false positives")
    before, score_table = app.settle().rows, app.scores
    assert set(before) == set(
        np.flatnonzero((app.store.clips.label == 0) & (score_table.probabilities() >= 0.001))
    )
    assert np.all(np.diff(score_table.scores()[before]) <= 0)
    app.press("Y", "Y").settle()
    assert (app.rows, app.clip.row) == (before, before[2])
    assert app.workspace.queue_bar.queue.currentText() == f"False positives ({len(before) - 2})"
    assert app.press("F5").rows == before[2:]


def test_sorting_keeps_the_clip(app):
    app.press("Down").session.queue.sort_by(SortKey.PROBABILITY)
    assert app.rows == np.argsort(-app.scores.scores()).tolist()
    assert app.clip.row == 1


def test_reason_note_and_bounds(app):
    view, model_start_s = (
        app.workspace.clip_view.view,
        app.workspace.clip_view.bounds.lines[0].value(),
    )
    app.drag(view, (app.workspace.clip_view.bounds.lines[1].value(), 300), (1.9, 300))
    app.press("T").type("<b>yes</b> no").press("Return", "N", "2")
    store = on_disk(app)
    assert annotations.call_bounds_s(store)[0] == pytest.approx([model_start_s, 1.9], abs=0.01)
    assert annotations.texts_or_imported(store, EventKind.NOTE) == {0: "<b>yes</b> no"}
    assert annotations.reasons(store, np.arange(2)) == {0: "ship"}
    app.press(*["Ctrl+Z"] * 4, "]")
    assert not annotations.texts_or_imported(on_disk(app), EventKind.NOTE)
    assert annotations.call_bounds_s(on_disk(app))[0, 0] == pytest.approx(model_start_s + 0.03)


def test_a_half_typed_note_goes_to_its_own_clip(app):
    app.press("T").type("faint").press("Down").type("loud").window.close()
    assert annotations.texts_or_imported(on_disk(app), EventKind.NOTE) == {0: "faint", 1: "loud"}


def test_the_grid_gives_one_verdict_to_many_and_undoes_it_at_once(app):
    app.press("G", "PgDown", "Shift+Right", "Shift+Right", "U").settle()
    assert np.flatnonzero(on_disk(app).reviewed).tolist() == [20, 21, 22]
    assert len(app.session.visible.tile(39).path.states) == 31
    app.press("Ctrl+Z", "Ctrl+A", "N")
    assert np.flatnonzero(on_disk(app).reviewed).tolist() == list(range(20, 40))


@pytest.mark.parametrize("detour", ["search", "queue"])
def test_passing_through_an_empty_list_keeps_the_note(app, detour):
    app.press("T").type("keep me").press("Return")
    if detour == "search":
        app.press("Ctrl+F").type("zzz").settle().press("Backspace", "Backspace", "Backspace")
        app.settle().press("Return")
    else:
        app.choose("conflicts").choose("all")
    app.press("Down", "Up")
    assert app.workspace.details.note.text() == "keep me"
    app.window.close()
    assert on_disk(app).events.text.tolist() == ["keep me"]


def test_a_note_in_blind_mode_does_not_replace_a_hidden_one(app):
    app.press("T").type("first").press("Return", "Ctrl+B")
    assert app.workspace.details.note.text() == ""
    app.press("T").type("second").press("Return", "Ctrl+B")
    assert app.workspace.details.note.text() == "first | second"


def test_a_stereo_clip_is_shown_on_the_channel_with_the_call(launch, tmp_path):
    write(tmp_path / "stereo" / "a.wav", np.stack([noise(), with_calls([0.5])], axis=1))

    def facts(app):
        return " ".join(label.text() for label in app.workspace.details.findChildren(QLabel))

    app = launch(tmp_path / "stereo").settle()
    assert app.scores.probabilities()[0] > 0.9
    assert "Channel 2 of 2, which scores best" in facts(app)
    chosen = launch(tmp_path / "stereo", store=tmp_path / "chosen.h5", channel=0).settle()
    assert chosen.scores.probabilities()[0] < 0.1
    assert "Channel 1 of 2" in facts(chosen)


def test_a_long_clip_loads_in_the_background_and_a_tiny_one_is_named(launch, tmp_path):
    write(tmp_path / "mixed" / "a.wav", np.zeros(5), 44100)
    write(tmp_path / "mixed" / "b.wav", np.stack([noise(30), with_calls([20], 30)], axis=1))
    app = launch(tmp_path / "mixed").settle()
    assert "a.wav" in app.workspace.empty_page.text.text()
    clip = app.press("Down").settle().clip
    assert clip.sound.channel == 1
    assert clip.explanation.candidate.start_s == pytest.approx(20, abs=0.3)


def test_one_verdict_covers_duplicates(launch, clips):
    shutil.copy(clips / "synthetic001.wav", clips / "twin.wav")
    app = launch(clips).settle()
    assert "1 exact duplicate" in " ".join(
        label.text() for label in app.workspace.details.findChildren(QLabel)
    )
    app.press("D", "Y")
    assert np.flatnonzero(on_disk(app).clips.label == 1).tolist() == [0, 40]


def test_playing_a_clip_a_box_and_the_reference(app, played):
    app.press(".", ".", "Space", "R").drag(
        app.workspace.clip_view.view, (0.05, 100), (0.15, 200)
    ).press("Down", "Shift+Space")
    whole, box, pinned = played
    assert (len(whole[0]), whole[2]) == (4000, 2.0)
    assert (len(box[0]), *box[3]) == pytest.approx((200, 100, 200), abs=6)
    np.testing.assert_array_equal(pinned[0], whole[0])


def test_without_sound_the_window_says_why_and_goes_on(app, monkeypatch, qtbot):
    import sounddevice

    def gone(*_, **__):
        raise sounddevice.PortAudioError("Device unavailable")

    monkeypatch.setattr(sounddevice, "query_devices", gone)
    app.press("A", "Down")
    qtbot.waitUntil(lambda: "No sound" in app.notices, timeout=60_000)
    assert not app.actions.is_checked("autoplay")
    app.press("Y")
    assert on_disk(app).reviewed[1]


def test_a_failed_save_is_unmissable_and_offers_another_place(app, monkeypatch, tmp_path):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    app.press("N")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        app.press("U")
    assert "NOT SAVED" in app.window.status.saved_text.text()
    assert app.window.messages.pending[-1].is_error
    assert (app.clip.row, app.store.reviewed[1]) == (1, False)
    app.do("act", tmp_path / "safe.h5").press("U").window.close()
    assert list(plain_labels(tmp_path / "safe.h5").values())[:2] == [0, 2]


def test_a_second_window_is_read_only_and_says_so(app, launch):
    second = launch(app.store.path).press("Y")
    assert "another window" in second.notices
    assert not len(on_disk(app).events)


def test_the_default_store_and_an_earlier_one_below(launch, clips):
    first = launch(clips).press("U")
    assert first.store.path == clips / "whaleview.h5"
    first.window.close()
    above = launch(clips.parent).settle()
    assert "earlier work on 1 of these clips" in above.notices
    assert above.do("act").store.label("clips/synthetic001.wav") == 2


@pytest.mark.only_on("linux", "darwin")  # on Windows, chmod does not protect a folder
def test_a_read_only_folder_gets_a_store_in_the_users_own(launch, clips):
    clips.chmod(0o555)
    app = launch(clips)
    clips.chmod(0o755)
    assert not app.store.path.is_relative_to(clips)
    assert app.store.path.name in app.window.status.saved_text.text()


def test_a_damaged_store_offers_its_last_good_copy(app, launch):
    app.press("U").window.close()
    app.store.path.write_bytes(b"rubbish")
    assert launch(app.store.path).do("act").store.clips.label[0] == 2


def test_changed_and_missing_audio_are_noticed_on_screen(app, clips):
    write(clips / "synthetic001.wav", noise())
    (clips / "synthetic002.wav").unlink()
    assert "is missing" in app.press("Down").workspace.empty_page.text.text()
    app.press("Up")
    assert app.store.clips.label[0] == -1
    assert app.scores.probabilities()[0] < 0.1


def test_dropping_a_folder_with_a_table_that_needs_explaining(launch, clips, tmp_path):
    (table := tmp_path / "t.csv").write_text("file,label\nsynthetic001,<i>Eg</i>\n")
    app, dropped = launch(), QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(path) for path in (clips, table)])
    app.window.dropEvent(
        QDropEvent(
            QPointF(),
            Qt.DropAction.CopyAction,
            dropped,
            Qt.MouseButton.NoButton,
            Qt.KeyboardModifier.NoModifier,
        )
    )
    dialog = app.preview()
    assert {
        label.textFormat() for label in app.window.findChildren(QLabel) if "<i>" in label.text()
    } == {Qt.TextFormat.PlainText}
    app.pick(dialog.texts.menus["<i>Eg</i>"], "Yes: up-call")
    dialog.accept()
    assert app.settle().store.clips.label[0] == 1


def test_exporting_and_merging_need_no_terminal(app, tmp_path):
    with Store.open(shutil.copy(app.store.path, tmp_path / "theirs.h5")) as theirs:
        theirs.relabel("synthetic001.wav", 0, "colleague")
    app.press(*"YN" * 10).do("merge", tmp_path / "theirs.h5")
    app.choose("conflicts")
    assert app.rows == [0]
    assert "colleague" in app.panel("agreement").text.toPlainText()
    app.answers.append(tmp_path / "out.csv")
    app.actions.submenu("export").actions()[0].trigger()
    assert read_csv(app.settle() and tmp_path / "out.csv")[0]["conflict"] == "1"


def test_several_models_stack_their_lanes_and_filters_follow_the_active_one(app):
    app.manager.load_model("thesis-hmm")
    clip = app.settle().workspace.clip_view
    assert [strip.title for strip in clip.lanes.strips] == [
        "thesis-hmm +",
        "thesis-hmm −",
        "upcall-hmm +",
        "evidence",
    ]
    assert clip.overlay.layers.bank.count == 22
    assert app.press("Ctrl+M").workspace.clip_view.overlay.layers.bank.count == 48
    assert app.press("F").workspace.clip_view.overlay.layers.bank is None
    clip.canvas.scene().sigMouseMoved.emit(
        clip.view.mapViewToScene(QPointF(clip.bounds.lines[0].value() + 0.03, 150))
    )
    assert "150 Hz" in app.window.status.hover_text.text()
    assert "call begins" in app.window.status.hover_text.text()


def test_no_key_has_two_actions_and_every_control_is_named(app):
    entries = [
        entry
        for group in (*MENUS.values(), *SUBMENUS.values())
        for entry in group
        if isinstance(entry, Action)
    ]
    keys = [key for entry in entries for key in entry.keys.split()]
    assert len(keys) == len(set(keys))
    for name in PANELS:
        app.panel(name)
    app.do("train")
    for kind in (QAbstractButton, QComboBox, QAbstractSlider, QAbstractSpinBox, QLineEdit):
        for control in app.window.findChildren(kind):
            is_qts = control.objectName().startswith(("qt_", "Scroll")) or isinstance(
                control, QScrollBar
            )
            assert (
                is_qts
                or not control.isVisible()
                or (control.toolTip() and (control.accessibleName() or control.text()))
            ), control
    assert app.window.minimumSizeHint().width() <= 1366
    assert app.window.minimumSizeHint().height() <= 728


def test_reversing_a_verdict_clears_its_reason_and_one_undo_restores_both(app):
    def label_and_reason():
        return on_disk(app).to_frame().loc[0, ["label", "reason"]].tolist()

    app.press("N", "2", "Up", "N")
    assert label_and_reason() == [0, "ship"]
    app.press("Up", "Y")
    assert label_and_reason() == [1, ""]
    app.press("Ctrl+Z")
    assert label_and_reason() == [0, "ship"]


def test_a_search_that_finds_nothing_does_not_lose_the_place(app):
    app.press("Down", "Down").session.queue.search("zzz")
    app.session.queue.search("")
    assert app.clip.row == 2
