"""How far reviewers agree."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, label_name
from whaleview.store import event_state
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView

ORDER = (CALL, NOT_CALL, POSSIBLE)


@dataclass(frozen=True, eq=False)
class Agreement:
    first: str
    second: str
    table: Ints  # (3, 3), indexed by the first's label and then the second's

    @property
    def kappa(self) -> float:
        """Cohen's. NaN if both gave one and the same label throughout."""
        shares = self.table / self.table.sum()
        chance = shares.sum(axis=0) @ shares.sum(axis=1)
        return float((np.trace(shares) - chance) / (1 - chance)) if chance < 1 else np.nan

    def text(self) -> str:
        kappa = "not defined" if np.isnan(self.kappa) else f"{self.kappa:.3f}"
        lines = [
            (
                f"{self.first} (rows) and {self.second} (columns): {self.table.sum():,} clips,"
                f" kappa {kappa}"
            ),
            " " * 12 + "".join(f"{label_name(label):>13}" for label in ORDER),
        ]
        for own in ORDER:
            lines.append(
                f"{label_name(own):>12}" + "".join(f"{self.table[own, x]:>13,}" for x in ORDER)
            )
        return "\n".join(lines)


def agreements(store: StoreView) -> list[Agreement]:
    """For each two reviewers who judged the same clips. A verdict that settled a conflict is left
    out, so that settling does not raise the figure."""
    events = store.events
    live = event_state.valid_events(events, store.clips, np.arange(len(events)), EventKind.VERDICT)
    keys = events.action[live] + events.clip[live].astype(np.uint64)
    _, which, replaced = np.unique(keys, return_inverse=True, return_counts=True)
    live = live[replaced[which] == 1][::-1]
    latest = {}
    for reviewer in events.reviewer.factorize(live)[0]:
        own = live[events.reviewer.equals(reviewer, live)]
        rows, last = np.unique(events.clip[own], return_index=True)
        latest[reviewer] = rows, events.label[own[last]].clip(0)
    found = []
    for first, second in combinations(latest, 2):
        shared, ours, theirs = np.intersect1d(
            latest[first][0], latest[second][0], return_indices=True
        )
        if len(shared):
            cells = 3 * latest[first][1][ours] + latest[second][1][theirs]
            found.append(Agreement(first, second, np.bincount(cells, minlength=9).reshape(3, 3)))
    return found


def agreement_text(store: StoreView) -> str:
    none = "No two reviewers have judged the same clip yet. Merge a colleague's store first."
    return "\n\n".join(one.text() for one in agreements(store)) or none
