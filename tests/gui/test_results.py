import threading
from datetime import date, timedelta
from itertools import combinations

import pytest
from PySide6.QtCore import QRect, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton, QToolButton

from tests.gui.two_sites import place_of
from tests.seasons import write_recording
from tests.support import read_csv, with_calls, write
from whaleview.gui.widgets.calendar_layout import lay_out_calendar
from whaleview.review import season_results


def categories(results):
    return [(day.deployment, day.date.day, day.presence) for day in results.result.days]


def shown_buttons(results):
    return [button.text() for button in results.findChildren(QPushButton) if button.isVisible()]


def test_the_calendar_follows_verdicts_and_the_calls_needed(season, tmp_path):
    app = season.choose("days").press("Y", "Y", "Y", "N", "N", "Y", "F4").settle()
    results = app.window.workspaces.results
    assert categories(results) == [
        ("A", 1, "DETECTED"),
        ("A", 2, "NOT_DETECTED"),
        ("A", 3, "NOT_AVAILABLE"),
        ("A", 4, "NOT_DETECTED"),
        ("B", 1, "POSSIBLY_DETECTED"),
    ]
    totals = [results.page.totals.item(0, column).text() for column in range(9)]
    assert totals == ["A", "0.11", "0.11", "3", "2", "1", "0", "2", "1"]
    results.calls_needed.setValue(1)
    app.settle().answers.append(tmp_path / "days.csv")
    app.push(results, "Daily table…")
    assert (
        categories(results)[-1][2] == read_csv(tmp_path / "days.csv")[-1]["presence"] == "DETECTED"
    )
    assert app.do("save_figure", tmp_path / "days.png") and (tmp_path / "days.png").exists()


@pytest.mark.parametrize("closes_at_once", [False, True])
def test_the_store_keeps_the_calls_needed(season, launch, closes_at_once):
    results = season.choose("days").press("Y").results()
    results.calls_needed.setValue(2)
    results.calls_needed.setValue(1)
    if not closes_at_once:
        assert season.settle().store.settings["calls_for_day"] == "1"
    season.window.close()
    results = launch(season.store.path).results()
    assert (results.calls_needed.value(), categories(results)[0][2]) == (1, "DETECTED")


def test_the_audit_shows_only_its_own_verdicts_as_done_and_says_why_it_waits(season):
    app = season.press("Ctrl+A", "Y")
    assert not app.workspace.queue_bar.audit_note.isVisible()
    app.push(app.results(), "Audit")
    assert app.workspace.queue_bar.audit_note.isVisible()
    app.press("Y", "Down", "Y")
    assert app.listed("label", 4) == ["✓ yes", "yes", "✓ yes", "yes"]
    assert app.window.status.reviewed_text.text() == "2 of 11 reviewed"
    results = app.results()
    assert "will count once" in results.page.precision.text()
    app.push(results, "Audit")
    assert app.workspace.docks.docks["audit"].widget().is_on_screen
    assert app.clip.row == app.rows[1]


def test_with_one_site_the_exports_say_which_sites_they_have(season):
    season.session.sites.choose("B")
    assert shown_buttons(season.results())[-3:] == [
        "Daily table for this site…",
        "NOAA's files for all sites…",
        "Report for all sites…",
    ]


def test_no_key_changes_a_clip_from_results(season):
    app = season.press("F4").settle().press("Y", "N", "U", "1", "K", "]", "Down", "End")
    app.do("add_call").do("yes")
    assert (len(app.store.events), app.session.queue.row) == (0, 0)
    assert len(app.press("F2", "Y").store.events) == 1


def test_a_day_is_explained_and_opened_by_pointer_and_by_key(season):
    app = season
    page = app.results().page
    viewport = page.calendar.viewport()
    QTest.mouseMove(viewport, page.calendar.area_of("B", date(2020, 3, 1)).center())
    assert page.day_title.text().startswith("B, Sun 1 Mar") and "4 waiting" in page.day_facts.text()
    assert "at B" in page.hourly.charts[0].title

    app.press("Right", "Right", "Return")
    assert "no recording of this day" in page.why.text()
    assert "no clips to review" in app.notices and page.isVisible()
    app.press("Left", "Return")
    assert app.workspace.isVisible()
    assert [place_of(app, row) for row in app.rows] == [("A", 1)] * 2

    app.press("N").results()
    point = page.calendar.area_of("A", date(2020, 3, 2)).center()
    QTest.mouseClick(viewport, Qt.MouseButton.LeftButton, pos=point)
    assert app.workspace.isVisible() and app.store.reviewed[app.rows].tolist() == [False, True]


