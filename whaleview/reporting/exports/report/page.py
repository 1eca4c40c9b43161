"""Putting the report's sections together."""

import datetime
from collections.abc import Sequence
from string import Template

import numpy as np

import whaleview
from whaleview.base.files import bundled
from whaleview.base.report import counted
from whaleview.base.writing import write_whole
from whaleview.evaluation.audit import scan_precisions
from whaleview.evaluation.recall import stored_recalls
from whaleview.reporting.exports.report import examples, methods, presence, review, sites
from whaleview.reporting.exports.report.markup import (
    Html,
    date_text,
    element,
    joined,
    paragraphs,
    period_text,
    section,
)
from whaleview.reporting.exports.request import ExportRequest
from whaleview.reporting.presence import (
    Calendar,
    DayPresence,
    daily_presence,
    reported_classes,
)
from whaleview.store.deployments import deployment_of
from whaleview.store.paged_audio import searched_classes
from whaleview.store.queries import reviewable
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView


def write_page(request: ExportRequest) -> None:
    """Write the report of a season or, for a store with no dated recordings, of its review."""
    store = request.store
    class_names = [store.class_name] if request.class_name else reported_classes(store)
    views = [store.for_class(name) for name in class_names]
    rows_by_class = [request.rows[reviewable(view)[request.rows]] for view in views]
    estimates = {
        (detector, view.class_name): own
        for view in views
        for detector, own in scan_precisions(view).items()
    }
    findings = dict(
        zip(class_names, map(review.review_sentence, views, rows_by_class), strict=True)
    )
    audits = [review.precision_text(*key, own) for key, own in estimates.items()]
    recalls = [
        text
        for view in views
        for text in review.recall_texts(stored_recalls(view), view.class_name)
    ]
    audits += recalls
    review_sections = [
        methods.detectors_section(views),
        review.precision_section(estimates),
        review.recall_section(recalls),
        review.review_section(views, rows_by_class),
    ]
    # A season has too many verdicts to show them all, unless the user has chosen some.
    is_pictured = np.ones(len(store), bool)

    if np.isfinite(store.recordings.name_time).any():
        calendar = Calendar.of(store, check_files=False, progress=request.progress)
        request.report.notes += calendar.report.notes
        subjects = [view for view in views if _is_studied(view)] or views
        subject_names = [view.class_name for view in subjects]
        days_by_class = [daily_presence(view, calendar, request.needed) for view in subjects]
        deployments = [deployment_of(store, name) for name in calendar.deployments]
        projects = {site.details["project_name"] for site in deployments}
        title = f"Acoustic presence: {(len(projects) == 1 and projects.pop()) or _name(store)}"
        sections = [
            _summary(days_by_class, " ".join([findings[name] for name in subject_names] + audits)),
            sites.sites_section(calendar, deployments),
            sites.effort_section(calendar, subject_names),
            methods.methods_section(subjects, request.needed),
            *review_sections,
            *map(presence.presence_section, subjects, [calendar] * len(subjects), days_by_class),
            examples.example_calls(request, subjects, calendar),
        ]
        if len(request.rows) == store.clips.are_exported().sum():
            is_pictured = store.clips.recording == NO_RECORDING
    else:
        title = f"Review of {_name(store)}"
        sections = [section("Summary", paragraphs(*findings.values())), *review_sections]

    limit = examples.MAX_CLIP_PICTURES // len(views)
    for view, rows in zip(views, rows_by_class, strict=True):
        sections.append(examples.reviewed_clips(request, view, rows[is_pictured[rows]], limit))
    template = Template((bundled("resources") / "report.html").read_text("utf-8"))
    page = template.substitute(
        title=joined([title]),
        date=date_text(datetime.date.today()),
        version=whaleview.__version__,
        sections=joined(sections),
    )
    write_whole(request.out, page.encode(errors="backslashreplace"))


def _is_studied(view: StoreView) -> bool:
    """Return whether a class was searched for or is a species, unlike noise that was ruled out."""
    has_run = view.class_name in searched_classes(view)
    return bool(has_run or view.classes.require(view.class_name).source_code)


def _name(store: StoreView) -> str:
    return store.path.stem if store.path else "clips"


def _summary(days_by_class: Sequence[Sequence[DayPresence]], review_text: str) -> Html:
    days = days_by_class[0]
    dates = [day.date for day in days]
    site_count = len({day.deployment for day in days})
    hours = sum(day.hours_recorded for day in days)
    amount = f"{hours:,.0f} hours" if hours >= 10 else counted(round(60 * hours), "minute")
    effort = (
        f"This report covers {amount} of audio from {counted(site_count, 'site')}"
        f" ({period_text(min(dates), max(dates))})."
    )
    sentences = [
        element("li", presence.presence_sentence(own))
        for class_days in days_by_class
        for own in presence.by_site(class_days)
    ]
    return section(
        "Summary", paragraphs(effort), element("ul", *sentences), paragraphs(review_text)
    )
