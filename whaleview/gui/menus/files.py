"""The File menu: opening, adding to, merging and exporting stores."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from whaleview.audio.reading import MissingAudio, Unreadable
from whaleview.base.errors import require
from whaleview.base.report import counted
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.files import (
    AUDIO_FILTER,
    STORE_FILTER,
    TABLE_FILTER,
    TABLE_SUFFIXES,
    FileDialogs,
)
from whaleview.gui.dialogs.scan import ask_to_scan
from whaleview.gui.dialogs.table_preview.dialog import TablePreviewDialog
from whaleview.gui.settings import Settings
from whaleview.gui.widgets.controls import menu_text
from whaleview.reporting.exports import EXPORTS
from whaleview.review.manager import SessionManager
from whaleview.review.messages import Message, Remedy, Topic
from whaleview.review.opening import OpenRequest
from whaleview.review.recent_work import place_text, store_titles
from whaleview.review.table_intake import TableIntake


class FileMenu:
    def __init__(
        self,
        window: QWidget,
        manager: SessionManager,
        actions: Actions,
        dialogs: FileDialogs,
        settings: Settings,
    ) -> None:
        self._window = window
        self._manager = manager
        self._messages = manager.messages
        self._dialogs = dialogs
        self._settings = settings
        actions.always_on("open_folder", self._open_folder)
        actions.always_on("open_files", self._open_files)
        actions.always_on("demo", lambda: manager.open(OpenRequest.demo()))
        actions.always_on("add_table", self._add_tables)
        actions.always_on("preview_table", partial(self._add_tables, wants_preview=True))
        actions.always_on("add_folder", self._add_folder)
        actions.always_on("merge", self._merge)
        actions.always_on("relocate", self._relocate)
        actions.always_on("save_elsewhere", self._save_elsewhere)
        export_menu = actions.submenu("export")
        for kind, export_format in EXPORTS.items():
            start_export = partial(self._messages.attempt, self.export, kind)
            export_menu.addAction(f"{export_format.title}…", start_export)
        export_menu.addSeparator()
        self._only_queue = QAction("Only the selection, or else the queue", export_menu)
        self._only_queue.setCheckable(True)
        export_menu.addAction(self._only_queue)
        self._recent_menu = actions.submenu("recent")
        self._recent_menu.aboutToShow.connect(self._list_recent)
        manager.recent_changed.connect(self._save_recent)
        manager.session_changed.connect(self._follow_session)
        manager.tables.intake_started.connect(self._prepare_preview)
        self._messages.save_failed.connect(self._warn_not_saved)
        self._messages.explain(MissingAudio, self._offer_to_find)

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Open what was dropped on the window. Tables on their own are added to the open store."""
        tables = [path for path in paths if path.suffix.lower() in TABLE_SUFFIXES]
        others = [path for path in paths if path not in tables]
        if others:
            self._manager.open(OpenRequest(others, tables))
        else:
            self._manager.add(OpenRequest(tables=tables))

    def open_recent(self, path: Path) -> None:
        def open_store() -> None:
            require(path.is_file(), f"There is no store at {path}. Is its drive connected?")
            self._manager.open(OpenRequest([path]))

        self._messages.attempt(open_store)

    def export(self, kind: str) -> None:
        session = self._manager.session
        cursor = session.queue.cursor
        rows = None
        # Every clip as WAV would only copy the archive, so that export is always of chosen clips.
        if self._only_queue.isChecked() or kind == "wav":
            rows = np.unique(cursor.selected_rows if len(cursor.selected) > 1 else cursor.rows)
        self._dialogs.export(kind, rows)

    def _open_folder(self) -> None:
        if folder := self._dialogs.ask_folder("Open a folder of audio"):
            self._manager.open(OpenRequest([folder]))

    def _open_files(self) -> None:
        self.open_paths(self._dialogs.ask_files("Open", AUDIO_FILTER))

    def _add_tables(self, wants_preview: bool = False) -> None:
        tables = self._dialogs.ask_files("Add tables", TABLE_FILTER)
        self._manager.add(OpenRequest(tables=tables, wants_preview=wants_preview))

    def _add_folder(self) -> None:
        if folder := self._dialogs.ask_folder("Add a folder of audio"):
            self._manager.add(OpenRequest([folder]))

    def _merge(self) -> None:
        self._manager.add(OpenRequest(self._dialogs.ask_files("Merge stores", STORE_FILTER)))

    def _relocate(self) -> None:
        if folder := self._dialogs.ask_folder("Where is the audio now?"):
            self._manager.relocate(folder)

    def _save_elsewhere(self) -> None:
        self._manager.session.writer.require_open()
        if path := self._dialogs.ask_new_file("Continue in a new store", "review.h5"):
            self._manager.session.writer.save_as(path)
            self._messages.withdraw(Topic.CANNOT_SAVE)

    def _follow_session(self) -> None:
        session = self._manager.session
        session.audio_problems_found.connect(self._report_audio_problems)
        # With no clips, the page in their place makes this offer.
        if session.store.clip_count and session.store.has_only_unscanned_recordings:
            text = f"This store has {counted(session.store.recording_count, 'recording')} to scan."
            scan = Remedy("Scan…", partial(ask_to_scan, self._window, session))
            self._messages.post(Message(text, remedy=scan, topic=Topic.SCAN_OFFER))
        if session.store.read_only_because:
            self._offer_another_place(
                f"Read-only. Verdicts cannot be saved to {session.store.path}, because"
                f" {session.store.read_only_because}."
            )

    def _warn_not_saved(self, cause: str) -> None:
        advice = "Your last change was NOT saved. Choose another place, then make it again."
        self._offer_another_place(f"{advice}\n{cause}")

    def _offer_another_place(self, text: str) -> None:
        remedy = Remedy("Save somewhere else…", self._save_elsewhere)
        self._messages.post(Message(text, is_error=True, remedy=remedy, topic=Topic.CANNOT_SAVE))

    def _offer_to_find(self, error: MissingAudio) -> Message:
        remedy = Remedy("Find the audio…", self._relocate)
        return Message(str(error), remedy=remedy, topic=Topic.MISSING_FILE)

    def _report_audio_problems(self, errors: Sequence[Unreadable]) -> None:
        heading = f"The audio of {counted(len(errors), 'clip')} cannot be read."
        remedy = None
        if any(isinstance(error, MissingAudio) for error in errors):
            remedy = Remedy("Find the audio…", self._relocate)
        text = "\n".join([heading, *map(str, errors)])
        self._messages.post(Message(text, remedy=remedy, topic=Topic.UNREADABLE_AUDIO))

    def _prepare_preview(self, intake: TableIntake) -> None:
        TablePreviewDialog(self._window, intake)

    def _save_recent(self) -> None:
        self._settings.set("recent", [str(path) for path in self._manager.recent])

    def _list_recent(self) -> None:
        self._recent_menu.clear()
        paths = self._manager.recent
        for path, title in zip(paths, store_titles(paths), strict=True):
            text = menu_text(f"{title}  –  {place_text(path.parent)}")
            self._recent_menu.addAction(text, partial(self.open_recent, path))
        if self._recent_menu.isEmpty():
            self._recent_menu.addAction("Nothing yet").setEnabled(False)
