"""Commands that score clips."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whaleview.base.errors import require
from whaleview.base.report import counted, figure_lines, some_of
from whaleview.cli import common
from whaleview.cli.common import Run, load_models

if TYPE_CHECKING:
    from whaleview.detection.detector_scores import DetectorScores
    from whaleview.evaluation.review_saving import ReviewSaved
    from whaleview.evaluation.side_by_side import DetectorComparison
    from whaleview.models.classifier import Classifier
    from whaleview.store.store import Store
    from whaleview.store.view import StoreView

# The heading for each group of figures that `evaluate` prints.
TITLES = {
    "unseen": "not trained on",
    "seen_out_of_fold": "trained on, by their out-of-fold scores",
    "seen": "trained on (so these figures are optimistic)",
}


@click.command()
@common.paths
@common.class_models
@common.channel
@common.out("The CSV to write.")
def score(
    paths: tuple[Path, ...], model_names: tuple[str, ...], channel: int | None, out: Path
) -> None:
    """Score clips, and find the bounds of their calls."""
    from whaleview.detection.score_listing import score_listing
    from whaleview.importing.sources import read_as_clips
    from whaleview.tables.cells import write_cells

    with Run(out, *paths, *model_names) as run:
        models = load_models(*model_names)
        store = read_as_clips(paths, run.report, common.channel_index(channel))
        write_cells(out, score_listing(store, models, run.report, run.progress))


@click.command()
@common.source
@common.labels
@common.detectors
@common.thresholds
@click.option(
    "--scan",
    "by_scan",
    is_flag=True,
    help="Scan a store's recordings too, and judge that against its calls.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def evaluate(
    source: Path,
    tables: tuple[Path, ...],
    reading: common.TableReading,
    class_name: str | None,
    model_names: tuple[str, ...],
    thresholds: tuple[float, ...],
    by_scan: bool,
    as_json: bool,
) -> None:
    """Measure models and detectors against labels, and compare them.

    The clips that a model was trained on are kept apart. Recordings with a table of annotations are
    scanned, and the detections judged against the table. Models of several classes are each
    measured on their own, and then together in a confusion matrix.
    """
    from whaleview.detection.store_scoring import scored
    from whaleview.evaluation.accuracy import evaluate_clips, evaluate_scan
    from whaleview.evaluation.review_saving import saving_sentences
    from whaleview.evaluation.side_by_side import compare_detectors

    with Run() as run:
        store, detectors = run.read_for_detectors(
            model_names, source, tables, reading, class_name, allows_several_classes=True
        )
        wants_scan = by_scan or len(tables) > 0 or len(store) == 0
        has_model = not all(isinstance(detector, str) for detector in detectors)
        must_scan = wants_scan and has_model and len(store.recordings) > 0
        if not must_scan:
            _require_labels(store)
        score_tables = scored(store, detectors, run.report, run.progress)
        own_thresholds = common.thresholds_for(score_tables, thresholds)
        measured = [
            (_beside_own_class(table) if class_name is None else table, threshold)
            for table, threshold in zip(score_tables, own_thresholds, strict=True)
        ]
        if not must_scan:
            for table, _ in measured:
                _require_labels(table.store)
        results = []
        for table, threshold in measured:
            model = _model_of(table)
            result: dict[str, Any] = {
                "model": table.name,
                "model_class": model.card.class_name if model else store.class_name,
                "class": table.store.class_name,
                "lower_is_better": table.scale.lower_is_better,
                **evaluate_clips(table, threshold, class_name),
            }
            if must_scan and model:
                scan_threshold = threshold if thresholds else None
                result["scan"] = evaluate_scan(
                    table.store, model, run.report, scan_threshold, run.progress, class_name
                )
            results.append(result)
            run.report.notes += result["notes"]
        comparisons = [
            compare_detectors(first, second, (of_first, of_second), class_name)
            for (first, of_first), (second, of_second) in combinations(measured, 2)
            if first.store.class_name == second.store.class_name
        ]
        savings = [
            saved
            for name in dict.fromkeys(table.store.class_name for table, _ in measured)
            for saved in _savings(
                [pair for pair in measured if pair[0].store.class_name == name], class_name
            )
        ]
        confusion = _confusion(run, measured, must_scan, thresholds)
        if as_json:
            everything = {
                "models": results,
                "comparisons": comparisons,
                "review_saved": savings,
                "confusion": confusion,
            }
            run.say(json.dumps(everything, indent=2))
        else:
            texts = [*map(_evaluation_text, results), *map(_comparison_text, comparisons)]
            texts += ["\n".join(saving_sentences(saved)) for saved in savings]
            texts += _confusion_texts(confusion) if confusion else []
            run.say("\n\n".join(filter(None, texts)))


@click.command()
@common.source
@common.labels
@common.detectors
@common.out("The CSV to write.")
def suspects(
    source: Path,
    tables: tuple[Path, ...],
    reading: common.TableReading,
    class_name: str | None,
    model_names: tuple[str, ...],
    out: Path,
) -> None:
    """Rank every labelled clip, the likeliest wrong label first."""
    from whaleview.detection.store_scoring import scored
    from whaleview.evaluation.run_notes import run_notes
    from whaleview.evaluation.suspects import suspects_table
    from whaleview.tables.cells import write_cells

    with Run(out, source, *tables, *model_names) as run:
        store, detectors = run.read_for_detectors(model_names, source, tables, reading, class_name)
        _require_labels(store)
        score_tables = scored(store, detectors, run.report, run.progress)
        run.report.notes += [note for table in score_tables for note in run_notes(table)]
        write_cells(out, suspects_table(score_tables, class_name))


@click.command()
@common.store_argument
@common.class_option
@click.option(
    "--model",
    "model_name",
    metavar="MODEL",
    help="A model file, a sample model's name, or a detector in the store."
    " [default: the store's only run, if that was imported, or else the default model]",
)
@click.option(
    "--threshold",
    type=float,
    help="A model's probability, or a score in a detector's own units."
    " [default: a model's own, and all that a detector reported]",
)
@click.option(
    "--precision",
    type=click.FloatRange(0, 1),
    default=0.9,
    show_default=True,
    help="The precision wanted.",
)
def audit(
    store_path: Path,
    class_name: str | None,
    model_name: str | None,
    threshold: float | None,
    precision: float,
) -> None:
    """Estimate one detector's precision and recall, from the window's audit and random pages."""
    from whaleview.detection.detector_names import names_a_model, only_imported_detector
    from whaleview.detection.run_scores import RunScores
    from whaleview.detection.score_table import ScoreTable
    from whaleview.detection.store_scoring import scored
    from whaleview.evaluation.audit import estimate_precision
    from whaleview.evaluation.recall import has_recall_pages
    from whaleview.store.runs import detector_names

    with Run() as run:
        reading = common.TableReading({}, {})
        table: DetectorScores
        if model_name and not names_a_model(model_name):
            store, named = run.read_for_detectors([model_name], store_path, (), reading, class_name)
            (table,) = scored(store, named, run.report, run.progress)
        else:
            (model,) = load_models(model_name)
            store = run.read_or_prefer(model.card.class_name, store_path, (), reading, class_name)
            if not model_name and class_name is None and len(store.runs) == 1:
                _select_class_of_imported_run(run, store)
            if not model_name and (only := only_imported_detector(store)):
                table = RunScores(store, only)
            else:
                imported = detector_names(store.runs, store.class_name, only_imported=True)
                if imported and not model_name:
                    run.report.notes.append(f"To audit {some_of(imported)}, give --model NAME.")
                (table,) = scored(store, model, run.report, run.progress)
        estimate = estimate_precision(table, threshold, precision, class_name=class_name)
        if isinstance(table, ScoreTable) and not table.is_for_class:
            run.report.notes.append(
                f"This is about the store's scans for {store.class_name}, not {table.name}."
            )
        run.report.notes += estimate.warnings
        sentences = estimate.sentences(precision)
        if has_recall_pages(table.store):
            sentences += _recall_sentences(table, threshold)
        run.say("\n".join(sentences))


def _recall_sentences(table: DetectorScores, threshold: float | None) -> list[str]:
    from whaleview.evaluation.recall import recalls_by_site

    lines = []
    for estimate in recalls_by_site(table, threshold):
        where = [f"At {estimate.site}:"] if estimate.site else []
        lines.append(" ".join(where + estimate.sentences()))
    return lines


def _select_class_of_imported_run(run: Run, store: Store) -> None:
    from whaleview.store.season_schema import DetectorKind

    class_name = store.runs.class_name[0]
    if store.runs.kind[0] == DetectorKind.TABLE and class_name != store.class_name:
        store.select_class(class_name)
        run.report.notes.append(f"The labels are those for {class_name}.")


def _model_of(table: DetectorScores) -> Classifier | None:
    from whaleview.detection.score_table import ScoreTable

    return table.model if isinstance(table, ScoreTable) else None


def _beside_own_class(table: DetectorScores) -> DetectorScores:
    from whaleview.detection.model_arguments import class_of_model

    model = _model_of(table)
    name = class_of_model(model, table.store) if model else None
    is_selected = name in (None, table.store.class_name)
    return table if is_selected else table.snapshot(table.store.for_class(name))


def _confusion(
    run: Run,
    measured: Sequence[tuple[DetectorScores, float | None]],
    must_scan: bool,
    given_thresholds: Sequence[float],
) -> dict[str, Any] | None:
    """Return the confusion between the first model of each class, if there are several classes."""
    from whaleview.evaluation.class_confusion import class_confusion, scan_confusion

    firsts: dict[str, tuple[DetectorScores, float | None, Classifier]] = {}
    for table, threshold in measured:
        if model := _model_of(table):
            firsts.setdefault(table.store.class_name, (table, threshold, model))
    if len(firsts) < 2:
        return None
    tables, thresholds, models = zip(*firsts.values(), strict=True)
    confusion: dict[str, Any] = {"models": [model.name for model in models]}
    confusion |= class_confusion(tables, thresholds)
    if must_scan:
        for_scan = thresholds if given_thresholds else None
        scanned = scan_confusion(tables[0].store, models, run.report, for_scan, run.progress)
        confusion["scan"] = {"unseen": scanned["unseen"], "seen": scanned["seen"]}
    return confusion


def _confusion_texts(confusion: dict[str, Any]) -> list[str]:
    from whaleview.evaluation.class_confusion import confusion_lines

    texts = []
    for noun, groups in {"clips": confusion, "recordings": confusion.get("scan", {})}.items():
        for key, title in TITLES.items():
            if any(map(any, groups.get(key, []))):
                lines = [
                    f"Confusion: {noun} {title}",
                    "  A row for each true class, and a column for each likeliest class.",
                    *confusion_lines(confusion["classes"], groups[key]),
                ]
                if noun == "recordings":
                    lines.append("  The last column has missed calls, the last row false alarms.")
                texts.append("\n".join(lines))
    if count := confusion["left_out"]:
        clips = counted(count, "labelled clip")
        texts.append(f"Left out of the confusion, for want of a score or of a label: {clips}.")
    return texts


def _savings(
    measured: Sequence[tuple[DetectorScores, float | None]], class_name: str | None
) -> list[ReviewSaved]:
    """Pair each model with each detector that was named or, if none was, each imported one."""
    from whaleview.detection.run_scores import RunScores
    from whaleview.evaluation.review_saving import review_saved
    from whaleview.store.runs import detector_names

    store = measured[0][0].store
    imported = detector_names(store.runs, store.class_name, only_imported=True)
    named = [pair for pair in measured if isinstance(pair[0], RunScores)]
    return [
        review_saved(model, detector, threshold, class_name)
        for detector, threshold in named or [(RunScores(store, name), None) for name in imported]
        for model, _ in measured
        if not isinstance(model, RunScores)
    ]


def _require_labels(store: StoreView) -> None:
    from whaleview.store.queries import labelled_rows, training_labels

    require(
        len(labelled_rows(training_labels(store))),
        f"No clip is labelled 0 or 1 for {store.class_name}. Give --labels.",
    )


def _evaluation_text(result: dict[str, Any]) -> str:
    """Format one model's figures, leaving out the groups that have no clips or recordings."""
    groups_of = {"clips": result, "recordings": result.get("scan", {})}
    lines = []
    for noun, groups in groups_of.items():
        for key, title in TITLES.items():
            figures = groups.get(key, {})
            if figures.get(noun):
                lines.append(f"{result['model']}: {noun} {title}")
                lines += figure_lines({**figures, **_threshold_figure(result, noun)})
    return "\n".join(lines)


def _threshold_figure(result: dict[str, Any], noun: str) -> dict[str, object]:
    """Return the threshold that the clips' counts are at. A scan's figures have their own."""
    threshold = result["threshold"]
    if noun != "clips":
        return {}
    if threshold is None:
        return {"threshold": "none: every detection counts"}
    return {"threshold": f"{threshold:g} or lower" if result["lower_is_better"] else threshold}


def _comparison_text(comparison: DetectorComparison) -> str:
    if not comparison["clips"]:
        return ""
    figures = {name: value for name, value in comparison.items() if name not in ("first", "second")}
    title = (
        f"{comparison['first']} (first) minus {comparison['second']} (second), on the same clips"
    )
    return "\n".join([title, *figure_lines(figures)])
