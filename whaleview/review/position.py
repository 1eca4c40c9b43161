"""Remembering where a reviewer stopped. This is personal, so it is not kept in the store."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
import xxhash

from whaleview.base.errors import WhaleviewError
from whaleview.base.files import data_folder, write_whole
from whaleview.review.clip_queue import ClipQueue, QueueChoice
from whaleview.review.detector_choice import DetectorChoice, SavedDetectors
from whaleview.review.loaded_models import LoadedModels
from whaleview.review.options import Options
from whaleview.review.queues import ALL, QUEUES
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView

CLASS_SUFFIX = ".class.json"
DETECTORS_SUFFIX = ".detectors.json"


@dataclass(frozen=True)
class SavedPosition:
    queue: str
    row: int
    threshold: float
    events: int  # how many the store had, to tell whether verdicts came later
    is_blind: bool = False


class PositionKeeper:
    """Returns the queue to where the reviewer stopped, and saves where they are now."""

    def __init__(
        self,
        store: StoreView,
        queue: ClipQueue,
        models: LoadedModels,
        detectors: DetectorChoice,
        options: Options,
    ) -> None:
        self._store = store
        self._queue = queue
        self._models = models
        self._detectors = detectors
        self._options = options
        self._saved = _load_position(store, models.threshold)
        if self._saved:
            models.set_threshold(self._saved.threshold)
            # A blind review must not show every label the next morning.
            options.update(is_blind=self._saved.is_blind or options.values.is_blind)

    @property
    def is_resuming(self) -> bool:
        """Whether the reviewer is still on the saved clip, in a queue that is made from scores."""
        saved = self._saved
        if saved is None or saved.queue not in QUEUES or self._queue.row != saved.row:
            return False
        definition = QUEUES[saved.queue]
        return definition.needs_scores and self._queue.choice == QueueChoice(
            saved.queue, definition
        )

    def resume(self) -> None:
        """List the saved queue around the saved clip. Call this again as scores arrive."""
        if self._saved is None:
            return
        key = self._saved.queue if self._saved.queue in QUEUES else ALL
        try:
            self._queue.resume(key, self._saved.row)
        except WhaleviewError:
            self._queue.resume(ALL, self._saved.row)

    def go_on_at(self, queue: str, row: int) -> None:
        """Resume here and not at the saved position, whose row may now be another clip."""
        if len(self._store):
            self._saved = SavedPosition(queue, max(row, 0), self._models.threshold, 0)
            self.resume()

    def stop_resuming(self) -> None:
        self._saved = None

    def save_class(self) -> None:
        _write(_path(self._store, CLASS_SUFFIX), self._store.class_name)

    def save_detectors(self) -> None:
        if self._detectors.stored:
            _write(_path(self._store, DETECTORS_SUFFIX), self._detectors.saved)

    def save(self) -> None:
        self.save_detectors()
        # A store that has handed its file over no longer has the rows that are in it.
        if self._queue.row is not None and self._store.path:
            position = SavedPosition(
                queue=self._queue.choice.key,
                row=self._queue.row,
                threshold=self._models.threshold,
                events=len(self._store.events),
                is_blind=self._options.values.is_blind,
            )
            _write(_path(self._store), position)


def saved_class(store: StoreView) -> str:
    """Return the class that the reviewer chose last, or else the first that has clips to review."""
    with suppress(OSError, msgspec.DecodeError):
        name = msgspec.json.decode(_path(store, CLASS_SUFFIX).read_bytes(), type=str)
        if store.classes.find(name):
            return name
    names = store.classes.name.tolist()
    if len(names) == 1:
        return names[0]
    return next((name for name in names if store.for_class(name).candidates.any()), names[0])


def saved_detectors(store: StoreView) -> SavedDetectors:
    """Return the detectors and thresholds that the reviewer chose last."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_path(store, DETECTORS_SUFFIX).read_bytes(), type=SavedDetectors)
    return SavedDetectors()


def _write(path: Path, value: SavedPosition | SavedDetectors | str) -> None:
    with suppress(OSError, WhaleviewError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, msgspec.json.encode(value))


def _load_position(store: StoreView, default_threshold: float) -> SavedPosition | None:
    """Return the saved position. After a crash, or on another computer, the last event gives it."""
    position = None
    with suppress(OSError, msgspec.DecodeError):
        position = msgspec.json.decode(_path(store).read_bytes(), type=SavedPosition)
    if len(store.events) > (position.events if position else 0):
        position = _after_last_event(store, position or SavedPosition(ALL, 0, default_threshold, 0))
    return position if position and 0 <= position.row < len(store) else None


def _after_last_event(store: StoreView, earlier: SavedPosition) -> SavedPosition:
    events = store.events
    is_of_class = events.class_name.equals(store.classes.event_name(store.class_name))
    verdicts = np.flatnonzero(events.kind.equals(EventKind.VERDICT) & is_of_class)
    queue = (events.queue[verdicts[-1]] if len(verdicts) else "") or ALL
    row = int(events.clip[-1])
    # A verdict moves on; an undo or a note stays on its clip.
    if queue == ALL and events.kind[-1] in (EventKind.VERDICT, EventKind.WITHDRAW):
        row = min(row + 1, len(store) - 1)
    return replace(earlier, queue=queue, row=row, events=len(events))


def _path(store: StoreView, suffix: str = ".json") -> Path:
    name = xxhash.xxh64_hexdigest(ascii(store.id).encode())
    return data_folder() / "places" / f"{name}{suffix}"
