"""The audio that analysts have paged through, as runs and coverage like a detector's.

`/pages` is only added to, as the events are, so that a merge cannot bring back a page that was
withdrawn. The runs and their coverage are computed from it.
"""

import secrets
import time
from typing import Protocol

import numpy as np

from whaleview.base.arrays import Mask
from whaleview.store.classes import Classes
from whaleview.store.runs import run_id
from whaleview.store.season_schema import Coverage, DetectorKind, Outcome, PagePurpose, Pages, Runs


class SearchTables(Protocol):
    """A store, or its contents."""

    @property
    def classes(self) -> Classes: ...
    @property
    def runs(self) -> Runs: ...
    @property
    def coverage(self) -> Coverage: ...
    @property
    def pages(self) -> Pages: ...


def standing_pages(
    store: SearchTables, purpose: PagePurpose, class_name: str | None = None
) -> Mask:
    """Return which rows are of pages that were turned for this purpose, and not withdrawn.

    A page no longer stands if its class's band has since been widened beyond what it showed.
    """
    pages = store.pages
    is_standing = np.zeros(len(pages), bool)
    for one in store.classes.all() if len(pages) else []:
        if class_name in (None, one.name):
            shows_band = (pages.low_hz <= one.low_hz) & (pages.high_hz >= one.high_hz)
            is_standing |= pages.class_name.equals(one.name) & shows_band
    is_standing &= pages.purpose.equals(purpose) & (pages.replaces == 0)
    return np.asarray(is_standing & ~np.isin(pages.action, pages.replaces[pages.replaces != 0]))


def paged_effort(store: SearchTables) -> tuple[Runs, Coverage]:
    """Return a run for each analyst and class, and what those runs cover."""
    pages = store.pages.take(standing_pages(store, PagePurpose.EFFORT))
    pairs = pages.reviewer.ranks().astype(np.int64) * len(pages) + pages.class_name.ranks()
    _, firsts, run_of_page = np.unique(pairs, return_index=True, return_inverse=True)
    runs = Runs()
    for first in firsts.tolist():
        sound_class = store.classes.require(pages.class_name[first])
        run = Runs(
            1,
            kind=DetectorKind.PERSON,
            detector=pages.reviewer[first],
            class_name=sound_class.name,
            low_hz=sound_class.low_hz,
            high_hz=sound_class.high_hz,
            time=pages.time[first],
        )
        run.put("id", 0, run_id(run))
        runs.extend(run)
    columns = {name: pages.array(name) for name in ("recording", "channel", "start", "end")}
    coverage = Coverage(len(pages), run=runs.id[run_of_page], **columns)
    coverage.put("outcome", pages.outdated == 1, Outcome.OUTDATED)
    return runs, coverage


def all_effort(store: SearchTables) -> tuple[Runs, Coverage]:
    """Return the detectors' runs and coverage, followed by the analysts'."""
    if not len(store.pages):
        return store.runs, store.coverage
    runs, coverage = paged_effort(store)
    return Runs.concatenate([store.runs, runs]), Coverage.concatenate([store.coverage, coverage])


def searched_classes(store: SearchTables) -> set[str]:
    """Return the classes for which a detector or an analyst has searched."""
    paged, _ = store.pages.class_name.factorize(standing_pages(store, PagePurpose.EFFORT))
    return {*store.runs.class_name.tolist(), *paged}


def withdrawal_of(pages: Pages, chosen: Mask) -> Pages:
    """Return the rows that withdraw each page that has one of the chosen rows."""
    withdrawn = pages.take(np.isin(pages.action, pages.action[chosen]))
    return withdrawn.with_columns(replaces=withdrawn.action)


def as_one_action(pages: Pages, **columns: object) -> Pages:
    """Return these rows as a new action that is made now, with any other columns set."""
    own = {"action": 1 + secrets.randbits(63), "part": np.arange(len(pages)), "time": time.time()}
    return Pages(len(pages), **{**pages.arrays(), **own, **columns})
