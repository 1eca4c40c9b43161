"""Commands that score clips."""

import json
from itertools import chain
from pathlib import Path
from typing import Any

import click

from whaleview.base.errors import require
from whaleview.base.report import figure_lines
from whaleview.cli import common
from whaleview.cli.common import Run, load_models

TITLES = {
    "unseen": "not trained on",
    "seen_out_of_fold": "trained on, by their out-of-fold scores",
    "seen": "trained on (these figures flatter the model)",
}


@click.command()
@common.paths
@common.model
@common.channel
@common.out("The CSV to write.")
def score(paths: tuple[Path, ...], model_name: str | None, channel: int, out: Path) -> None:
    """Score clips, and find the bounds of their calls."""
    from whaleview.detection.scoring import COLUMNS, score_rows
    from whaleview.importing.sources import read_as_clips
    from whaleview.tables.cells import write_cells

    with Run(out, *paths, model_name) as run:
        (model,), store = load_models(model_name), read_as_clips(paths, run.report, channel - 1)
        rows = score_rows(store, model, run.report, run.progress)
        first = next(rows, ())
        require(first, "No audio could be read.")
        write_cells(out, chain([COLUMNS, first], rows))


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
    pairs: tuple[str, ...],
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
    from whaleview.store.queries import labelled_rows

    with Run() as run:
        models, store = load_models(*model_names), run.read([source], tables, pairs)
        by_scan = bool(len(store.recordings) and (by_scan or tables or not len(store)))
        require(by_scan or len(labelled_rows(store)), "No clip is labelled 0 or 1. Give --labels.")
        results: list[dict[str, Any]] = []
        for score_table in scored(store, models, run.report, run.progress):
            results.append(
                {"model": score_table.model.name, **evaluate_clips(score_table, threshold)}
            )
            if by_scan:
                results[-1]["scan"] = evaluate_scan(
                    store, score_table.model, run.report, threshold, run.progress
                )
        run.say(
            json.dumps({"models": results}, indent=2)
            if as_json
            else "\n\n".join(map(_text, results))
        )


@click.command()
@common.source
@common.labels
@common.models
@common.out("The CSV to write.")
def suspects(
    source: Path,
    tables: tuple[Path, ...],
    pairs: tuple[str, ...],
    model_names: tuple[str, ...],
    out: Path,
) -> None:
    """Rank every labelled clip, the likeliest wrong label first."""
    from whaleview.detection.store_scoring import scored
    from whaleview.evaluation.suspects import suspects_table
    from whaleview.store.queries import labelled_rows
    from whaleview.tables.cells import write_cells

    with Run(out, source, *tables, *model_names) as run:
        models, store = load_models(*model_names), run.read([source], tables, pairs)
        require(len(labelled_rows(store)), "No clip is labelled 0 or 1. Give --labels.")
        write_cells(out, suspects_table(scored(store, models, run.report, run.progress)))


@click.command()
@common.store_argument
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
    store_path: Path, model_name: str | None, threshold: float | None, precision: float
) -> None:
    """Estimate precision from the verdicts of the window's random audit."""
    from whaleview.detection.store_scoring import scored
    from whaleview.evaluation.audit import estimate_precision

    with Run() as run:
        (score_table,) = scored(
            run.read([store_path]), load_models(model_name), run.report, run.progress
        )
        found = estimate_precision(
            score_table,
            score_table.model.card.threshold if threshold is None else threshold,
            precision,
        )
        run.say("\n".join(found.sentences(precision)))


def _text(result: dict[str, Any]) -> str:
    lines = []
    for noun, parts in (("clips", result), ("recordings", result.get("scan", {}))):
        for key, title in TITLES.items():
            if parts.get(key, {}).get(noun):
                lines += [f"{result['model']}: {noun} {title}", *figure_lines(parts[key])]
    return "\n".join(lines)
