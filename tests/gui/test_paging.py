"""Paging as effort and the random pages, by the window's own keys."""

import numpy as np
import pytest

from tests.support import noise, write
from whaleview.review.box_place import BoxPlace


@pytest.fixture
def patient(monkeypatch):
    """Every page has been on screen for long enough."""
    monkeypatch.setattr("whaleview.review.page_rules.MIN_SHOWN_S", 0)


def bar_of(app):
    return app.window.workspaces.recordings.paging_bar


def words(app):
    return f"{bar_of(app).title.text()}: {bar_of(app).text.accessibleName()}"


def turn(app, count=1):
    for _ in range(count):
        app.settle().press("PgDown")
    return app.settle()


def test_paging_through_a_day_makes_it_an_absence(launch, tmp_path, patient):
    app = launch(write(tmp_path / "sea" / "A_20200301T000000Z.wav", noise(130)).parent).settle()
    assert not bar_of(app).isVisible()
    turn(app.do("record_paging"), 5)
    assert "2.2 min of 2.2 min paged through" in words(app)
    assert app.results().page.day_title.text().endswith("Not detected.")
    app.do("recordings").push(bar_of(app), "Take back")
    assert app.results().page.day_title.text().endswith("Not available.")
    app.do("recordings").push(bar_of(app), "Stop")
    assert not bar_of(app).isVisible() and not app.actions.is_checked("record_paging")


def test_a_held_key_records_nothing(season, monkeypatch):
    monkeypatch.setattr("whaleview.review.page_rules.MIN_SHOWN_S", 1000)
    turn(season.do("record_paging"), 2)
    assert "did not count: it was on screen for under" in words(season)
    assert not len(season.store.pages)


def test_a_selection_with_no_verdict_holds_the_page(season, patient):
    browser = season.do("record_paging").session.browser
    browser.show(0, 30)
    browser.select(BoxPlace(0, 3, 4, 80, 200))
    assert "selection is not saved" in words(turn(season)) and browser.start_s == 0
    assert turn(season.press("Esc")).session.browser.start_s == 28


@pytest.mark.parametrize("row_s", [30, 2])
def test_digital_silence_is_not_effort_at_any_zoom(launch, tmp_path, patient, row_s):
    samples = np.append(np.zeros(120000), noise(70))
    app = launch(write(tmp_path / "sea" / "A_20200301T000000Z.wav", samples).parent).settle()
    browser = app.do("record_paging").session.browser
    browser.change_settings(frame_s=0.02)
    browser.show(10, row_s)
    assert "digitally silent" in words(turn(app)) and not len(app.store.pages)


def test_random_pages_hide_the_detector_and_give_its_recall(season, patient):
    session = season.session
    season.push(season.results(), "Random pages")
    assert season.window.workspaces.recordings.isVisible() and "Random page 1:" in words(season)
    while session.paging.recall.page_number:
        page = session.paging.recall.page_place()
        assert session.browser.start_s <= page.start_s < page.end_s < session.browser.end_s
        assert not len(session.boxes.between(page.start_s + 2, page.end_s - 2))
        if session.browser.timeline.place(page.start_s)[1] == 0:
            session.browser.select(BoxPlace(0, page.start_s + 10, page.start_s + 11, 80, 200))
            season.press("Y")
        number = session.paging.recall.page_number
        assert (
            turn(season.do("review").do("recordings")).session.paging.recall.page_number != number
        )
    assert "has 3 of 4 calls on all 12 pages" in words(season)
    assert "has 3 of 4 calls" in season.results().page.recall.text()
    assert "Recall" not in words(season.do("recordings").do("blind"))
