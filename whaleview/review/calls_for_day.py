"""The number of verified calls that make a day DETECTED, which is one of the store's settings."""

from psygnal import Signal

from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.reporting.presence import calls_needed
from whaleview.review.store_writer import StoreChange, StoreWriter
from whaleview.store.schema import CALLS_SETTING
from whaleview.store.store import Store


class CallsForDay:
    """A new count applies at once. It is saved in the background, if the store can be written."""

    changed = Signal()

    def __init__(self, store: Store, writer: StoreWriter) -> None:
        self._store = store
        self._writer = writer
        self._unsaved: int | None = None
        self._is_saving = False
        self._count = calls_needed(store)
        writer.file_changed.connect(self._save)

    @property
    def count(self) -> int:
        return self._count

    def choose(self, count: int) -> None:
        if count != self._count:
            self._unsaved = count
            self.follow_store()
            self._save()

    def follow_store(self) -> None:
        """Take the store's count, which a merge may have set, unless a newer one was chosen."""
        count = calls_needed(self._store, self._unsaved)
        if count != self._count:
            self._count = count
            self.changed.emit()

    def save_before_closing(self) -> None:
        """Save on this thread, once the session's jobs have been stopped."""
        if self._unsaved and self._writer.is_writable:
            _write(self._store, self._unsaved)

    def _save(self) -> None:
        count = self._unsaved
        # Each save writes the whole store, so the counts that are passed meanwhile are not saved.
        if count is None or self._is_saving or not self._writer.is_writable:
            return

        def apply(draft: Store, _: Progress) -> Report:
            _write(draft, count)
            return Report()

        def finish(_: Report) -> None:
            self._is_saving = False
            if self._unsaved == count:
                self._unsaved = None
            self._save()

        def give_up(_cause: str) -> None:
            self._is_saving = False

        self._writer.submit(
            StoreChange(
                "Saving the settings", apply, finish, is_settings_only=True, on_failure=give_up
            )
        )
        self._is_saving = True


def _write(store: Store, count: int) -> None:
    with store.changing() as contents:
        contents.settings[CALLS_SETTING] = str(count)
