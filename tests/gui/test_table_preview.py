"""The preview of a table, and the choices that are remembered from it."""

import re
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication, QPushButton

import whaleview
from tests.support import with_calls, write
from whaleview.review.table_preview import PREVIEW_ROWS

NAME = "Bay_EST_20210301_000000.wav"
ODD = f"rec,p,q,lo,hi,who\n{NAME},20000,21000,0.09,0.2,Eg\n{NAME},70000,71000,0.09,0.2,Mn\n"
DATED = "datetime,duration,label\n2021-03-01 05:00:20,1,1\n2021-03-01 05:01:10,1,1\n"


@pytest.fixture
def sea(tmp_path):
    return write(tmp_path / "sea" / NAME, with_calls([20, 70], 130)).parent


@pytest.fixture
def app(launch, sea):
    return launch(sea).settle()


@pytest.fixture
def table(tmp_path):
    def save(text, name="t.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def spans(store):
    return list(zip(store.clips.start.tolist(), store.clips.end.tolist(), strict=True))


def can_import(dialog):
    return next(
        one for one in dialog.findChildren(QPushButton) if one.text() == "Import"
    ).isEnabled()


def explain_odd(app, dialog):
    roles = {"p": "Start (ms)", "q": "End (ms)", "who": "Label"}
    roles |= {"lo": "Low frequency (kHz)", "hi": "High frequency (kHz)"}
    for header, role in roles.items():
        app.pick(dialog.rows.menus[header], role)
    app.pick(dialog.texts.menus["Eg"], "Yes: up-call").pick(dialog.texts.menus["Mn"], "humpback")


def test_a_certain_table_needs_no_question_unless_one_is_asked_for(app, table):
    path = table(f"file,start,end,label\n{NAME},20,21,1\n")
    assert app.do("preview_table", path).preview() and not len(app.store)
    app.press("Esc")
    assert not app.preview() and not len(app.store)
    assert not app.do("add_table", path).preview() and spans(app.store) == [(20, 21)]
    assert app.window.messages.pending[-1].text.startswith("Of 1 row in 1 table, 1 made new")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (ODD, "Cannot tell|may hold their times"),
        (DATED, "no time zone"),
        (f"file,start,end,low_hz,high_hz\n{NAME},20,21,0.08,0.2\n", "0.08 to 0.2 Hz.*lower than"),
        (f"file,start,end,low_hz,high_hz\n{NAME},20,21,8e4,2e5\n", "audio only goes up to"),
        (
            "file,start,end\n" + f"{NAME},20,21\n" * 58 + f"{NAME},x,21\n",
            "Of its 59 rows.*1 row would be skipped, because",
        ),
        (f"file,start,end,label,validation\n{NAME},20,21,1,r\n", "'validation' has no role"),
        (f"file,start,end,label\n{NAME},20,21,Eg\n", "unknown texts"),
        ("file,start,end,label\nother.wav,20,21,1\n", "1 would find no audio"),
        (f"file,start,end\n{NAME},20,21\n{NAME},70000,71000\n", "after the end.*“Start \\(ms\\)”"),
    ],
)
def test_a_table_that_is_not_certain_is_shown_first(app, table, text, said):
    dialog = app.do("add_table", table(text)).preview()
    shown = f"{dialog.outcome.text()} {dialog.remarks.text()}"
    assert re.search(said, shown) and "--" not in shown and not len(app.store)
    assert dialog.minimumSizeHint().height() < 700 and dialog.minimumSizeHint().width() < 1366


