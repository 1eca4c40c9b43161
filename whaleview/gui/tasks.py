"""Running jobs in the background, and handing their results back to the window's thread."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from whaleview.base.errors import Cancelled
from whaleview.base.progress import Progress
from whaleview.review.jobs import Job


@dataclass(frozen=True)
class Task:
    name: str
    done: Callable[[Any], object]
    is_quiet: bool


class Tasks(QObject):
    changed = Signal()
    failed = Signal(object)
    _finished = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: dict[Job, Task] = {}
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def start(
        self,
        name: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object],
        quiet: bool = False,
    ) -> None:
        """It takes the place of any job of the same name. A quiet job has no progress bar."""
        self.cancel(name)
        job = Job(work, self._finished.emit)
        self._running[job] = Task(name, done, quiet)
        job.start()
        self.changed.emit()

    def is_running(self, name: str | None = None) -> bool:
        return any(
            name in (None, task.name) and not job.is_cancelled
            for job, task in self._running.items()
        )

    def shown(self) -> Job | None:
        """The latest job that has a progress bar."""
        jobs = [
            job for job, task in self._running.items() if not (task.is_quiet or job.is_cancelled)
        ]
        return jobs[-1] if jobs else None

    def cancel(self, name: str | None = None) -> None:
        for job, task in self._running.items():
            if name in (None, task.name):
                job.cancel()

    def stop_all(self) -> None:
        self.cancel()
        for job in self._running:
            job.wait()

    def _deliver(self, job: Job) -> None:
        task = self._running.pop(job)
        job.wait()
        if not job.is_cancelled and not isinstance(job.error, Cancelled):
            if job.error:
                self.failed.emit(job.error)
            else:
                task.done(job.result)
        # An error holds its frames, and they whatever the job had open.
        job.result = job.error = None
        self.changed.emit()