def test_the_site_limits_every_queue_the_audit_and_the_results(season):
    app = season.press("Y")
    chooser = app.toolbar.site
    assert [chooser.itemText(index) for index in range(chooser.count())] == ["All sites", "A", "B"]
    chooser.activated.emit(2)
    for queue in ("all", "days", "unreviewed", "audit"):
        assert [place_of(app, row) for row in app.choose(queue).rows] == [("B", 0)] * 4
    assert app.settle().workspace.queue_bar.queue.itemText(0) == "All clips (4)"
    results = app.press("Y", "N").results()
    assert [day[0] for day in categories(results)] == ["B"]
    assert "50.0%" in results.page.precision.text() and "2 of 4" in results.page.precision.text()
    # The last of these goes to a clip at the other site.
    app.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert (app.clip.row, chooser.currentText()) == (0, "All sites")


def test_the_toolbar_fits_and_has_sites_only_if_the_store_has(season, clips, tmp_path):
    toolbar = season.toolbar
    overflow = toolbar.findChild(QToolButton, "qt_toolbar_ext_button")
    season.results()
    assert toolbar.site.isVisible() and not overflow.isVisible()
    assert (season.window.width(), season.window.height()) == (1366, 728)
    assert not season.do("open_folder", clips).toolbar.site.isVisible()


def test_hidden_results_compute_nothing_and_shown_ones_have_one_job(season, monkeypatch):
    app = season
    results = app.results()
    threads = []
    may_go_on = threading.Event()
    real = season_results.daily_presence

    def held(*arguments):
        threads.append(threading.current_thread())
        assert may_go_on.wait(60)
        return real(*arguments)

    monkeypatch.setattr(season_results, "daily_presence", held)
    app.press("F2", "Y", "Y").settle()
    assert not threads and results.result is None
    app.press("F4")
    for _ in range(5):
        app.session.editor.judge(1)
        QTest.qWait(10)
    assert sum(thread.name == "ResultsWorkspace" for thread in threading.enumerate()) == 1
    may_go_on.set()
    assert app.settle() and sum(day.calls for day in results.result.days) == 7


def test_blind_mode_hides_the_results(season, tmp_path):
    results = season.results()
    season.press("Ctrl+B")
    assert not results.page.isVisible()
    assert season.settle() and "blind mode" in results.message.text()
    season.do("save_figure", tmp_path / "days.png")
    assert not (tmp_path / "days.png").exists()


def test_each_empty_state_has_the_button_that_mends_it(launch, tmp_path):
    app = launch()
    assert shown_buttons(app.results()) == ["Open folder…"]
    write(tmp_path / "a" / "x_20110505_000000.wav", with_calls([20], 130))
    assert shown_buttons(app.do("open_folder", tmp_path / "a").results()) == ["Deployments…"]
    write_recording(tmp_path / "b")
    results = app.do("open_folder", tmp_path / "b").results()
    assert shown_buttons(results) == [app.actions["scan"].text()]


@pytest.mark.parametrize(("site_count", "day_count"), [(1, 2), (3, 366), (3, 1100), (8, 40)])
def test_every_day_has_a_legible_cell_of_its_own(site_count, day_count):
    dates_of = {
        str(site): [date(2019, 12, 31) + timedelta(9 * site + day) for day in range(day_count)]
        for site in range(site_count)
    }
    layout = lay_out_calendar(dates_of, QRect(0, 0, 1320, 280), 62, 14)
    cells = layout.cells
    assert len(layout.dividers) == sum(area.left() > 62 for area, _ in layout.site_labels)
    for line in layout.dividers:
        assert not any(QRect(line.p1(), line.p2()).intersects(cell) for cell in cells.values())
    assert len(cells) == site_count * day_count
    assert len({(cell.x(), cell.y()) for cell in cells.values()}) == len(cells)
    assert all(min(cell.width(), cell.height()) >= 11 for cell in cells.values())
    assert max(cell.right() for cell in cells.values()) < 1320
    assert not any(a.intersects(b) for a, b in combinations(list(cells.values())[::7], 2))
