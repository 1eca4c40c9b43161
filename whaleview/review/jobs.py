"""Running work on background threads, and handing each result to the thread that asked for it.

A job's work gets only snapshots, and returns a result. Its callbacks run on the owner's thread,
which is the only one that changes a store, a score table or a view.
"""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from psygnal import Signal

from whaleview.base.errors import Cancelled
from whaleview.base.progress import Progress

Result = TypeVar("Result")
Update = TypeVar("Update")

PAUSE_CHECK_S = 0.02


@dataclass(eq=False)
class Job(Generic[Result]):
    """One piece of background work, with what is to be done when it ends."""

    scope: "JobScope"
    name: str
    work: Callable[[Progress], Result]
    on_result: Callable[[Result], object]
    on_error: Callable[[Exception], object] | None
    on_cancel: Callable[[], object] | None
    discard: Callable[[Result], object] | None
    title: str  # empty for a job without a progress bar
    stage: str = ""
    fraction: float = 0.0
    is_cancelled: bool = False

    def report_progress(self, stage: str, fraction: float) -> None:
        while self.name in self.scope.paused_names and not self.is_cancelled:
            time.sleep(PAUSE_CHECK_S)
        if self.is_cancelled:
            raise Cancelled
        self.stage = stage
        self.fraction = fraction


class JobRunner:
    """Runs the jobs of every scope. The owner calls `deliver` once for each call of `wake`."""

    changed = Signal()  # a job has started, ended or been cancelled

    def __init__(self, wake: Callable[[], object], on_error: Callable[[Exception], object]) -> None:
        """`wake` is called on workers' threads. `on_error` gets errors that no job handles."""
        self._wake = wake
        self._on_error = on_error
        self._threads: dict[Job[Any], threading.Thread] = {}
        self._waiting: list[Job[Any]] = []  # each for a cancelled job of its name to end
        self._deliveries: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()

    @property
    def thread_count(self) -> int:
        """The jobs in flight, counting cancelled ones whose threads have not ended yet."""
        return len(self._threads)

    def active_jobs(self) -> list[Job[Any]]:
        """Return the jobs that will deliver a result, oldest first."""
        return [job for job in (*self._threads, *self._waiting) if not job.is_cancelled]

    def job_with_progress(self) -> Job[Any] | None:
        """Return the latest job that has a progress bar."""
        jobs = [job for job in self.active_jobs() if job.title]
        return jobs[-1] if jobs else None

    def submit(self, job: Job[Any]) -> None:
        """Start a job in place of any other of its scope and name, once that one has ended."""
        for other in self.active_jobs():
            if _same_slot(other, job):
                self.drop(other)
        if any(_same_slot(other, job) for other in self._threads):
            self._waiting.append(job)
        else:
            self._launch(job)
        self.changed.emit()

    def drop(self, job: Job[Any]) -> None:
        """Stop a job whose result is no longer wanted. None of its callbacks will run."""
        job.is_cancelled = True
        if job in self._waiting:
            self._waiting.remove(job)
        self.changed.emit()

    def cancel(self, job: Job[Any]) -> None:
        """Stop a job at the user's request, and tell whoever started it."""
        self.drop(job)
        if job.on_cancel:
            job.on_cancel()

    def post(self, delivery: Callable[[], object]) -> None:
        """Have a function called on the owner's thread. Any thread may call this."""
        self._deliveries.put(delivery)
        self._wake()

    def deliver(self) -> bool:
        """Run the oldest waiting callback. Returns False if there was none."""
        if self._deliveries.empty():
            return False
        try:
            self._deliveries.get()()
        except Exception as error:
            self._on_error(error)
        return True

    def shut_down(self) -> None:
        """Drop every job, wait for their threads, and clean up after their results."""
        for job in self.active_jobs():
            self.drop(job)
        for thread in list(self._threads.values()):
            thread.join()
        while self.deliver():
            pass

    def _launch(self, job: Job[Any]) -> None:
        self._threads[job] = threading.Thread(target=self._run, args=(job,), name=job.name)
        self._threads[job].start()

    def _run(self, job: Job[Any]) -> None:
        try:
            result = job.work(job.report_progress)
        except Cancelled:
            self.post(partial(self._remove, job))
        except Exception as error:
            self.post(partial(self._fail, job, error))
        except BaseException as error:  # as a library in Rust raises; the job must still end
            failure = RuntimeError(repr(error))
            failure.__cause__ = error
            self.post(partial(self._fail, job, failure))
        else:
            self.post(partial(self._succeed, job, result))

    def _succeed(self, job: Job[Result], result: Result) -> None:
        if not job.is_cancelled:
            self._remove(job)
            job.on_result(result)
            return
        # The result may hold a lock that the job which replaces this one needs.
        try:
            if job.discard:
                job.discard(result)
        finally:
            self._remove(job)

    def _fail(self, job: Job[Any], error: Exception) -> None:
        self._remove(job)
        if not job.is_cancelled:
            (job.on_error or self._on_error)(error)

    def _remove(self, job: Job[Any]) -> None:
        """Forget a job whose work has ended, and start the one that was waiting for it."""
        self._threads.pop(job).join()
        for successor in list(self._waiting):
            if _same_slot(successor, job):
                self._waiting.remove(successor)
                self._launch(successor)
        self.changed.emit()


