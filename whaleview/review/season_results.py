"""Everything that the Results workspace shows, computed from a snapshot."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import numpy as np

from whaleview.base.errors import WhaleviewError
from whaleview.base.labels import UNLABELLED
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.charts.chart import Chart
from whaleview.evaluation import audit
from whaleview.evaluation.recall import estimate_recall, has_recall_pages
from whaleview.reporting.presence import (
    Calendar,
    DayPresence,
    daily_presence,
    hourly_calls,
    presence_table,
)
from whaleview.reporting.presence_charts import hourly_chart
from whaleview.review.sites import ALL_SITES
from whaleview.review.snapshot import ReviewSnapshot
from whaleview.store.paged_audio import searched_classes
from whaleview.store.view import StoreView
from whaleview.tables.cells import write_cells


class MissingStep(Enum):
    """What must be done before there are any results."""

    RECORDINGS = auto()
    TIMES = auto()  # the names give no time, or no zone
    SCAN = auto()


@dataclass(frozen=True)
class SiteTotals:
    """One site's days, added up."""

    hours_recorded: float
    hours_scanned: float
    calls: int
    unreviewed: int
    day_counts: Mapping[str, int]  # by category

    @classmethod
    def of(cls, days: Sequence[DayPresence]) -> "SiteTotals":
        return cls(
            hours_recorded=sum(day.hours_recorded for day in days),
            hours_scanned=sum(day.hours_scanned for day in days),
            calls=sum(day.calls for day in days),
            unreviewed=sum(day.unreviewed for day in days),
            day_counts=Counter(day.presence for day in days),
        )


@dataclass(frozen=True, eq=False)
class NoResults:
    step: MissingStep
    advice: str


@dataclass(frozen=True, eq=False)
class SeasonResults:
    """The results for the chosen class, at the chosen site or at all."""

    class_name: str
    calendar: Calendar
    days: Sequence[DayPresence]
    totals: Mapping[str, SiteTotals]  # by site
    hourly_charts: Mapping[str, Chart]
    precision: str
    recall: str


def season_results(
    snapshot: ReviewSnapshot,
    site: str,
    calls_needed: int,
    earlier: Calendar | None,
    progress: Progress,
) -> SeasonResults | NoResults:
    """Compute the results. An `earlier` calendar saves the slow part, if it still holds."""
    store = snapshot.store
    if not len(store.recordings) and not len(store):
        return NoResults(
            MissingStep.RECORDINGS, "There are no recordings yet. Open a folder of them."
        )
    try:
        calendar = earlier.updated(store) if earlier else Calendar.of(store, progress=progress)
    except WhaleviewError as error:
        return _without_times(store, error)
    candidates = np.flatnonzero(store.candidates)
    has_run = store.class_name in searched_classes(store)
    if len(store.recordings) and not has_run and not calendar.count(candidates).any():
        advice = f"The recordings have not been scanned for {store.class_name} yet."
        return NoResults(MissingStep.SCAN, advice)
    progress("Counting the calls", 0.5)
    sites = [name for name in calendar.deployments if site in (ALL_SITES, name)]
    days = _days_at(site, store, calendar, calls_needed)
    totals: dict[str, SiteTotals] = {}
    charts = {}
    for name in sites:
        progress("Counting the calls", 0.5 + 0.5 * len(totals) / len(sites))
        totals[name] = SiteTotals.of([day for day in days if day.deployment == name])
        charts[name] = hourly_chart(hourly_calls(store, calendar, name))
    precision = _precision(snapshot, site)
    recall = _recall(snapshot, site)
    return SeasonResults(store.class_name, calendar, days, totals, charts, precision, recall)


def write_daily_table(
    store: StoreView, site: str, calls_needed: int, out: Path, progress: Progress
) -> Report:
    """Write a site's days as CSV. The files are looked at again, since this is sent to others."""
    calendar = Calendar.of(store, progress=progress)
    days = _days_at(site, store, calendar, calls_needed)
    write_cells(out, presence_table(days), for_excel=True)
    return calendar.report


def _days_at(site: str, store: StoreView, calendar: Calendar, needed: int) -> list[DayPresence]:
    days = daily_presence(store, calendar, needed)
    return [day for day in days if site in (ALL_SITES, day.deployment)]


def _without_times(store: StoreView, error: WhaleviewError) -> NoResults:
    if len(store.recordings):
        return NoResults(MissingStep.TIMES, str(error))
    advice = "Daily presence is made from long recordings, and this store has only short clips."
    return NoResults(MissingStep.RECORDINGS, advice)


def _precision(snapshot: ReviewSnapshot, site: str) -> str:
    table = snapshot.detector
    if not audit.can_be_audited(table) or np.all(audit.audit_labels(table.store) == UNLABELLED):
        return "Precision: not known yet. The random audit estimates it."
    if snapshot.audit_needs_scoring and not snapshot.is_fully_scored:
        return "Precision: it will appear when every clip has been scored."
    estimate = snapshot.precision_at(site)
    sentences = [estimate.sentences()[0]]
    if snapshot.chosen_threshold is not None:
        threshold = table.scale.threshold_text(snapshot.chosen_threshold)
        sentences.append(f"The threshold is {threshold}.")
    return " ".join(sentences + estimate.waiting_sentences())


def _recall(snapshot: ReviewSnapshot, site: str) -> str:
    if not has_recall_pages(snapshot.store):
        return "Recall: not known yet. Random pages estimate it."
    estimate = estimate_recall(snapshot.detector, snapshot.chosen_threshold, site)
    return " ".join(estimate.sentences())
