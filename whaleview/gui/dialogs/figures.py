"""Saving what is on screen as a figure."""

from collections.abc import Callable, Sequence
from functools import partial

from whaleview.base.errors import WhaleviewError
from whaleview.charts.chart import Chart
from whaleview.charts.figures import save_charts
from whaleview.gui.desk import Desk
from whaleview.gui.dialogs import file_pickers
from whaleview.gui.views.grid import SIZES, Grid
from whaleview.inspection.clip_charts import clip_charts, spectrogram_chart


def save_figure(
    desk: Desk, name: str, charts: Callable[[], Sequence[Chart]], columns: int = 0
) -> None:
    asked = file_pickers.ask_new_file(desk, "Save the figure", f"{name}.png", ".svg", ".pdf")
    desk.write(asked, lambda out, _: save_charts(charts(), out, columns))


def save_view(desk: Desk, grid: Grid) -> None:
    session, shown = desk.session, desk.shown
    tiles = [(row, grid.tiles.get(row)) for row in session.cursor.rows[grid.page()].tolist()]
    if charts := [
        spectrogram_chart(session.name(row), tile.picture) for row, tile in tiles if tile
    ]:
        save_figure(desk, "grid", charts.copy, SIZES[grid.page_size])
    elif shown:
        models = [score_table.model for score_table in session.score_tables]
        save_figure(
            desk, "clip", partial(clip_charts, session.name(shown.row), shown.sound, models)
        )
    else:
        raise WhaleviewError("There is no clip on screen.")
