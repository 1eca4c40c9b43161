"""Take a store's short files for recordings too, so that they can be browsed, boxed and scanned."""

from collections.abc import Callable

from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.importing.recordings import register_recordings
from whaleview.review.messages import Messages, Topic
from whaleview.review.store_writer import StoreChange, StoreWriter
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.store import Store

TITLE = "Adding the files as recordings"


def make_recordings(
    writer: StoreWriter, messages: Messages, on_done: Callable[[], object] = lambda: None
) -> None:
    """Each file stays a clip as well, with its label and verdicts."""

    def finish(report: Report) -> None:
        messages.tell(report, TITLE)
        on_done()

    messages.withdraw(Topic.SCAN_OFFER)
    writer.submit(StoreChange(TITLE, _register, finish))


def _register(store: Store, progress: Progress) -> Report:
    report = Report()
    with store.changing() as contents:
        clips = contents.clips
        paths = clips.path.tolist((clips.recording == NO_RECORDING) & (clips.removed == 0))
        register_recordings(contents, store.folder, paths, report, progress)
    return report
