"""Each class's average spectrogram, with the duplicates and outliers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from whaleview.base.errors import WhaleviewError
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.gui.desk import Desk
from whaleview.gui.dialogs import file_pickers
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import button, row
from whaleview.inspection.survey import Survey, oddities_table, survey
from whaleview.tables.cells import write_cells


class Averages(Panel):
    is_quick = False

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, (desk.opened, desk.models_changed))
        self.found: Survey | None = None
        self.view = ChartView(
            desk, "averages", "The mean of each class in dB, and their difference"
        )
        self._outliers = button(
            "Outliers", "Review the clips that are unlike the rest", self._review
        )
        duplicates = button(
            "Duplicates", "Review the exact duplicates", partial(desk.choose, "duplicates")
        )
        table = button("Save the list…", "Duplicates and outliers, as CSV", self._save)
        again, figure = (
            button("Redraw", "For the labels as they are now", self.refresh),
            button("Save figure…", "PNG, SVG or PDF", self.view.save),
        )
        self.arrange(self.view, row(self._outliers, duplicates, table, None, again, figure))
        desk.arriving.connect(lambda: setattr(self, "found", None))

    def job(self) -> Callable[[Progress], Any]:
        return partial(survey, self.desk.session.store, self.desk.session.model, Report())

    def present(self, result: Survey) -> None:
        self.found = result
        self._outliers.setText(f"Outliers ({len(result.outliers):,})")
        try:
            self.view.draw(result.charts())
        except WhaleviewError as error:
            self.say(str(error))

    def _review(self) -> None:
        if self.found:
            self.desk.choose_rows("Outliers", np.array(sorted(self.found.outliers), int))

    def _save(self) -> None:
        if found := self.found:
            store, asked = (
                self.desk.session.store,
                file_pickers.ask_new_file(self.desk, "Save the list", "oddities.csv"),
            )
            self.desk.write(asked, lambda out, _: write_cells(out, oddities_table(store, found)))