def test_roles_units_and_texts_are_chosen_drawn_and_remembered(app, table, cli, tmp_path):
    dialog = app.do("add_table", table(ODD)).preview()
    assert not can_import(dialog)
    explain_odd(app, dialog)
    picture = dialog.boxes.pictures[0]
    assert picture.outline.rect().getCoords() == pytest.approx((20, 90, 21, 200))
    assert picture.view.viewRange()[0] == pytest.approx([17, 24], abs=0.1)
    assert f"2 would go to {NAME}" in dialog.outcome.text() and not len(app.store)
    app.push(dialog, "Import")
    assert spans(app.store) == [(20, 21), (70, 71)] and app.store.clips.high_hz[0] == 200
    assert app.store.clips.label.tolist() == [1, -1]
    assert app.store.for_class("humpback").clips.label.tolist() == [-1, 1]

    later = table(f"rec,p,q,lo,hi,who\n{NAME},100000,101000,0.09,0.2,Eg\n", "u.csv")
    assert not app.do("add_table", later).preview() and app.store.clips.label[2] == 1
    assert "read as you chose" in app.notices and "--" not in app.notices
    # Other choices take the place of the first, and leave no box behind.
    dialog = app.do("act").preview()
    assert dialog.rows.menus["p"].currentText() == "Start (ms)"
    app.pick(dialog.rows.menus["q"], "No role").push(dialog, "Import")
    assert spans(app.store) == [(20, 21), (70, 71), (99, 101)]
    cli("import", tmp_path / "sea", "--labels", later, "--store", tmp_path / "s.h5", status=2)


def test_a_remembered_yes_is_not_taken_for_another_class(app, table):
    path = table(f"file,start,end,label\n{NAME},20,21,r\n")
    dialog = app.do("add_table", path).preview()
    app.pick(dialog.texts.menus["r"], "Yes: up-call").push(dialog, "Import")
    app.session.classes.choose("gunshot")
    assert app.do("add_table", path).preview()


def test_a_wrong_zone_is_seen_and_the_recordings_own_is_left_alone(app, table):
    dialog = app.do("add_table", table(DATED)).preview()
    assert not can_import(dialog) and not dialog.facts.names_zone.isVisible()
    app.pick(dialog.facts.zone, "UTC-5")
    assert "2 would find no audio" in dialog.outcome.text()
    dialog.facts.zone.setFocus()
    app.press("Ctrl+A").type("Mars").settle()
    assert not can_import(dialog) and "not a time zone" in dialog.remarks.text()
    app.press("Ctrl+A").type("UTC").settle().press("Return").settle()
    assert spans(app.store) == [(20, 21), (70, 71)] and "time_zone" not in app.store.settings


def test_a_folder_with_a_table_is_opened_only_once_that_is_settled(launch, tmp_path, table):
    sea = write(tmp_path / "sea" / "Bay_20210301_000000.wav", with_calls([20, 70], 130)).parent
    app = launch(sea, tables=[table(DATED)])
    dialog = app.preview()
    app.pick(dialog.facts.zone, "UTC")
    assert not can_import(dialog) and not list(sea.glob("*.h5*"))
    app.pick(dialog.facts.names_zone, "UTC-5").push(dialog, "Import")
    assert spans(app.store) == [(20, 21), (70, 71)]
    app.do("undo")
    assert (len(app.store), len(app.store.recordings)) == (0, 1)
    assert np.isnan(app.store.recordings.start).all() and not app.store.settings
    # The zone of the files' names is theirs, and is not remembered with the table's header.
    assert app.do("add_table", tmp_path / "t.csv").preview().facts.zone.currentText() == "UTC"


def test_a_table_can_be_left_out_of_its_folder(launch, sea, table):
    app = launch(sea, tables=[table(ODD)])
    app.push(app.preview(), "Leave this table out")
    assert (len(app.store), len(app.store.recordings)) == (0, 1)


def test_many_tables_get_one_preview_for_each_header_and_one_undo(app, table):
    rows = [f"file,start,end,label\n{NAME},{n},{n + 1},x\n" for n in range(100, 130, 3)]
    paths = [table(text, f"{n}.csv") for n, text in enumerate(rows)]
    paths += [table(ODD), table("file,label\n", "empty.csv")]
    dialog = app.do("add_table", paths).preview()
    assert "9 more tables" in dialog.title.text()
    app.pick(dialog.texts.menus["x"], "No: not up-call").push(dialog, "Import")
    assert app.preview().title.text() == "t.csv" and not len(app.store)
    explain_odd(app, dialog)
    app.push(dialog, "Import")
    assert not app.preview() and app.store.clips.label.tolist() == [0] * 10 + [1, -1]
    assert not len(app.do("undo").store)


