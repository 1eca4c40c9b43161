"""Putting off a save while another program has the store open, and telling the reviewer so."""

import math
from collections.abc import Callable

from whaleview.base import filesystem
from whaleview.base.errors import Cancelled
from whaleview.base.progress import Progress
from whaleview.review.jobs import JobScope
from whaleview.review.messages import Message, Messages, Remedy, Topic
from whaleview.store import readers
from whaleview.store.store import Store
from whaleview.store.view import PreparedSave


class ReaderWait:
    """A worker does the waiting, so verdicts go on. They are saved in the journal as ever."""

    def __init__(self, store: Store, jobs: JobScope, messages: Messages) -> None:
        self._store = store
        self._jobs = jobs
        self._messages = messages
        self._refusal_count = 0
        self._has_warned = False

    @property
    def has_begun(self) -> bool:
        return self._refusal_count > 0 or self._has_warned

    def start(
        self,
        job_name: str,
        prepared: PreparedSave,
        try_again: Callable[[], object],
        title: str = "",
        on_cancel: Callable[[], object] | None = None,
    ) -> None:
        """Keep a refused save until it is worth another try. If the job is stopped, it is lost."""
        path = self._store.path
        assert path is not None
        self._refusal_count += 1
        limit_s = readers.UNMENTIONED_WAIT_S if self._refusal_count == 1 else math.inf
        if self._refusal_count == 2 and not self._has_warned:
            text = (
                f"Another program has {path.name} open, so that file is not up to date. Close it"
                " there, and whaleview will finish saving by itself. You can carry on: your"
                " verdicts are safe in the journal beside it."
            )
            self._messages.post(Message(text, topic=Topic.STORE_IN_USE))

        def wait(progress: Progress) -> None:
            try:
                readers.wait_until_free(path, progress, limit_s)
            except Cancelled:
                prepared.discard()
                raise

        self._jobs.start(
            job_name,
            wait,
            lambda _: try_again(),
            title=title,
            on_cancel=on_cancel,
            discard=lambda _: prepared.discard(),
        )

    def warn(self, unfinished_work: str, close: Callable[[], object]) -> bool:
        """Say what closing would leave undone, unless that was said or the file is free."""
        path = self._store.path
        if self._has_warned or not (path and filesystem.is_in_use(path)):
            return False
        self._has_warned = True
        text = (
            f"Another program has {path.name} open, so that file is not up to date. Close it there"
            " first. If you close whaleview now, your verdicts are safe in the journal, and reach"
            " the file when whaleview next opens it."
        )
        if unfinished_work:
            text += f" {unfinished_work} has not been saved, and would have to be done again."
        self._messages.withdraw(Topic.STORE_IN_USE)
        self._messages.post(
            Message(text, remedy=Remedy("Close now", close), topic=Topic.STORE_IN_USE)
        )
        return True

    def end(self) -> None:
        """Note that no save is waiting any longer."""
        self._refusal_count = 0
        self._has_warned = False
        self._messages.withdraw(Topic.STORE_IN_USE)
