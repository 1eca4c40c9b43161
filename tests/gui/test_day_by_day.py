import numpy as np

from tests.gui.two_sites import place_of
from whaleview import Store
from whaleview.audio.reading import Span
from whaleview.reporting.presence import Calendar


def judged_places(app):
    return [place_of(app, row) for row in np.flatnonzero(app.store.reviewed)]


def test_it_goes_through_each_site_skips_a_detected_day_and_ends_on_a_screen(season, monkeypatch):
    app = season.choose("days")
    make_calendar = Calendar.__init__
    monkeypatch.setattr(Calendar, "__init__", None)  # no verdict may make another
    bar = app.workspace.day_bar
    assert bar.title.text() == "A, Sun 1 Mar 2020"
    app.press("Down", "Y", "Y")
    assert "2 of 3 calls, 3 clips waiting" in bar.text.text()
    app.press("Y")
    assert (place_of(app), bar.title.text()) == (("A", 1), "A, Mon 2 Mar 2020")
    # The clip that was passed over has gone too, so going back finds only judged ones.
    assert app.store.reviewed[app.rows[:3]].all() and len(app.rows) == 9
    app.press("N", "N", "Y", "Y", "Y")
    assert app.clip is None and not bar.isVisible()
    assert "has been through every site" in app.workspace.empty_page.text.text()
    monkeypatch.setattr(Calendar, "__init__", make_calendar)
    app.press("Y", "Down", "N", "G", "U", "G", "F5", "Y")
    assert judged_places(app) == [("A", 0)] * 3 + [("A", 1)] * 2 + [("B", 0)] * 3
    assert len(app.store.events) == 8
    app.push(app.workspace.empty_page, "Results")
    assert app.window.workspaces.results.page.isVisible()


def test_undo_or_a_changed_verdict_reopens_the_day(season):
    app = season.choose("days")
    rows = app.rows
    app.press("Y", "Y", "Y", "Ctrl+Z")
    assert (app.rows, app.clip.row) == (rows, rows[2])
    app.press("Ctrl+Shift+Z")
    assert app.rows == rows[:3] + rows[5:]
    app.press("N")
    assert (app.rows, app.clip.row) == (rows, rows[3])
    # Undo finds its way back even after the list was made again without the day.
    app.press("Y", "F5")
    assert app.rows == rows[5:]
    app.press("Ctrl+Z")
    assert (app.session.queue.choice.key, app.clip.row) == ("days", rows[3])
    assert rows[4] in app.rows


def test_a_day_that_is_already_detected_is_never_listed(season, launch):
    app = season.choose("days").press("Y")
    app.session.calls_for_day.choose(1)
    assert place_of(app) == ("A", 1)
    app.session.calls_for_day.choose(3)
    app.settle().press("Home", "Down").settle().press("Y").settle().press("Y").window.close()
    again = launch(app.store.path).settle().do("refresh")
    assert again.session.queue.choice.key == "days"
    assert [place_of(again, row) for row in again.rows] == [("A", 1)] * 2 + [("B", 0)] * 4


def test_a_drawn_box_counts_towards_its_day(season):
    app = season.choose("days").press("Y", "Y")
    app.draw_call(
        Span(app.store.audio_path(app.store.clips.path[app.clip.row]), 0, 90, 91), 90, 200
    )
    assert "This day is DETECTED" in app.workspace.day_bar.text.text()
    assert place_of(app.press("Down")) == ("A", 1)


def test_a_box_that_was_undone_is_not_waiting(season):
    app = season.choose("days")
    app.draw_call(
        Span(app.store.audio_path(app.store.clips.path[app.clip.row]), 0, 90, 91), 90, 200
    )
    assert "0 of 3 calls, 5 clips waiting" in app.press("Ctrl+Z").workspace.day_bar.text.text()


def test_a_conflict_is_shown_as_waiting(season, tmp_path):
    app = season
    with Store.copy_of(app.store) as theirs:
        theirs.save_as(app.store.path.with_name("theirs.h5"))
        theirs.relabel(theirs.names[0], 0, reviewer="colleague")
    app.press("Y", "Y").do("merge", theirs.path)
    assert app.listed("label", 2) == ["conflict", "✓ yes"]
    assert app.window.status.reviewed_text.text() == "1 of 11 reviewed"
    assert app.do("first_waiting").clip.row == 0


def test_the_ending_counts_the_clips_that_were_passed_over(season):
    season.session.sites.choose("B")
    app = season.choose("days").press("Down", "N", "N", "N")
    text = app.workspace.empty_page.text.text()
    assert "been through B" in text and "1 clip in this queue still without" in text
    assert (
        app.push(app.workspace.empty_page, "First clip without a verdict").clip.row == app.rows[0]
    )


def test_blind_mode_hides_the_days_calls(season):
    app = season.choose("days").press("Y", "Ctrl+B")
    assert "call" not in app.workspace.day_bar.text.text()


def test_no_key_after_the_end_of_a_queue_judges_its_last_clip_again(app):
    last = app.rows[-1]
    app.press("End", "N", "Y", "Down", "Y", "F5", "Y")
    assert (app.store.clips.label[last], len(app.store.events)) == (0, 1)
    assert "last clip" in app.workspace.empty_page.text.text()
    assert app.press("Up", "U").store.clips.label[last] == 2
    assert app.press("Ctrl+Z").clip.row == last