def test_a_detector_is_remembered_but_not_that_it_searched(app, table, launch, sea, tmp_path):
    other = shutil.copytree(sea, tmp_path / "other", ignore=shutil.ignore_patterns("*.h5*"))
    path = table(f"file,start,end,score\n{NAME},20,21,0.3\n")
    facts = app.do("preview_table", path).preview().facts
    assert facts.is_detector.isChecked()
    facts.name.setFocus()
    app.press("Ctrl+A").type("Our net")
    facts.searched.click()
    app.pick(facts.direction, "Lower is better, as for a distance").push(app.preview(), "Import")
    assert app.store.scanned.all()
    second = launch(other, tables=[path]).settle()
    assert not second.preview() and not len(second.store.coverage)
    for store in (app.store, second.store):
        assert (store.runs.detector.tolist(), store.runs.lower_is_better[0]) == (["Our net"], 1)


def test_a_table_that_would_replace_a_detectors_scores_is_shown_first(app, table):
    def scores(name, start, score):
        return table(f"file,start,end,score\n{NAME},{start},{start + 1},{score}\n", name)

    def import_as(dialog, name):
        dialog.facts.name.setFocus()
        app.press("Ctrl+A").type(name).settle()
        assert "replace" not in dialog.remarks.text()
        app.push(dialog, "Import")

    import_as(app.do("preview_table", scores("a.csv", 20, 0.75)).preview(), "CNN")
    assert not app.do("add_table", [scores("b.csv", 70, 0.5), scores("c.csv", 20, 0.75)]).preview()
    assert "replaced" not in app.notices
    # Only the second of these has a sound that the store has.
    dialog = app.do("add_table", [scores("d.csv", 90, 0.125), scores("e.csv", 20, 0.25)]).preview()
    assert "replace 1 score that the store has for 'CNN'" in dialog.remarks.text()
    dialog.facts.direction.activated.emit(0)
    assert not can_import(dialog)  # until it is known again what would be replaced
    import_as(dialog, "CNN 4")
    assert app.store.detections.score.tolist() == [0.75, 0.5, 0.125, 0.25]
    app.push(app.do("add_table", scores("f.csv", 20, 1)).preview(), "Import")
    assert "replaced 1 score" in app.notices


def test_what_would_count_as_searched_is_said_beforehand(launch, sea, table):
    for day, name in enumerate(["Bay_EST_20210302_000000.wav", "Cape_EST_20210301_000000.wav"]):
        write(sea / name, with_calls([30 + day], 130))
    app = launch(sea).settle()
    rows = f"file,start,end,score\n{NAME},20,21,0.3\n"

    def tick_searched(text):
        dialog = app.do("preview_table", table(text)).preview()
        assert "searched" not in dialog.remarks.text()
        dialog.facts.searched.click()
        app.settle()
        return dialog

    assert "Nothing would count as" in tick_searched(f"{rows}{NAME},x,9,0.5\n").remarks.text()
    app.press("Esc")
    dialog = tick_searched(rows)
    assert "2 recordings would count as searched: 2 at Bay" in dialog.remarks.text()
    app.push(dialog, "Import")
    assert len(set(app.store.coverage.recording.tolist())) == 2


def test_texts_after_the_previewed_rows_are_offered_afterwards(app, table):
    rows = [f"{NAME},{n / 10},{n / 10 + 0.05},1" for n in range(PREVIEW_ROWS)]
    path = table("\n".join(["file,start,end,label", *rows, f"{NAME},120,121,Mn"]))
    assert not app.do("add_table", path).preview() and "such as 'Mn'" in app.notices
    dialog = app.do("act").preview()
    app.pick(dialog.texts.menus["Mn"], "humpback").push(dialog, "Import")
    assert app.store.for_class("humpback").clips.label[PREVIEW_ROWS:].tolist() == [1]


