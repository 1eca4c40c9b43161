"""The report's account of the review: its counts, the audit, and the reviewers' agreement."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.labels import CALL, NOT_CALL, POSSIBLE, UNLABELLED, label_name
from whaleview.base.report import counted
from whaleview.evaluation.agreement import LABELS_AS_SHOWN, Agreement, agreements
from whaleview.evaluation.audit import MIN_SAMPLE, PrecisionEstimate, is_reportable
from whaleview.evaluation.recall import MIN_CALLS, RecallEstimate
from whaleview.reporting.exports.report.markup import (
    Cell,
    Html,
    element,
    joined,
    paragraphs,
    period_text,
    section,
    table,
)
from whaleview.store.annotations import utc_datetime
from whaleview.store.queries import changed_rows
from whaleview.store.schema import EventKind
from whaleview.store.view import StoreView


def review_sentence(view: StoreView, rows: Ints) -> str:
    """Say how far the review of these clips has come, for one class."""
    reviewed = rows[view.reviewed[rows]]
    calls = int(np.sum(view.clips.label[reviewed] == CALL))
    return (
        f"Reviewers judged {len(reviewed):,} of {counted(len(rows), 'clip')} for"
        f" {view.class_name}, and confirmed {calls:,}."
    )


def precision_text(detector: str, class_name: str, audits: Sequence[PrecisionEstimate]) -> str:
    subject = f"The precision of {detector or 'the detector'} for {class_name}"
    if not audits:
        return f"{subject} has not been audited."
    sentences = [f"{subject} {_finding(one)}" for one in audits if is_reportable(one)]
    return " ".join(sentences) or (
        f"{subject} is not known: its audit has no random sample of {MIN_SAMPLE} detections yet."
    )


def _finding(estimate: PrecisionEstimate) -> str:
    low, high = estimate.interval
    sample = "an audit of all"
    if not estimate.is_complete:
        sample = f"a random sample of {estimate.judged + estimate.possible:,}"
    text = (
        f"was {estimate.precision:.1%} (95% interval {low:.1%} to {high:.1%}), in {sample} of its"
        f" {counted(estimate.detections, 'detection')}"
    )
    if estimate.threshold is not None:
        threshold = estimate.scale.threshold_text(estimate.threshold)
        text += f" at a threshold of {threshold}"
    if estimate.possible:
        text += f". This leaves out {estimate.possible:,} judged only possible"
    return f"{text}."


def precision_section(estimates: Mapping[tuple[str, str], Sequence[PrecisionEstimate]]) -> Html:
    """Give the audits' results for each detector and class, or say that there were none."""
    texts = [precision_text(*key, audits) for key, audits in estimates.items()]
    if any(is_reportable(one) for audits in estimates.values() for one in audits):
        texts.append(
            "Precision is the share of detections that are true calls. The interval is Wilson's."
            " It says nothing of the calls that the detector missed."
        )
    return section("Precision", paragraphs(*texts))


def recall_texts(estimates: Sequence[RecallEstimate], class_name: str) -> list[str]:
    """Give each estimate that is fit to be quoted, or say that there is none yet."""
    texts = [_recall_text(one, class_name) for one in estimates if one.is_reportable]
    if estimates and not texts:
        return [
            f"The recall for {class_name} is not known: its random pages do not have {MIN_CALLS}"
            " calls yet."
        ]
    return texts


def _recall_text(estimate: RecallEstimate, class_name: str) -> str:
    where = f" at {estimate.site}" if estimate.site else ""
    text = (
        f"The recall of {estimate.detector} for {class_name}{where} was {estimate.figure_text}: it"
        f" reported {estimate.found:,} of the {counted(estimate.calls, 'call')} on"
        f" {estimate.sample_text} ({estimate.audio_s / 60:,.1f} minutes of audio)."
    )
    if estimate.possible:
        text += f" This leaves out {estimate.possible:,} judged only possible."
    return text


def recall_section(texts: Sequence[str]) -> Html:
    """Give the results of the random pages, if any were looked through."""
    method = (
        "Recall is the share of calls that the detector reported, at the threshold of its search."
        " An analyst boxed every call on pages that were drawn at random from the searched audio,"
        " without seeing the detections. The interval allows for calls on one page being alike."
        " Calls that an analyst cannot see are not counted."
    )
    return section("Recall", paragraphs(*texts, method) if texts else "")


def review_section(views: Sequence[StoreView], rows_by_class: Sequence[Ints]) -> Html:
    """Count the labels and each reviewer's verdicts, and compare the reviewers."""
    counts = [_counts(view, rows) for view, rows in zip(views, rows_by_class, strict=True)]
    count_rows: list[list[Cell]] = [[title, *(one[title] for one in counts)] for title in counts[0]]
    reviewers = [_reviewer_rows(view) for view in views]
    pairs = [_agreement(pair, view.class_name) for view in views for pair in agreements(view)]
    no_pairs = paragraphs("No two reviewers judged the same clip, so their agreement is not known.")
    return section(
        "Review",
        element(
            "div",
            table(["", *(view.class_name for view in views)], [count_rows]),
            class_="whole narrow",
        ),
        table(["Reviewer", "Class", "Clips judged", "When"], reviewers, "Reviewers"),
        joined(pairs) or (no_pairs if any(reviewers) else ""),
    )


def _counts(view: StoreView, rows: Ints) -> dict[str, int]:
    clips = view.clips
    counts = {
        "Clips": len(rows),
        "Reviewed": int(view.reviewed[rows].sum()),
        "Changed by review": int(np.isin(rows, changed_rows(view)).sum()),
        "In conflict": int(clips.conflict[rows].sum()),
    }
    titles = {CALL: "yes", NOT_CALL: "no", POSSIBLE: "possible", UNLABELLED: "unlabelled"}
    for label, title in titles.items():
        counts[f"Now {title}"] = int(np.sum(clips.label[rows] == label))
    return counts


def _reviewer_rows(view: StoreView) -> list[list[Cell]]:
    events = view.events
    verdicts = view.valid_events(EventKind.VERDICT)
    reviewers, reviewer_of = events.reviewer.factorize(verdicts)
    rows: list[list[Cell]] = []
    for index, reviewer in enumerate(reviewers):
        own = verdicts[reviewer_of == index]
        times_s = events.time[own]
        period = period_text(*(utc_datetime(one).date() for one in (times_s.min(), times_s.max())))
        clip_count = len(np.unique(events.clip[own]))
        rows.append([reviewer or "not named", view.class_name, clip_count, period])
    return rows


def _agreement(pair: Agreement, class_name: str) -> Html:
    total = int(pair.table.sum())
    kappa = "not defined" if math.isnan(pair.kappa) else f"{pair.kappa:.3f}"
    caption = (
        f"{pair.first} (rows) and {pair.second} (columns) agree on {np.trace(pair.table):,} of"
        f" {counted(total, 'clip')}: Cohen's kappa {kappa}"
    )
    names = [label_name(label, class_name) for label in LABELS_AS_SHOWN]
    cells = pair.table[np.ix_(LABELS_AS_SHOWN, LABELS_AS_SHOWN)].tolist()
    rows = [[name, *counts] for name, counts in zip(names, cells, strict=True)]
    return element("div", table(["", *names], [rows], caption), class_="whole narrow")
