import numpy as np
import pytest
from PySide6.QtWidgets import QLabel

from whaleview import Store
from whaleview.gui.docks.area import PANELS
from whaleview.gui.views.clip_columns import ListColumn
from whaleview.reporting.exports import EXPORTS
from whaleview.review.clip_queue import SortKey


def test_a_clip_is_hidden_until_its_verdict(app):
    def visible():
        words = " ".join(label.text() for label in app.workspace.details.findChildren(QLabel))
        view = app.workspace.clip_view
        return [
            bool(app.listed("label", 1)[0]),
            "%" in words,
            bool(view.overlay.layers.frames),
            bool(view.overlay.layers.pitch),
            bool(view.lanes.strips),
            view.bounds.lines[0].isVisible(),
        ]

    app.press("Ctrl+B")
    assert not any(visible())
    assert "(" not in app.workspace.queue_bar.queue.itemText(2)
    app.press("Y", "Up")
    assert all(visible())
    assert np.isnan(Store.open(app.store.path, read_only=True).events.score[0])


def test_a_saved_figure_has_no_path(app, tmp_path):
    app.do("save_figure", tmp_path / "open.svg")
    assert "positive state" in (tmp_path / "open.svg").read_text()
    app.press("Ctrl+B").do("save_figure", tmp_path / "blind.svg")
    figure = (tmp_path / "blind.svg").read_text()
    assert "synthetic001" in figure and "positive state" not in figure


def test_the_grid_has_no_paths(app):
    app.press("G").settle()
    assert app.session.visible.tile(1).path is not None
    app.press("Ctrl+B")
    assert app.session.visible.tile(1).path is None


@pytest.mark.parametrize("is_open_first", [False, True])
def test_no_panel_shows_or_saves_a_result(app, tmp_path, is_open_first):
    names = list(PANELS)
    if is_open_first:
        assert all(app.panel(name).result is not None for name in names)
    app.press("Ctrl+B")
    for name in names:
        panel = app.panel(name)
        assert panel.result is None and not panel.body.isVisible(), name
        assert "blind mode" in panel.message.text()
    app.answers.append(tmp_path / "paths.png")
    app.push(app.panel("all_paths"), "Save figure…")
    assert not (tmp_path / "paths.png").exists()
    app.press("Ctrl+B")
    assert app.panel("all_paths").body.isVisible()


def test_nothing_can_be_exported(app, tmp_path):
    app.press("Ctrl+B").answers += [tmp_path / "leak"] * 20
    for action in app.actions.submenu("export").actions()[: len(EXPORTS)]:
        action.trigger()
    app.do("frames")
    assert len(app.answers) == 20
    assert "Blind mode" in app.notices


def test_the_order_of_the_list_gives_nothing_away(app):
    app.session.queue.sort_by(SortKey.PROBABILITY)
    assert app.rows != sorted(app.rows)
    app.press("Ctrl+B").workspace.clip_list.horizontalHeader().sectionClicked.emit(ListColumn.LABEL)
    assert app.rows == sorted(app.rows)


def test_undoing_a_verdict_hides_its_clip_again(app):
    app.press("Ctrl+B", "U", "Ctrl+Z")
    assert app.clip.row == 0 and app.clip.explanation is None
    assert app.press("Ctrl+Shift+Z").clip.explanation is not None


def test_a_store_that_was_left_in_blind_mode_opens_in_it(app, launch):
    app.press("Ctrl+B", "U").window.close()
    again = launch(app.store.path)
    assert again.clip.explanation is None
    assert again.press("Ctrl+B").clip.explanation is not None


def test_bounds_that_are_hidden_cannot_be_kept(app):
    app.press("Ctrl+B", "K")
    assert not len(app.store.events) and "Drag a box" in app.notices
