"""Computing results in the background before they are needed, and keeping the latest few."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Generic, TypeVar

from psygnal import Signal

from whaleview.base.progress import Progress
from whaleview.review.jobs import JobScope

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")

KEPT_RESULTS = 4


class ResultCache(Generic[Key, Result]):
    """A key is an immutable value that says all that its result depends on."""

    arrived = Signal(object)  # the key

    def __init__(
        self, jobs: JobScope, name: str, compute: Callable[[Key, Progress], Result]
    ) -> None:
        self._jobs = jobs
        self._name = name
        self._compute = compute
        self._results: dict[Key, Result] = {}  # the oldest first
        self._wanted: list[Key] = []
        self._is_slow = False  # what is wanted
        self._running: Key | None = None
        self._may_interrupt = False  # what is running

    @property
    def latest(self) -> list[Result]:
        """The results that are kept, the newest first."""
        return list(reversed(self._results.values()))

    def get(self, key: Key) -> Result | None:
        return self._results.get(key)

    def want(self, keys: Sequence[Key], is_slow: bool = False) -> None:
        """Compute these in order. Slow work is stopped once it is no longer wanted.

        Quick work is left to finish, or steady scrolling would never let a picture arrive.
        """
        self._wanted = list(keys)
        self._is_slow = is_slow
        if self._may_interrupt and self._running not in self._wanted:
            self._jobs.drop(self._name)
            self._running = None
        if not self._jobs.is_running(self._name):
            self._start_next()

    def keep_only(self, keys: Sequence[Key]) -> None:
        """Stop wanting anything else, and start nothing new."""
        self.want([key for key in keys if key == self._running], self._is_slow)

    def clear(self) -> None:
        self._jobs.drop(self._name)
        self._results = {}

    def _start_next(self) -> None:
        missing = [key for key in self._wanted if key not in self._results]
        if missing:
            key = self._running = missing[0]
            self._may_interrupt = self._is_slow
            self._jobs.start(self._name, partial(self._compute, key), partial(self._keep, key))

    def _keep(self, key: Key, result: Result) -> None:
        self._results[key] = result
        self._running = None
        unwanted = [one for one in self._results if one not in self._wanted]
        for one in unwanted[: max(0, len(self._results) - KEPT_RESULTS)]:
            del self._results[one]
        self.arrived.emit(key)
        if not self._jobs.is_running(self._name):
            self._start_next()
