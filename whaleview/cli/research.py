"""Commands for studying models and data."""

from pathlib import Path

import click

from whaleview.base.errors import require
from whaleview.cli import common
from whaleview.cli.common import Run, load_models


@click.command()
@common.source
@common.labels
@click.option(
    "--recipe",
    "recipe_name",
    required=True,
    metavar="NAME",
    help="A recipe of the kind 'pair' or 'psk'.",
)
@common.changes
@click.option(
    "--states",
    type=int,
    multiple=True,
    help="A number of states to try. [default: those of the thesis's table 6.1]",
)
@click.option(
    "--components",
    type=int,
    multiple=True,
    help="A number of components to try. [default: those of table 6.1, or 16 to 256 for psk]",
)
@click.option(
    "--svm-c",
    "svm_cs",
    type=float,
    multiple=True,
    help="For a psk recipe, a value of the SVM's C to try. [default: 0.00001 to 1]",
)
@click.option("--figure", type=common.PATH, help="Save the heat map, as PNG, SVG or PDF.")
@common.out("Save the best pair as a model file.", required=False)
def select(
    source: Path,
    tables: tuple[Path, ...],
    reading: common.TableReading,
    class_name: str | None,
    recipe_name: str,
    changes: tuple[str, ...],
    states: tuple[int, ...],
    components: tuple[int, ...],
    svm_cs: tuple[float, ...],
    figure: Path | None,
    out: Path | None,
) -> None:
    """Train a grid of sizes and try every pair. After an interruption, run it again to carry on."""
    from whaleview.charts.figures import save_charts
    from whaleview.models.files import check_model_output, save_model
    from whaleview.training import selection
    from whaleview.training.recipes import load_recipe, parse_changes

    if out:
        check_model_output(out, [source, *tables, Path(recipe_name)])
    recipe = load_recipe(recipe_name).changed(parse_changes(changes))
    with Run(figure) as run:
        store = run.read([source], tables, reading, class_name)
        result = selection.select(
            store, recipe, states, components, run.report, run.progress, class_name, svm_cs
        )
        run.say(result.text())
        if out:
            save_model(result.model, out)
        if figure:
            save_charts(result.chart(), figure)


@click.command()
@common.source
@common.labels
@common.changes
@click.option(
    "--section",
    "sections",
    type=click.Choice(["6.3", "6.4"]),
    multiple=True,
    help="6.4 is the further analysis. 6.3 is the Kaggle results, which take six times as long."
    " Repeat it for both. [default: 6.4, and with --test also 6.3]",
)
@click.option(
    "--test",
    type=common.PATH,
    metavar="SOURCE",
    help="Other clips to test on in section 6.3. [default: a third of SOURCE, held out]",
)
@click.option(
    "--test-labels",
    "test_tables",
    **common.PATHS,
    multiple=True,
    metavar="TABLE",
    help="A table of the test clips' labels, which is read as --labels is.",
)
@common.out("The folder to write to.")
def reproduce(
    source: Path,
    tables: tuple[Path, ...],
    reading: common.TableReading,
    class_name: str | None,
    changes: tuple[str, ...],
    sections: tuple[str, ...],
    test: Path | None,
    test_tables: tuple[Path, ...],
    out: Path,
) -> None:
    """Redo the tables and figures of the thesis's section 6.4, or of 6.3."""
    from whaleview.training import reproducing
    from whaleview.training.recipes import parse_changes

    require(test or not test_tables, "Give the clips that --test-labels is about, with --test.")
    order = reproducing.sections_in_order(sections or None, has_test=test is not None)
    with Run() as run:
        store = run.read([source], tables, reading, class_name)
        test_class = class_name if test_tables else None
        test_store = run.read([test], test_tables, reading, test_class) if test else None
        selections = reproducing.reproduce(
            store,
            out,
            parse_changes(changes),
            run.report,
            run.progress,
            sections=order,
            test=test_store,
        )
        texts = [selection.text() for selection in selections]
        for index, section in enumerate(order):
            first = index * len(reproducing.SELECTED_RECIPES)
            texts[first] = f"Section {section}\n\n{texts[first]}"
        if not sections and not test:
            texts.append("For section 6.3's tables, run this again with --section 6.3.")
        run.say("\n\n".join(texts))


