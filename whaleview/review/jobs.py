"""Work on a background thread, with progress and a way to stop it."""

import threading
from collections.abc import Callable
from typing import Any

from whaleview.base.errors import Cancelled
from whaleview.base.progress import Progress


class Job:
    """When it ends, `finished` is called on its thread, with `result` or `error` set."""

    def __init__(self, work: Callable[[Progress], Any], finished: Callable[["Job"], None]) -> None:
        self.stage, self.fraction = "", 0.0
        self.result: Any = None
        self.error: BaseException | None = None
        self.is_cancelled = False
        self._thread = threading.Thread(target=self._run, args=(work, finished))

    def start(self) -> None:
        self._thread.start()

    def cancel(self) -> None:
        self.is_cancelled = True

    def wait(self) -> None:
        self._thread.join()

    def _progress(self, stage: str, fraction: float) -> None:
        if self.is_cancelled:
            raise Cancelled
        self.stage, self.fraction = stage, fraction

    def _run(self, work: Callable[[Progress], Any], finished: Callable[["Job"], None]) -> None:
        try:
            self.result = work(self._progress)
        except (Exception, Cancelled) as error:
            self.error = error
        finished(self)
