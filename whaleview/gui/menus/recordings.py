"""Scanning from the window."""

from functools import partial

from whaleview.base.errors import require
from whaleview.base.progress import Progress
from whaleview.base.report import Report, counted
from whaleview.detection import scanning
from whaleview.gui.desk import Desk
from whaleview.gui.docks import Panels
from whaleview.gui.menus.files import Files
from whaleview.reporting.presence import clock_of
from whaleview.store.store import Store


class Recordings:
    def __init__(self, desk: Desk, files: Files, panels: Panels) -> None:
        self._desk, self._files, self._panels = desk, files, panels
        desk.on("scan", self._scan)
        desk.opened.connect(self._offer_context)
        for name in ("wider", "narrower", "earlier", "later", "add_call"):
            desk.on(name, partial(self._in_context, name))

    def _in_context(self, method: str) -> None:
        getattr(self._panels.show("context"), method)()

    def _offer_context(self) -> None:
        if len(self._desk.session.store.recordings):
            self._panels.show("context")

    def _scan(self) -> None:
        model = self._desk.session.model
        require(
            len(self._desk.session.store.recordings),
            "There is nothing to scan. Open a long recording, or a folder of them.",
        )

        def work(store: Store, progress: Progress) -> Report:
            report = Report()
            result = scanning.scan(
                scanning.recordings_of(store),
                model,
                report,
                clock=clock_of(store),
                progress=progress,
            )
            added = scanning.add_to_store(store, result, report)
            report.notes.append(
                f"The scan found {counted(len(result.detections), 'call')}, {added:,} of them new."
            )
            return report

        self._files.extend(work)
