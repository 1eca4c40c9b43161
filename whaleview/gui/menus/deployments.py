"""The deployments dialog, and the offers that follow the opening of recordings."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from whaleview.base.report import counted
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.deployments.dialog import DeploymentsDialog
from whaleview.review.manager import SessionManager
from whaleview.review.messages import Message, Remedy, Topic


class DeploymentsMenu:
    def __init__(self, window: QWidget, manager: SessionManager, actions: Actions) -> None:
        self._window = window
        self._manager = manager
        self._actions = actions
        actions.always_on("deployments", self._show_dialog)
        manager.sites_found.connect(self._offer_new_sites)
        manager.session_changed.connect(self._follow_session)

    def _show_dialog(self) -> None:
        DeploymentsDialog(self._window, self._manager.session).show()

    def _follow_session(self) -> None:
        self._manager.session.recording_check.missing_found.connect(self._report_missing)

    def _offer_new_sites(self, sites: Sequence[str]) -> None:
        messages = self._manager.messages
        store = self._manager.session.store
        check = Remedy("Check the sites…", self._actions["deployments"].trigger)
        scan = Remedy("Scan…", self._actions["scan"].trigger)
        # Without a zone there are no days, so that comes first.
        first, second = (check, scan) if store.lacks_zone else (scan, check)
        text = store.describe_sites(sites)
        messages.withdraw(Topic.SCAN_OFFER)
        messages.post(Message(text, remedy=first, other_remedy=second, topic=Topic.SCAN_OFFER))

    def _report_missing(self, count: int) -> None:
        messages = self._manager.messages
        messages.withdraw(Topic.MISSING_RECORDINGS)
        if count:
            text = (
                f"The audio of {counted(count, 'recording')} is not where it was last seen. Connect"
                " its drive and press F5, or say where it is now."
            )
            remedy = Remedy("Find the audio…", self._actions["relocate"].trigger)
            messages.post(Message(text, remedy=remedy, topic=Topic.MISSING_RECORDINGS))
