"""A review goes on after a restart as it was left."""

import os
import shutil

import pytest

import whaleview
from whaleview import Store
from whaleview.base.files import cache_folder, data_folder
from whaleview.base.progress import silent
from whaleview.review.clip_queue import SortKey
from whaleview.review.recent_work import look_at_stores
from whaleview.review.store_model import save_beside_store
from whaleview.store.schema import EventKind


def state(app):
    session = app.settle().session
    return {
        "queue": app.workspace.queue_bar.queue.currentData(),
        "search": app.workspace.queue_bar.search.text(),
        "site": app.toolbar.site.currentData(),
        "rows": app.rows,
        "row": session.queue.row,
        "progress": app.window.status.reviewed_text.text(),
    }


def restarted(app, launch, **options):
    app.window.close()
    return launch(app.store.path, **options).settle()


@pytest.mark.parametrize("queue", ["unreviewed", "false positives", "suspects", "audit", "like"])
def test_progress_is_the_same_after_a_restart(app, launch, queue):
    app.session.models.set_threshold(0.001)
    (app.do("similar") if queue == "like" else app.choose(queue)).settle()
    # One verdict is ahead of the clip on which the reviewer stops.
    before = state(app.press("End").settle().press("U", "Home").settle().press("Y"))
    assert not before["progress"].startswith("0 of")
    shutil.rmtree(cache_folder("scores"))  # so that scores arrive afterwards
    again = restarted(app, launch)
    assert state(again) == before
    assert state(restarted(again, launch)) == before


def test_the_search_and_the_order_stay_until_the_queue_is_refreshed(app, launch):
    app.choose("unreviewed").session.queue.search("synthetic01")
    app.session.queue.sort_by(SortKey.PROBABILITY)
    before = state(app.press("Home").settle().press("N").settle().press("N"))
    again = restarted(app, launch)
    assert state(again) == before and before["progress"] == "2 of 10 reviewed"
    assert state(again.do("refresh"))["progress"] == "0 of 8 reviewed"


def test_day_by_day_keeps_its_site_and_its_count(season, launch):
    season.pick(season.toolbar.site, "A").choose("days")
    for _ in range(4):
        season.settle().press("Y")
    before = state(season)
    assert before["progress"].startswith("4 of 5")
    for path in season.store.folder.glob("*.wav"):
        os.utime(path)  # so that the check at the start has something to save
    assert state(restarted(season, launch)) == before


def test_new_clips_come_at_the_end(app, launch, demo):
    rows = app.choose("unreviewed").settle().press("Y").rows
    app.window.close()
    with Store.open(app.store.path) as store:
        whaleview.import_files(store, demo[0] / "synthetic100.wav")
    assert launch(app.store.path).settle().rows == [*rows, 40]


def test_a_crash_before_the_autosave_keeps_the_list(app, launch, tmp_path):
    before = state(app.choose("unreviewed").settle().press("Y").settle().press("Y"))
    places = shutil.copytree(data_folder() / "places", tmp_path / "places")
    app.window.close()
    shutil.copytree(places, data_folder() / "places", dirs_exist_ok=True)
    assert state(launch(app.store.path))["progress"] == before["progress"] == "2 of 40 reviewed"


def test_a_list_by_scores_is_kept_only_for_its_own_model(app, launch):
    other = whaleview.load_model("thesis-hmm")
    app.session.store_model.adopt(other, save_beside_store(other, app.store.folder))
    app.session.models.set_threshold(0.001)
    before = state(app.settle().choose("false positives").settle().press("Y", "Down"))
    again = restarted(app, launch)
    assert state(again) == before
    again.session.models.unload_active()
    assert before["rows"][0] not in restarted(again.settle(), launch).rows


def test_a_damaged_list_is_computed_anew(app, launch):
    app.choose("unreviewed").settle().press("Y").window.close()
    (path,) = (data_folder() / "places").glob("*.list.*")
    path.write_bytes(path.read_bytes()[:-7])
    assert launch(app.store.path).settle().rows == list(range(1, 40))


def test_a_copy_has_its_own_place_and_a_moved_store_keeps_its(season, launch, tmp_path):
    original = season.store.path
    before = state(season.choose("unreviewed").do("blind").settle().press("Y"))
    season.window.close()
    copy = shutil.copytree(original.parent, tmp_path / "copy") / original.name
    other = launch(copy).settle()
    assert not other.session.options.values.is_blind
    other.choose("possible").choose("all").press("End").window.close()
    again = launch(original).settle()
    assert again.session.options.values.is_blind and state(again) == before
    again.window.close()
    moved = launch(original.parent.rename(tmp_path / "moved") / original.name).settle()
    assert moved.session.options.values.is_blind and state(moved) == before


def test_a_store_saved_under_another_name_keeps_its_list(app, launch, tmp_path):
    before = state(app.choose("unreviewed").settle().press("Y"))
    app.session.writer.save_as(tmp_path / "other.h5")
    assert state(restarted(app, launch)) == before


def judge_three(app):
    app.choose("unreviewed")
    for _ in range(3):
        app.settle().press("Y")
    return state(app)


def test_searching_and_sorting_keep_the_progress(app, launch):
    before = judge_three(app)
    assert before["progress"] == "3 of 40 reviewed"
    for text in ("zzz", ""):
        app.session.queue.search(text)
    assert state(app) == before
    for _ in range(2):
        app.session.queue.sort_by(SortKey.NAME)
    assert state(app) == before | {"rows": before["rows"][::-1]}
    app.session.queue.search("synthetic03")
    again = restarted(app, launch)
    again.session.queue.search("")
    assert state(again)["progress"] == before["progress"]
    assert state(again.do("refresh"))["progress"] == "0 of 37 reviewed"


def colleagues_verdicts(app, rows, path):
    with Store.copy_of(app.store.snapshot()) as hers:
        hers.save_as(path)
        hers.record(EventKind.VERDICT, rows, label=0)
    return path


def test_bringing_in_work_keeps_the_progress_and_the_place(app, tmp_path):
    before = judge_three(app)
    app.do("merge", colleagues_verdicts(app, [3, 20], tmp_path / "hers.h5"))
    assert state(app) == before | {"progress": "5 of 40 reviewed"}


def test_bringing_in_work_keeps_day_by_days_place_and_its_skipped_clips(season, tmp_path):
    start = state(season.choose("days"))
    for _ in range(4):
        season.settle().press("Y")
    before = state(season)
    season.do("merge", colleagues_verdicts(season, [before["row"]], tmp_path / "hers.h5"))
    assert (season.rows, season.session.queue.row) == (before["rows"], before["row"])
    for _ in range(4):
        season.do("undo")
    assert season.rows == start["rows"]


def test_the_current_row_is_on_screen_in_a_list_that_has_grown(app):
    app.window.resize(1000, 500)
    app.session.queue.search("synthetic040")
    app.settle().session.queue.search("")
    view = app.settle().workspace.clip_list
    assert view.currentIndex().row() == 39
    assert view.viewport().rect().contains(view.visualRect(view.currentIndex()).center())


def test_the_start_screen_counts_the_queue_and_not_a_search_of_it(app):
    app.press("Y").settle().press("N").session.queue.search("synthetic001")
    app.window.close()
    assert look_at_stores([app.store.path], silent)[0].progress == "All clips: 2 of 40 reviewed"
