"""Asking the user for files and folders."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from whaleview.audio.finding import SUFFIXES
from whaleview.base.arrays import Ints
from whaleview.base.errors import require
from whaleview.base.files import unused_path
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.charts.chart import Chart
from whaleview.charts.figures import save_charts
from whaleview.reporting.exports import EXPORTS, export
from whaleview.review.manager import SessionManager

SEASON_EXPORTS = ("pars", "html")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".log", ".xlsx", ".xls", ".sqlite3", ".sqlite", ".db")
STORE_FILTER = "Stores (*.h5 *.hdf5)"
MODEL_FILTER = "Models (*.h5)"
AUDIO_FILTER = f"Audio and stores ({' '.join(f'*{suffix}' for suffix in SUFFIXES)} *.h5 *.hdf5)"
TABLE_FILTER = f"Tables ({' '.join(f'*{suffix}' for suffix in TABLE_SUFFIXES)})"


class FileDialogs:
    """Each dialog starts in the open store's folder, and gives nothing if the user cancels."""

    def __init__(self, window: QWidget, manager: SessionManager) -> None:
        self._window = window
        self._manager = manager

    def ask_folder(self, title: str) -> Path | None:
        name = QFileDialog.getExistingDirectory(self._window, title, str(self._folder()))
        return Path(name) if name else None

    def ask_files(self, title: str, name_filter: str) -> list[Path]:
        filters = f"{name_filter};;All files (*)"
        names, _ = QFileDialog.getOpenFileNames(self._window, title, str(self._folder()), filters)
        return [Path(name) for name in names]

    def ask_file(self, title: str, name_filter: str) -> Path | None:
        filters = f"{name_filter};;All files (*)"
        name, _ = QFileDialog.getOpenFileName(self._window, title, str(self._folder()), filters)
        return Path(name) if name else None

    def ask_new_file(self, title: str, suggestion: str, *other_suffixes: str) -> Path | None:
        suffixes = [Path(suggestion).suffix, *other_suffixes]
        suffix_of = {f"{suffix[1:].upper()} (*{suffix})": suffix for suffix in suffixes}
        name, chosen_filter = QFileDialog.getSaveFileName(
            self._window, title, str(self._folder() / suggestion), ";;".join(suffix_of)
        )
        if not name:
            return None
        if Path(name).suffix:
            return Path(name)
        # The dialog did not ask about replacing the name with its suffix, so that is never done.
        return unused_path(Path(name + suffix_of.get(chosen_filter, suffixes[0])))

    def save(
        self,
        title: str,
        suggestion: str,
        write: Callable[[Path, Progress], object],
        *other_suffixes: str,
    ) -> None:
        """Ask for a new file's name, and write it in the background."""
        out = self.ask_new_file(title, suggestion, *other_suffixes)
        if out:
            self._manager.write_file(out, write)

    def save_figure(self, name: str, charts: Sequence[Chart], columns: int = 0) -> None:
        require(charts, "There is nothing to save yet.")

        def write(out: Path, _: Progress) -> None:
            save_charts(charts, out, columns)

        self.save("Save the figure", f"{name}.png", write, ".svg", ".pdf")

    def export(self, kind: str, rows: Ints | None = None) -> None:
        """Ask where to export these clips, or all, and write them in the background."""
        session = self._manager.session
        export_format = EXPORTS[kind]
        # A season in which nothing was detected still has results to report.
        has_results = kind in SEASON_EXPORTS and session.store.recording_count
        require(session.store.clip_count or has_results, "There are no clips to export.")
        store = session.visible.snapshot().store
        needed = session.calls_for_day.count

        def write(out: Path, progress: Progress) -> Report:
            return export(store, kind, out, rows, progress, needed=needed, for_excel=True)

        if export_format.suffix:
            stem = "clips" if kind == "csv" else kind
            self.save(export_format.title, stem + export_format.suffix, write)
        elif folder := self.ask_folder(export_format.title):
            self._manager.write_file(folder, write)

    def _folder(self) -> Path:
        return self._manager.session.store.folder