def test_each_table_of_a_database_can_be_seen(app, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "p.db")) as database, database:
        for name, row in (("first", "20, 21, 'r'"), ("second", "70, 71, 'r'")):
            database.execute(f"CREATE TABLE {name} (file, start, end, label)")
            database.execute(f"INSERT INTO {name} VALUES ('{NAME}', {row})")
    app.window.file_menu.open_paths([path])
    dialog = app.preview()
    app.pick(dialog.parts, "second")
    assert dialog.boxes.pictures[0].outline.rect().left() == 70


def test_the_preview_works_by_keyboard(app, table):
    dialog = app.do("add_table", table(f"file,start,end,label\n{NAME},20,21,Eg\n")).preview()
    assert QApplication.focusWidget() is dialog.rows.menus["file"]
    app.press(*["Tab"] * 4, "Down").settle().press("Return").settle()
    assert app.store.clips.label.tolist() == [1]


def test_keys_that_pass_through_roles_give_them_back(app, table):
    path = table(f"Enregistrement,start,end,species,p(upcall)\n{NAME},20,21,RIWH,0.5\n")
    dialog = app.do("preview_table", path).preview()
    menus = dialog.rows.menus
    before = ["Audio file", "Start (s)", "End (s)", "Species or call type"]
    assert [menu.currentText() for menu in menus.values()] == [*before, "No role"]
    assert not dialog.facts.is_detector.isChecked()
    menus["p(upcall)"].setFocus()
    for _ in range(menus["p(upcall)"].findText("Score")):
        app.press("Down").settle()
    assert [menu.currentText() for menu in menus.values()] == [*before, "Score"]
    assert dialog.facts.is_detector.isChecked() and dialog.facts.name.isEnabled()
    app.push(dialog, "Import")
    assert spans(app.store) == [(20, 21)] and app.store.clips.label.tolist() == [-1]
    assert "The import of t.csv was undone" in app.do("undo").notices


def test_a_detectors_codes_are_to_be_reviewed_and_set_no_label(app, table):
    path = table(f"file,start,end,call type\n{NAME},20,21,5\n{NAME},70,71,9\n")
    dialog = app.do("add_table", path).preview()
    dialog.facts.is_detector.click()
    app.settle().pick(dialog.texts.menus["5"], "To review as up-call")
    app.pick(dialog.texts.menus["9"], "Not to review as up-call").push(dialog, "Import")
    store = app.store
    assert store.clips.label.tolist() == [-1, -1]
    own_runs = store.runs.id[store.runs.class_name.equals("up-call")]
    assert store.detections.clip[np.isin(store.detections.run, own_runs)].tolist() == [0]


def test_a_preview_does_not_reach_the_next_store(app, table, clips):
    assert app.do("add_table", table(ODD)).preview()
    assert not app.do("open_folder", clips).preview()


def test_no_message_about_another_programs_table_names_an_option(app, data):
    for path in sorted((data / "cases").glob("*.*[!d]")):
        dialog = app.do("preview_table", path).preview()
        assert "--" not in dialog.remarks.text()
        dialog.accept() if can_import(dialog) else dialog.reject()
        assert "--" not in app.settle().notices and "went wrong" not in app.notices


def test_review_shows_the_tables_box_and_marks_pit(app, table):
    rows = f"{NAME},19.8,21.4,60,230\n{NAME},70.2,70.7,,\n"
    app.do("add_table", table(f"file,start,end,low_hz,high_hz\n{rows}"))
    view = app.workspace.clip_view
    bounds = view.bounds
    assert [line.value() for line in bounds.lines] == pytest.approx([19.8, 21.4])
    assert bounds.outline.rect().getCoords() == pytest.approx((19.8, 60, 21.4, 230))
    assert view.overlay.layers.caption.startswith("Table: 1.60 s, 60 to 230 Hz")
    app.do("blind")
    assert not (bounds.outline.isVisible() or bounds.lines[0].isVisible())
    app.do("blind").do("accept_bounds").do("next")
    assert view.overlay.layers.caption.startswith("Table: 0.50 s; pitch 1")
    assert not bounds.outline.isVisible()
    app.do("end_later")
    marked = whaleview.Store.copy_of(app.store).to_frame()[["call_start", "call_end"]]
    assert marked.to_numpy().tolist() == [[19.8, 21.4], [70.2, 70.73]]
