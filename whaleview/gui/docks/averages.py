"""The panel that shows each class's average spectrogram, with the duplicates and outliers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from whaleview.base.errors import WhaleviewError
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.docks.panel import Panel
from whaleview.gui.widgets.chart_view import ChartView
from whaleview.gui.widgets.controls import row
from whaleview.inspection.survey import Survey, oddities_table, survey
from whaleview.review.queues import DUPLICATES
from whaleview.review.session import Session
from whaleview.store.view import StoreView
from whaleview.tables.cells import write_cells


@dataclass(frozen=True, eq=False)
class SurveyedStore:
    store: StoreView
    survey: Survey


class AveragesPanel(Panel[SurveyedStore]):
    job_title = "Averaging the clips"

    def __init__(self, session: Session, _: Actions, dialogs: FileDialogs) -> None:
        super().__init__(session, dialogs)
        self.view = ChartView("averages", "The mean of each class in dB, and their difference")
        self._outliers = self.button(
            "Outliers", "Review the clips that are unlike the rest", self._review_outliers
        )
        duplicates = self.button(
            "Duplicates", "Review the exact duplicates", partial(session.queue.choose, DUPLICATES)
        )
        save_list = self.button(
            "Save the list…", "Duplicates and outliers, as CSV", self._save_list
        )
        redraw = self.button("Redraw", "For the labels as they are now", self.refresh)
        save_figure = self.save_figure_button("averages", lambda: self.view.charts)
        controls = row(self._outliers, duplicates, save_list, None, redraw, save_figure)
        self.arrange(row(self.view), controls)
        session.writer.contents_changed.connect(self.refresh)
        session.models.changed.connect(self.refresh)
        session.classes.changed.connect(self.clear_and_refresh)

    def prepare_job(self) -> Callable[[Progress], SurveyedStore]:
        self._outliers.setText("Outliers")
        snapshot = self.session.visible.snapshot()
        store = snapshot.store
        return lambda progress: SurveyedStore(
            store, survey(store, snapshot.model, Report(), progress)
        )

    def present(self, result: SurveyedStore) -> None:
        self._outliers.setText(f"Outliers ({len(result.survey.outliers):,})")
        try:
            self.view.draw(result.survey.charts())
        except WhaleviewError as error:  # without both classes, there are still outliers to review
            self.view.draw([])
            self.message.setText(str(error))
            self.message.show()

    def _review_outliers(self) -> None:
        rows = np.array(sorted(self.require_result().survey.outliers), int)
        self.session.queue.choose_rows("Outliers", rows)

    def _save_list(self) -> None:
        result = self.require_result()
        self.dialogs.save(
            "Save the list",
            "oddities.csv",
            lambda out, _: write_cells(out, oddities_table(result.store, result.survey)),
        )
