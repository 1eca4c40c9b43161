"""The list that a reviewer was working through, in a form that outlasts the session."""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.evaluation import audit
from whaleview.review.clip_queue import CUSTOM, QueueChoice, SortKey
from whaleview.review.queues import QUEUES, fixed_queue
from whaleview.store.view import StoreView

ROW_TYPE = "<u4"


@dataclass(frozen=True)
class ListBasis:
    """What a list was made under. Under anything else it is computed anew."""

    class_name: str
    detector: str  # empty unless the list goes by scores
    is_blind: bool


@dataclass(frozen=True)
class SavedList:
    basis: ListBasis
    queue: str
    title: str
    search: str
    sort_key: str  # the name of a SortKey
    descending: bool
    # Clips are only ever added, unless an import is undone. Then these two no longer agree.
    clip_count: int
    last_name: str
    encoded_rows: bytes
    encoded_whole: bytes  # the queue before its search and sorting; empty if it has neither

    @classmethod
    def of(
        cls, store: StoreView, basis: ListBasis, choice: QueueChoice, rows: Ints, whole: Ints
    ) -> "SavedList":
        return cls(
            basis=basis,
            queue=choice.key,
            title=choice.definition.title,
            search=choice.search,
            sort_key=choice.sort_key.name,
            descending=choice.descending,
            clip_count=len(store),
            last_name=store.clips.name[len(store) - 1],
            encoded_rows=rows.astype(ROW_TYPE).tobytes(),
            encoded_whole=b"" if choice.lists_whole_queue else whole.astype(ROW_TYPE).tobytes(),
        )

    @property
    def rows(self) -> Ints:
        return _decode(self.encoded_rows)

    @property
    def whole(self) -> Ints:
        return _decode(self.encoded_whole or self.encoded_rows)

    @property
    def choice(self) -> QueueChoice:
        definition = QUEUES.get(self.queue) or fixed_queue(self.title, self.whole)
        sort_key = SortKey[self.sort_key]
        return QueueChoice(self.queue, definition, self.search, sort_key, self.descending)

    def fits(self, store: StoreView) -> bool:
        """Return whether its rows still stand for the same clips."""
        return (
            self.queue in (*QUEUES, CUSTOM)
            and self.sort_key in SortKey.__members__
            and 0 < self.clip_count <= len(store)
            and store.clips.name[self.clip_count - 1] == self.last_name
            and bool(np.all(np.append(self.rows, self.whole) < self.clip_count))
        )


def _decode(encoded: bytes) -> Ints:
    count = len(encoded) // np.dtype(ROW_TYPE).itemsize
    return np.frombuffer(encoded, ROW_TYPE, count).astype(int)


def needs_saving(choice: QueueChoice) -> bool:
    """All the clips come out the same each time. So does the audit, whose order must be its own."""
    return choice != QueueChoice() and choice.key != audit.QUEUE
