"""Commands that score clips."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whaleview.base.errors import require
from whaleview.base.report import figure_lines
from whaleview.cli import common
from whaleview.cli.common import Run, load_models

if TYPE_CHECKING:
    from whaleview.store.view import StoreView

# The heading for each group of figures that `evaluate` prints.
TITLES = {
    "unseen": "not trained on",
    "seen_out_of_fold": "trained on, by their out-of-fold scores",
    "seen": "trained on (so these figures are optimistic)",
}


@click.command()
@common.paths
@common.model
@common.channel
@common.out("The CSV to write.")
def score(paths: tuple[Path, ...], model_name: str | None, channel: int | None, out: Path) -> None:
    """Score clips, and find the bounds of their calls."""
    from whaleview.detection.score_listing import score_listing
    from whaleview.importing.sources import read_as_clips
    from whaleview.tables.cells import write_cells

    with Run(out, *paths, model_name) as run:
        (model,) = load_models(model_name)
        store = read_as_clips(paths, run.report, common.channel_index(channel))
        write_cells(out, score_listing(store, model, run.report, run.progress))


@click.command()
@common.source
@common.labels
@common.models
@common.threshold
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
    threshold: float | None,
    by_scan: bool,
    as_json: bool,
) -> None:
    """Measure models against labels, with the clips that they were trained on kept apart.

    Recordings with a table of annotations are scanned, and the detections judged against the table.
    """
    from whaleview.detection.store_scoring import scored
    from whaleview.evaluation.accuracy import evaluate_clips, evaluate_scan

    with Run() as run:
        models = load_models(*model_names)
        store = run.read_for_models(models, source, tables, reading, class_name)
        wants_scan = by_scan or len(tables) > 0 or len(store) == 0
        must_scan = wants_scan and len(store.recordings) > 0
        if not must_scan:
            _require_labels(store)
        results = []
        for score_table in scored(store, models, run.report, run.progress):
            model = score_table.model
            result: dict[str, Any] = {
                "model": model.name,
                "model_class": model.card.class_name,
                "class": store.class_name,
                **evaluate_clips(score_table, threshold, class_name),
            }
            if must_scan:
                result["scan"] = evaluate_scan(
                    store, model, run.report, threshold, run.progress, class_name
                )
            results.append(result)
        if as_json:
            run.say(json.dumps({"models": results}, indent=2))
        else:
            run.say("\n\n".join(map(_evaluation_text, results)))


@click.command()
@common.source
@common.labels
@common.models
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
    from whaleview.evaluation.suspects import suspects_table
    from whaleview.tables.cells import write_cells

    with Run(out, source, *tables, *model_names) as run:
        models = load_models(*model_names)
        store = run.read_for_models(models, source, tables, reading, class_name)
        _require_labels(store)
        score_tables = scored(store, models, run.report, run.progress)
        write_cells(out, suspects_table(score_tables, class_name))


@click.command()
@common.store_argument
@common.class_option
@common.model
@common.threshold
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
    """Estimate precision from the verdicts of the window's random audit."""
    from whaleview.detection.store_scoring import scored
    from whaleview.evaluation.audit import estimate_precision

    with Run() as run:
        (model,) = load_models(model_name)
        store = run.read_or_prefer(
            model.card.class_name, store_path, (), common.TableReading({}, {}), class_name
        )
        (score_table,) = scored(store, model, run.report, run.progress)
        estimate = estimate_precision(score_table, threshold, precision, class_name=class_name)
        if not score_table.is_for_class:
            run.report.notes.append(
                f"This is about the store's scans for {store.class_name}, not {model.name}."
            )
        run.say("\n".join(estimate.sentences(precision)))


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
                lines += figure_lines(figures)
    return "\n".join(lines)
