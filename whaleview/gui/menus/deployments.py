"""The deployments dialog, and the offers that follow the opening of recordings."""

import re
from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtWidgets import QWidget

from whaleview.base.report import counted
from whaleview.gui.actions import Actions
from whaleview.gui.dialogs.deployments.details_page import NOAA_TITLES, SETTINGS
from whaleview.gui.dialogs.deployments.dialog import DeploymentsDialog
from whaleview.reporting.exports.pars import SubmissionRefused
from whaleview.reporting.exports.pars_metadata import ZONE_OF_NAMES
from whaleview.review.key_names import key_name
from whaleview.review.manager import SessionManager
from whaleview.review.messages import Message, Remedy, Topic

# What the dialog calls each thing that a refusal can name.
TITLES = NOAA_TITLES | {ZONE_OF_NAMES: SETTINGS["zone"][0]}
COLUMN_PATTERN = re.compile(rf"(?<= )({'|'.join(map(re.escape, TITLES))})(?=[ ,.])")


class DeploymentsMenu:
    def __init__(self, window: QWidget, manager: SessionManager, actions: Actions) -> None:
        self._window = window
        self._manager = manager
        self._actions = actions
        self._earlier_sites: set[str] = set()  # that the last offer was not about
        self._has_offered_browsing = False
        manager.messages.explain(SubmissionRefused, self._explain_refusal)
        actions.always_on("deployments", self._show_dialog)
        manager.sites_found.connect(self._offer_new_sites)
        manager.session_changed.connect(self._follow_session)

    def _show_dialog(self) -> None:
        DeploymentsDialog(self._window, self._manager.session).show()

    def _follow_session(self) -> None:
        session = self._manager.session
        self._earlier_sites = set(session.sites.names)
        session.recording_check.missing_found.connect(self._report_missing)
        session.writer.settings_changed.connect(self._follow_settings)
        self._has_offered_browsing = False
        session.visible.scores_changed.connect(self._offer_browsing)

    def _offer_browsing(self) -> None:
        """The files' lengths are known once scoring has read them."""
        session = self._manager.session
        if self._has_offered_browsing or session.is_scoring:
            return
        self._has_offered_browsing = True
        if session.store.may_be_short_recordings and session.writer.is_writable:
            text = (
                "These files are short, so each is a clip that gets one verdict. To box the calls"
                " in them, browse them as recordings."
            )
            remedy = Remedy("Browse them", self._actions["short_files"].trigger)
            self._manager.messages.post(Message(text, remedy=remedy, topic=Topic.SCAN_OFFER))

    def _follow_settings(self) -> None:
        """The zones, names or details may have changed, so what was said of them may be wrong."""
        session = self._manager.session
        messages = self._manager.messages
        messages.withdraw(Topic.REFUSED_SUBMISSION)
        sites = [site for site in session.sites.names if site not in self._earlier_sites]
        offers = [one.text for one in messages.pending if one.topic is Topic.SCAN_OFFER]
        if offers and sites and session.store.describe_sites(sites) not in offers:
            self._offer_new_sites(sites)

    def _explain_refusal(self, error: SubmissionRefused) -> Message:
        problems = [COLUMN_PATTERN.sub(lambda name: TITLES[name[0]], one) for one in error.problems]
        remedy = Remedy("Deployments…", self._actions["deployments"].trigger)
        text = str(SubmissionRefused(problems, advice=()))
        return Message(text, remedy=remedy, topic=Topic.REFUSED_SUBMISSION)

    def _offer_new_sites(self, sites: Sequence[str]) -> None:
        messages = self._manager.messages
        store = self._manager.session.store
        self._earlier_sites = set(self._manager.session.sites.names) - set(sites)
        check = Remedy("Check the sites…", self._actions["deployments"].trigger)
        scan = Remedy("Scan…", self._actions["scan"].trigger)
        # Without a zone there are no days, so that comes first.
        first, second = (check, scan) if store.lacks_zone else (scan, check)
        text = store.describe_sites(sites)
        messages.withdraw(Topic.SCAN_OFFER)
        offer = Message(text, remedy=first, other_remedy=second, topic=Topic.SCAN_OFFER)
        messages.post(replace(offer, is_warning=store.lacks_zone))

    def _report_missing(self, count: int) -> None:
        messages = self._manager.messages
        messages.withdraw(Topic.MISSING_RECORDINGS)
        if count:
            text = (
                f"The audio of {counted(count, 'recording')} is not where it was last seen. Connect"
                f" its drive and press {key_name('F5')}, or say where it is now."
            )
            remedy = Remedy("Find the audio…", self._actions["relocate"].trigger)
            messages.post(Message(text, remedy=remedy, topic=Topic.MISSING_RECORDINGS))