@click.command()
@click.argument("view", type=click.Choice(["evaluation", "averages", "states", "paths", "clip"]))
@common.source
@common.labels
@common.detectors
@common.thresholds
@click.option("--clip", "name", help="For the view 'clip': its name. [default: the first]")
@common.out("The figure to write: PNG, SVG or PDF.")
def plot(
    view: str,
    source: Path,
    tables: tuple[Path, ...],
    reading: common.TableReading,
    class_name: str | None,
    model_names: tuple[str, ...],
    thresholds: tuple[float, ...],
    name: str | None,
    out: Path,
) -> None:
    """Draw one of the window's views for a paper."""
    import numpy as np

    from whaleview.charts.figures import save_charts
    from whaleview.detection.store_scoring import scored
    from whaleview.evaluation.charts import LabelledScores, evaluation_charts
    from whaleview.importing.clip_loading import load_clip
    from whaleview.inspection.clip_boxes import own_box
    from whaleview.inspection.clip_charts import clip_charts
    from whaleview.inspection.densities import model_pages
    from whaleview.inspection.state_paths import trace_paths
    from whaleview.inspection.survey import survey

    with Run(out, source, *tables) as run:
        if view == "evaluation":
            store, detectors = run.read_for_detectors(
                model_names, source, tables, reading, class_name
            )
        else:
            models = load_models(*model_names)
            model = models[0]
            store = run.read_or_prefer(model.card.class_name, source, tables, reading, class_name)
        require(len(store), "There are no clips to draw.")
        if view == "evaluation":
            score_tables = scored(store, detectors, run.report, run.progress)
            scores = [LabelledScores.of(table, class_name) for table in score_tables]
            charts = evaluation_charts(scores, common.thresholds_for(score_tables, thresholds))
        elif view == "averages":
            charts = survey(store, model, run.report, run.progress).charts()
        elif view == "clip":
            row = store.row(name) if name else 0
            sound = load_clip(store, row, model)
            charts = clip_charts(
                store.clips.name[row], sound, models, box=own_box(store, row, model)
            )
        else:
            rows_by_label = np.argsort(store.clips.label, kind="stable")
            paths = trace_paths(store, rows_by_label, model, run.report, run.progress)
            if view == "paths":
                charts = [paths.raster()]
            else:
                itself, *mixtures = model_pages(model).values()
                charts = [*paths.charts(), *itself, *(means for means, _ in mixtures)]
        save_charts(charts, out)


@click.command()
@common.paths
@common.model
@common.out("The file to write: .h5 for HDF5, or else CSV.")
def frames(paths: tuple[Path, ...], model_name: str | None, out: Path) -> None:
    """Write each frame's state, posteriors, evidence and features."""
    from whaleview.inspection.frames import export_frames

    with Run(out, *paths, model_name) as run:
        (model,) = load_models(model_name)
        store = run.read(paths)
        run.report.extend(export_frames(store, model=model, out=out, progress=run.progress))


@click.command()
@common.source
@common.labels
@common.model
@common.out("The CSV to write.")
def oddities(
    source: Path,
    tables: tuple[Path, ...],
    reading: common.TableReading,
    class_name: str | None,
    model_name: str | None,
    out: Path,
) -> None:
    """List exact duplicates, and clips unlike the rest."""
    from whaleview.inspection.survey import oddities_table, survey
    from whaleview.tables.cells import write_cells

    with Run(out, source, *tables) as run:
        (model,) = load_models(model_name)
        store = run.read([source], tables, reading, class_name)
        surveyed = survey(store, model, run.report, run.progress)
        write_cells(out, oddities_table(store, surveyed))
