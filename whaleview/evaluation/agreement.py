"""Measuring how far reviewers agree."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import CALL, DEFAULT_CLASS, NOT_CALL, POSSIBLE, label_name
from whaleview.base.report import counted
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView, require_store

LABELS_AS_SHOWN = (CALL, NOT_CALL, POSSIBLE)
LABEL_COUNT = len(LABELS_AS_SHOWN)


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    """Two reviewers' verdicts on the clips that both judged.

    Attributes
    ----------
    first, second : str
        The reviewers' names.
    table : array, shape (3, 3)
        Counts of clips, indexed by the first reviewer's label and then the second's.
    class_name : str
        The class that the verdicts are about.
    """

    first: str
    second: str
    table: Ints
    class_name: str = DEFAULT_CLASS

    def __repr__(self) -> str:
        clips = counted(int(self.table.sum()), "clip")
        return f"<Agreement of {self.first!r} and {self.second!r}: {clips}, kappa {self.kappa:.3f}>"

    @property
    def kappa(self) -> float:
        """Cohen's kappa. It is NaN if both reviewers gave one and the same label throughout."""
        shares = self.table / self.table.sum()
        by_chance = shares.sum(axis=0) @ shares.sum(axis=1)
        if by_chance >= 1:
            return np.nan
        return float((np.trace(shares) - by_chance) / (1 - by_chance))

    def text(self) -> str:
        """Return kappa and the table, laid out for a font of fixed width."""
        kappa = "not defined" if np.isnan(self.kappa) else f"{self.kappa:.3f}"
        names = {label: label_name(label, self.class_name) for label in LABELS_AS_SHOWN}
        width = max(12, *map(len, names.values()))
        lines = [
            f"{self.first} (rows) and {self.second} (columns): {self.table.sum():,} clips,"
            f" kappa {kappa}",
            " " * width + "".join(f" {name:>{width}}" for name in names.values()),
        ]
        for row in LABELS_AS_SHOWN:
            counts = "".join(f" {self.table[row, column]:>{width},}" for column in LABELS_AS_SHOWN)
            lines.append(f"{names[row]:>{width}}{counts}")
        return "\n".join(lines)


def agreements(store: StoreView, class_name: str | None = None) -> list[Agreement]:
    """Compare each two reviewers who judged the same clips.

    A verdict that settled a conflict is left out, so that settling does not raise the figure.

    Parameters
    ----------
    store : Store
        A store with several reviewers' verdicts, as after `merge_into`.
    class_name : str, optional
        The class whose verdicts to compare. By default it is the store's selected class.

    Returns
    -------
    list of Agreement
    """
    require_store(store)
    store = store.for_class(class_name)
    verdicts = _latest_verdicts(store)
    found = []
    for first, second in combinations(verdicts, 2):
        first_rows, first_labels = verdicts[first]
        second_rows, second_labels = verdicts[second]
        shared, in_first, in_second = np.intersect1d(first_rows, second_rows, return_indices=True)
        if len(shared):
            cells = LABEL_COUNT * first_labels[in_first] + second_labels[in_second]
            table = np.bincount(cells, minlength=LABEL_COUNT**2).reshape(LABEL_COUNT, LABEL_COUNT)
            found.append(Agreement(first, second, table, store.class_name))
    return found


def agreement_text(store: StoreView) -> str:
    """Return the text of every pair's agreement or, if there is none, what to do."""
    pairs = agreements(store)
    if not pairs:
        return (
            f"No two reviewers have judged the same clip for {store.class_name} yet."
            " Merge a colleague's store first."
        )
    return "\n\n".join(pair.text() for pair in pairs)


def _latest_verdicts(store: StoreView) -> dict[str, tuple[Ints, Ints]]:
    """Return, for each reviewer, the rows that they judged and their latest label for each."""
    events = store.events
    valid = store.valid_events(EventKind.VERDICT)
    # An action that settles a conflict has several events for one clip, one for each verdict that
    # it replaces. Actions are random 64-bit numbers, so this sum identifies the action and clip.
    keys = events.action[valid] + events.clip[valid].astype(np.uint64)
    _, key_of, event_counts = np.unique(keys, return_inverse=True, return_counts=True)
    newest_first = valid[event_counts[key_of] == 1][::-1]
    reviewers, reviewer_of = events.reviewer.factorize(newest_first)
    verdicts = {}
    for index, reviewer in enumerate(reviewers):
        own = newest_first[reviewer_of == index]
        rows, newest = np.unique(events.clip[own], return_index=True)
        verdicts[reviewer] = (rows, events.label[own[newest]].clip(0))
    return verdicts
