"""Recording the hashes of the files that were paged through, as a scan does of those it searches.

Without one, a copy of the file on another drive could not be shown to be the audio that was seen.
"""

from contextlib import suppress

from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.importing.recording_files import hash_paged_files, unhashed_paged_files
from whaleview.review.store_writer import StoreChange, StoreWriter
from whaleview.store.disk import SaveFailed
from whaleview.store.store import Store

# More than this would keep the window from closing. It is done when the store is next open.
MAX_BYTES_AT_CLOSE = 2**28


class PagedFiles:
    def __init__(self, store: Store, writer: StoreWriter) -> None:
        self._store = store
        self._writer = writer
        self._tried: set[int] = set()

    def hash_in_background(self) -> None:
        rows = set(unhashed_paged_files(self._store).tolist())
        if self._writer.is_writable and not rows <= self._tried:
            self._tried |= rows
            self._writer.submit(StoreChange("", _hash, lambda _: None, is_settings_only=True))

    def hash_before_closing(self) -> None:
        sizes = self._store.recordings.file_size[unhashed_paged_files(self._store)]
        if self._writer.is_writable and 0 < sizes.sum() <= MAX_BYTES_AT_CLOSE:
            with suppress(SaveFailed):  # closing the store reports it
                _hash(self._store, silent)


def _hash(store: Store, progress: Progress) -> Report:
    with store.changing() as contents:
        hash_paged_files(contents, store.folder, progress)
    return Report()
