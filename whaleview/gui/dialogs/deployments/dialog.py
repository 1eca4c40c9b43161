"""The deployments dialog: the list of sites, and the pages of the one that is chosen."""

from collections.abc import Callable
from datetime import date
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QDialog,
    QFormLayout,
    QGroupBox,
    QListWidget,
    QMenu,
    QPushButton,
    QTabWidget,
    QWidget,
)

from whaleview.base.errors import WhaleviewError
from whaleview.base.report import Report
from whaleview.gui.dialogs.deployments.details_page import DetailsPage
from whaleview.gui.dialogs.deployments.fields import USUAL_ZONES, DraftField
from whaleview.gui.dialogs.deployments.recordings_page import RecordingsPage
from whaleview.gui.widgets.controls import button, column, label, menu_text, named, row
from whaleview.review.deployment_draft import NO_SITE
from whaleview.review.session import Session
from whaleview.review.site_words import describe_recordings
from whaleview.review.store_writer import StoreChange
from whaleview.store.dating import PATTERN_SETTING, ZONE_SETTING

INTRODUCTION = (
    "A site is one recorder at one place. These were found from the names of the files and their"
    " folders. Check that no two places are pooled, and that no place is listed twice."
)
LIST_PX = 280


class DeploymentsDialog(QDialog):
    """Nothing reaches the store until Save is pressed."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, modal=True)
        self.setWindowTitle("Deployments")
        self._session = session
        self._draft = draft = session.store.deployment_draft()
        self._is_saving = False
        self._has_warned = False
        self._sites: list[str] = []
        self.site_list = named(QListWidget(), "Sites")
        self.site_list.setSpacing(2)
        self.site_list.setAlternatingRowColors(True)
        self.details = DetailsPage(draft, partial(self._attempt, self._share_details))
        self.recordings = RecordingsPage(draft, self._attempt)
        zone_tip = "For names that give no zone, at every site that has none of its own"
        pattern_tip = "The time in the files' names, such as %Y%m%d-%H%M%S"
        self.store_fields = {
            ZONE_SETTING: DraftField(draft, ZONE_SETTING, "Zone of names", zone_tip, USUAL_ZONES),
            PATTERN_SETTING: DraftField(draft, PATTERN_SETTING, "Time pattern", pattern_tip),
        }
        self.store_fields[PATTERN_SETTING].line.setPlaceholderText("recognised")
        self.join_menu = QMenu(self)
        self.status = label(wrap=True)
        self._tabs = QTabWidget()
        self._join = named(QPushButton("Join to"), "Join", "Make this site part of another")
        self._save = button("Save", "Keep these changes", self._start_saving)
        self._lay_out()
        self._show_sites()
        self.site_list.currentRowChanged.connect(self._show_site)
        draft.changed.connect(self._show_sites)
        session.closing.connect(self._discard)
        self.finished.connect(self._end)

    def go_to(self, site: str, day: date | None = None) -> None:
        """Show a site's details or, with a day, its recordings from then on."""
        if site in self._sites:
            self.site_list.setCurrentRow(self._sites.index(site))
            self._tabs.setCurrentWidget(self.recordings if day or not site else self.details)
            if day:
                self.recordings.go_to_day(day)

    def reject(self) -> None:
        """Esc and the title bar's button come here. They discard edits only at the second try."""
        if self._is_saving:
            return
        self._commit_fields()
        if self._draft.has_edits and not self._has_warned:
            self._has_warned = True
            self.status.setText("⚠ Press Save to keep your changes, or Cancel to discard them.")
        else:
            self._discard()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # Enter in a field must only end that field, and press no button.
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    @property
    def _site(self) -> str:
        return self._sites[self.site_list.currentRow()]

    def _lay_out(self) -> None:
        self._tabs.addTab(self.details, "Details")
        self._tabs.addTab(self.recordings, "Recordings")
        self._join.setMenu(self.join_menu)
        form = QFormLayout()
        for field in self.store_fields.values():
            field.add_to(form)
        all_sites = QGroupBox("For all sites")
        all_sites.setLayout(form)
        for part in (self.site_list, all_sites):
            part.setFixedWidth(LIST_PX)
        self.site_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        cancel = button("Cancel", "Change nothing", self._discard)
        middle = row(column(self.site_list, self._join, all_sites), self._tabs)
        bottom = row(self.status, self._save, cancel)
        bottom.setStretch(0, 1)
        self.setLayout(column(label(INTRODUCTION, wrap=True), middle, bottom))
        self.resize(1240, 560)

    def _show_sites(self) -> None:
        """List the sites again, and stay on the same one, even under its new name."""
        draft = self._draft
        sites = _in_place(draft.sites, shown=[site for site in self._sites if site])
        if not sites or len(draft.recording_rows(NO_SITE)):
            sites.append(NO_SITE)
        candidates = [self._site, *sorted(set(sites) - set(self._sites))] if self._sites else []
        current = next((site for site in candidates if site in sites), sites[0])
        self._sites = sites
        with QSignalBlocker(self.site_list):
            self.site_list.clear()
            for site in sites:
                facts = describe_recordings(draft, site)
                self.site_list.addItem("\n".join([site or "No time in the name", *facts]))
            self.site_list.setCurrentRow(sites.index(current))
        for field in self.store_fields.values():
            field.show_site(NO_SITE)
        self._show_site()

    def _show_site(self) -> None:
        site = self._site
        self._tabs.setTabEnabled(0, bool(site))
        fields = list(self.store_fields.values())
        if site:
            self.details.show_site(site)
            fields += self.details.fields.values()
        self.recordings.show_site(site)
        self.join_menu.clear()
        for other in self._draft.sites:
            if site not in (other, NO_SITE):
                join = partial(self._attempt, partial(self._join_to, other))
                self.join_menu.addAction(menu_text(other), join)
        self._join.setEnabled(not self.join_menu.isEmpty())
        self.status.setText(next((f"⚠ {field.problem}" for field in fields if field.problem), ""))

    def _attempt(self, edit: Callable[[], object]) -> None:
        self._commit_fields()
        try:
            edit()
        except WhaleviewError as error:
            self.status.setText(f"⚠ {error}")

    def _commit_fields(self) -> None:
        """Take what is still being typed. On some systems a button does not take the focus."""
        for field in (*self.store_fields.values(), *self.details.fields.values()):
            field.commit()

    def _join_to(self, other: str) -> None:
        self._draft.join(self._site, other)
        self.go_to(other)

    def _share_details(self) -> None:
        self._draft.share_details(self._site)
        self.status.setText("Every site now has these details.")

    def _start_saving(self) -> None:
        self._commit_fields()
        if refused := self._draft.first_refused():
            site, field = refused
            if site:
                self.go_to(site)
            (self.details.fields if site else self.store_fields)[field].line.setFocus()
            self.status.setText(f"⚠ Not saved. {self._draft.value(site, field).problem}")
        elif self._draft.has_edits:
            self._attempt(self._submit)
        else:
            self.accept()

    def _submit(self) -> None:
        # The dialog stays until the store has the edits, so that a failed save loses no typing.
        change = StoreChange(
            "Saving the deployments",
            self._draft.saving_work(),
            on_done=self._follow_save,
            is_settings_only=True,
            on_failure=self._follow_failure,
        )
        self._session.writer.submit(change)
        self._is_saving = True
        self.setEnabled(False)
        self.status.setText("Saving…")

    def _follow_save(self, _: Report) -> None:
        self.accept()

    def _follow_failure(self, cause: str) -> None:
        self._is_saving = False
        self.setEnabled(True)
        self.status.setText(f"⚠ Not saved. {cause}")

    def _discard(self) -> None:
        self.done(QDialog.DialogCode.Rejected)

    def _end(self) -> None:
        self._session.closing.disconnect(self._discard)
        self._draft.changed.disconnect(self._show_sites)
        self.deleteLater()


def _in_place(sites: list[str], shown: list[str]) -> list[str]:
    """Keep the sites in the order shown, so that none moves from under the pointer.

    A renamed site has the place of its old name, and a new one comes last.
    """
    new_sites = [site for site in sites if site not in shown]
    kept = []
    for site in shown:
        if site in sites:
            kept.append(site)
        elif new_sites:
            kept.append(new_sites.pop(0))
    return kept + new_sites