class JobScope:
    """Jobs that end together, such as those of one session. Each name has one job in flight."""

    def __init__(self, runner: JobRunner) -> None:
        self._runner = runner
        self._is_closed = False
        # Jobs of these names wait where they next report their progress.
        self.paused_names: Set[str] = frozenset()

    def start(
        self,
        name: str,
        work: Callable[[Progress], Result],
        on_result: Callable[[Result], object],
        *,
        title: str = "",
        on_error: Callable[[Exception], object] | None = None,
        on_cancel: Callable[[], object] | None = None,
        discard: Callable[[Result], object] | None = None,
    ) -> None:
        """Run `work` in the background, in place of any job of this name.

        A job with a `title` has a progress bar and a Cancel button. `discard` cleans up after a
        result that is no longer wanted, such as a temporary file or an open store.
        """
        job = Job(self, name, work, on_result, on_error, on_cancel, discard, title)
        self._submit(job)

    def stream(
        self,
        name: str,
        work: Callable[[Progress], Iterator[Update]],
        on_update: Callable[[Update], object],
        on_end: Callable[[], object],
        *,
        title: str,
        on_error: Callable[[Exception], object] | None = None,
    ) -> None:
        """Like `start`, for work that yields its results as it goes.

        `on_end` is called after the last update, and also if the user cancels the job.
        """

        def deliver(update: Update) -> None:
            if not job.is_cancelled:
                on_update(update)

        def post_updates(progress: Progress) -> None:
            for update in work(progress):
                self._runner.post(partial(deliver, update))

        job = Job(self, name, post_updates, lambda _: on_end(), on_error, on_end, None, title)
        self._submit(job)

    def is_running(self, name: str) -> bool:
        return any(job.name == name for job in self._jobs())

    def drop(self, name: str) -> None:
        """Stop the job of this name, if there is one, without calling its callbacks."""
        for job in self._jobs():
            if job.name == name:
                self._runner.drop(job)

    def cancel(self, name: str) -> None:
        """Stop the job of this name at the user's request."""
        for job in self._jobs():
            if job.name == name:
                self._runner.cancel(job)

    def close(self) -> None:
        """Drop every job of this scope, and start no more."""
        self._is_closed = True
        for job in self._jobs():
            self._runner.drop(job)

    def _submit(self, job: Job[Any]) -> None:
        if not self._is_closed:
            self._runner.submit(job)

    def _jobs(self) -> list[Job[Any]]:
        return [job for job in self._runner.active_jobs() if job.scope is self]


def _same_slot(first: Job[Any], second: Job[Any]) -> bool:
    return first.scope is second.scope and first.name == second.name
