"""Opening, adding to, merging, mending and exporting stores."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtGui import QAction

from whaleview.base.errors import require
from whaleview.base.hdf5 import Damaged
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted
from whaleview.gui.desk import Desk, Notice
from whaleview.gui.dialogs import file_pickers
from whaleview.gui.dialogs.label_map import LabelMap
from whaleview.gui.widgets.controls import menu_text
from whaleview.importing.relocating import relocate
from whaleview.reporting.exports import EXPORTS, export
from whaleview.review.opening import OpenRequest, add_request, open_request, other_stores
from whaleview.review.session import Session
from whaleview.store.disk import SaveFailed
from whaleview.store.store import Store, restore

RECENT = 10
ELSEWHERE = "Save somewhere else…"


class Files:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        desk.on(
            "open_folder",
            lambda: self.open_paths(file_pickers.ask_folder(desk, "Open a folder of audio")),
        )
        desk.on(
            "open_files",
            lambda: self.open_paths(file_pickers.ask_files(desk, "Open", file_pickers.AUDIO)),
        )
        desk.on("demo", lambda: self.open(OpenRequest.demo()))
        desk.on(
            "add_table",
            lambda: self.add(
                OpenRequest(tables=file_pickers.ask_files(desk, "Add labels", file_pickers.TABLES))
            ),
        )
        desk.on(
            "add_folder",
            lambda: self.add(OpenRequest(file_pickers.ask_folder(desk, "Add a folder of audio"))),
        )
        desk.on(
            "merge",
            lambda: self.add(
                OpenRequest(file_pickers.ask_files(desk, "Merge stores", file_pickers.STORES))
            ),
        )
        desk.on("relocate", self._relocate)
        desk.on("save_elsewhere", self._save_elsewhere)
        desk.save_failed.connect(self._warn)
        menu = desk.menus["export"]
        self.only_queue = QAction("Only the selection, or else the queue", menu, checkable=True)
        for kind, one in EXPORTS.items():
            menu.addAction(f"{one.title}…", partial(desk.attempt, self._export, kind))
        menu.addSeparator()
        menu.addAction(self.only_queue)
        desk.menus["recent"].aboutToShow.connect(self._list_recent)

    def open_paths(self, paths: Sequence[Path]) -> None:
        """As dropped on the window. Tables on their own are added to what is open."""
        tables = [path for path in paths if path.suffix.lower() in file_pickers.TABLE_SUFFIXES]
        others = [path for path in paths if path not in tables]
        (self.open if others else self.add)(OpenRequest(others, tables))

    def open(self, request: OpenRequest) -> None:
        if (
            request.store_path().resolve() == self._desk.session.store.path
            and not self._desk.session.store.read_only_because
        ):
            self.add(request)
        else:
            self._desk.run("opening", partial(self._load, request), partial(self._opened, request))

    def open_now(self, request: OpenRequest) -> None:
        """At the start, so that the keys work as soon as the window shows."""
        self._desk.attempt(lambda: self._opened(request, self._load(request, lambda *_: None)))

    def add(self, request: OpenRequest) -> None:
        if request.paths or request.tables:
            self.extend(lambda store, progress: add_request(store, request, progress), request)

    def extend(
        self, work: Callable[[Store, Progress], Report], request: OpenRequest | None = None
    ) -> None:
        """Run a job that adds to the open store."""
        desk, store = self._desk, self._desk.session.store
        require(store.path, "Open a folder of audio first.")
        require(
            not desk.tasks.is_running("extending"),
            "Wait for the running job to finish, or cancel it.",
        )
        store.require_writable()

        def done(report: Report) -> None:
            desk.session.rebuild()
            desk.opened.emit()
            desk.queue_changed.emit()
            desk.reshow()
            self._report(report, request)

        desk.run("extending", partial(work, store), done)

    def close(self) -> str:
        """Returns what went wrong, if the HDF5 file could not be brought up to date."""
        self._desk.leaving.emit()
        self._desk.tasks.stop_all()
        try:
            self._desk.session.store.close()
        except SaveFailed as error:
            return str(error)
        return ""

    @staticmethod
    def _load(request: OpenRequest, progress: Progress) -> tuple[Store, Report] | Damaged:
        try:
            return open_request(request, progress)
        except Damaged as error:
            return error

    def _opened(self, request: OpenRequest, result: tuple[Store, Report] | Damaged) -> None:
        desk, old = self._desk, self._desk.session
        if isinstance(result, Damaged):
            desk.noticed.emit(
                Notice(
                    str(result), True, "Restore the last good copy", partial(self._restore, request)
                )
            )
            return
        store, report = result
        problem = self.close()
        desk.begin(
            Session(store, [score_table.model for score_table in old.score_tables], old.reviewer)
        )
        self._remember(store)
        self._report(replace(report, notes=[*report.notes, *filter(None, [problem])]), request)
        if store.read_only_because:
            text = f"Verdicts cannot be saved to {store.path}, because {store.read_only_because}."
            desk.noticed.emit(Notice(f"Read-only. {text}", True, ELSEWHERE, self._save_elsewhere))
        recent = self._recent()
        desk.run("others", lambda _: other_stores(store, recent), self._offer, quiet=True)

    def _offer(self, found: list[tuple[Path, int]]) -> None:
        for path, count in found:
            text = (
                f"{path} has earlier work on {count:,} of these clips, which is not in this store."
            )
            self._desk.noticed.emit(
                Notice(text, False, "Bring it in", partial(self.add, OpenRequest([path])))
            )

    def _report(self, report: Report, request: OpenRequest | None) -> None:
        self._desk.tell(report)
        if report.unknown_labels and request:
            unknown = report.unknown_labels
            text = (
                f"whaleview does not know what {counted(len(unknown), 'label')} in the table mean,"
                f" such as '{next(iter(unknown))}'."
            )

            def ask() -> None:
                LabelMap(
                    self._desk,
                    unknown,
                    lambda told: self.add(replace(request, mapping={**request.mapping, **told})),
                ).show()

            self._desk.noticed.emit(Notice(text, False, "Say what they mean…", ask))

    def _restore(self, request: OpenRequest) -> None:
        kept = restore(request.store_path())
        self.open_now(request)
        self._desk.tell(f"Restored. The damaged file is kept as {kept}.")

    def _relocate(self) -> None:
        def work(folder: Path, store: Store, progress: Progress) -> Report:
            report = Report()
            report.notes.append(
                f"Found {counted(relocate(store, folder, report, progress), 'file')}."
            )
            return report

        for folder in file_pickers.ask_folder(self._desk, "Where is the audio now?"):
            self.extend(partial(work, folder))

    def _warn(self, text: str) -> None:
        advice = "Your last change was NOT saved. Choose another place, then make it again."
        self._desk.noticed.emit(Notice(f"{advice}\n{text}", True, ELSEWHERE, self._save_elsewhere))

    def _save_elsewhere(self) -> None:
        desk, store = self._desk, self._desk.session.store
        require(store.path, "Open a folder of audio first.")
        for path in file_pickers.ask_new_file(desk, "Continue in a new store", "review.h5"):
            desk.tasks.stop_all()
            store.save_as(path)
            self._remember(store)
            desk.opened.emit()
            desk.withdrawn.emit(ELSEWHERE)

    def _export(self, kind: str) -> None:
        desk, session, one = self._desk, self._desk.session, EXPORTS[kind]
        require(len(session.store), "There are no clips to export.")
        cursor, rows = session.cursor, None
        # Every clip as WAV would only copy the archive, so that export is always of chosen clips.
        if self.only_queue.isChecked() or kind == "wav":
            rows = np.unique(
                cursor.rows[cursor.selected] if len(cursor.selected) > 1 else cursor.rows
            )
        asked = (
            file_pickers.ask_new_file(desk, one.title, kind + one.suffix)
            if one.suffix
            else file_pickers.ask_folder(desk, one.title)
        )
        desk.write(asked, lambda out, progress: export(session.store, kind, out, rows, progress))

    def _recent(self) -> list[Path]:
        return [Path(name) for name in self._desk.recall("recent", [])]

    def _remember(self, store: Store) -> None:
        paths = dict.fromkeys([store.path, *self._recent()])
        self._desk.settings.setValue("recent", [str(path) for path in paths][:RECENT])

    def _list_recent(self) -> None:
        menu = self._desk.menus["recent"]
        menu.clear()
        for path in filter(Path.exists, self._recent()):
            menu.addAction(
                menu_text(str(path)), partial(self._desk.attempt, self.open, OpenRequest([path]))
            )
        if menu.isEmpty():
            menu.addAction("Nothing yet").setEnabled(False)
