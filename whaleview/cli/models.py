"""Commands that make and describe models."""

from pathlib import Path

import click

from whaleview.base.report import figure_lines
from whaleview.cli import common
from whaleview.cli.common import Run, load_models
from whaleview.cli.path_arguments import expand_wildcards


@click.command()
@common.source
@common.labels
@click.option(
    "--recipe",
    "recipe_name",
    required=True,
    metavar="NAME",
    help="A sample model's name, or a recipe file.",
)
@common.changes
@click.option(
    "--folds", type=int, help="Cross-validate, store out-of-fold scores, then train on every clip."
)
@click.option(
    "--recordings",
    "folders",
    **common.PATHS,
    multiple=True,
    help="Continuous audio, to learn background from and to calibrate scans on.",
)
@click.option(
    "--annotations",
    **common.PATHS,
    multiple=True,
    metavar="TABLE",
    help="Every call in those recordings.",
)
@common.out("The model file to write.")
def train(
    source: Path,
    tables: tuple[Path, ...],
    reading: common.TableReading,
    class_name: str | None,
    recipe_name: str,
    changes: tuple[str, ...],
    folds: int | None,
    folders: tuple[Path, ...],
    annotations: tuple[Path, ...],
    out: Path,
) -> None:
    """Train a model on the current labels."""
    from whaleview.evaluation.annotated import annotated_recordings
    from whaleview.models.files import check_model_output, save_model
    from whaleview.training import fitting
    from whaleview.training.dataset import for_training
    from whaleview.training.recipes import load_recipe, parse_changes

    check_model_output(out, [source, *tables, *annotations, Path(recipe_name)])
    settings = parse_changes(changes)
    if folds is not None:
        settings["folds"] = folds
    recipe = load_recipe(recipe_name).changed(settings)
    recipe.check_tools()
    with Run() as run:
        labelled = run.read([source], tables, reading, class_name)
        store, recipe = for_training(labelled, recipe, class_name, run.report)
        recordings = []
        if folders:
            recordings = annotated_recordings(
                run.read(folders, annotations, reading, store.class_name)
            )
        model = fitting.train(
            store,
            recipe,
            recordings,
            report=run.report,
            progress=run.progress,
            class_name=class_name,
        )
        save_model(model, out)
        run.say("\n".join([f"Saved {out}. Validation:", *figure_lines(model.card.validation)]))


@click.command()
@click.argument("name")
@common.changes
def recipe(name: str, changes: tuple[str, ...]) -> None:
    """Print a recipe with every setting, to save and edit."""
    from whaleview.training.recipes import load_recipe, parse_changes

    click.echo(load_recipe(name).changed(parse_changes(changes)).toml(), nl=False)


@click.command()
@common.source
@common.labels
@common.model
@common.out("The new model file. It must not exist.")
def adapt(
    source: Path,
    tables: tuple[Path, ...],
    reading: common.TableReading,
    class_name: str | None,
    model_name: str | None,
    out: Path,
) -> None:
    """Adapt a model to a store's verdicts, save it as a new one, and say if it is better."""
    from whaleview.base.errors import require
    from whaleview.models.files import save_model
    from whaleview.training import adapting

    require(not out.exists(), f"{out} already exists. An adapted model never replaces a file.")
    with Run(out) as run:
        (model,) = load_models(model_name)
        store = run.read_for_models([model], source, tables, reading, class_name)
        adaptation = adapting.adapt(store, model, run.report, run.progress, class_name)
        save_model(adaptation.model, out)
        run.say(f"Saved {out}.\n{adaptation.text()}")


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="MODEL...", callback=expand_wildcards)
def describe(names: tuple[str, ...]) -> None:
    """Show what models are, their validation figures, and the distances between their HMMs."""
    from whaleview.inspection.densities import distances, model_sizes

    models = load_models(*names)
    for model in models:
        card = model.card
        figures = {
            "detects": card.class_name,
            **model_sizes(model),
            "clips and recordings trained on": len(model.manifest.hashes),
            **card.validation,
        }
        others = [other for other in models if other is not model]
        for name, distance in distances(model, others).items():
            figures[f"distance to {name}"] = distance
        click.echo(f"{card.name}: {card.description}")
        if card.credit:
            click.echo(card.credit)
        click.echo("\n".join(figure_lines(figures)))


@click.command("import-hmm")
@click.argument("positive", type=common.PATH)
@click.argument("negative", type=common.PATH)
@click.option(
    "--recipe",
    "recipe_name",
    default="thesis-hmm",
    show_default=True,
    help="The recipe whose front end gave the features.",
)
@common.changes
@common.out("The model file to write.")
def import_hmm(
    positive: Path, negative: Path, recipe_name: str, changes: tuple[str, ...], out: Path
) -> None:
    """Make a model from two GMM-HMMs trained elsewhere.

    Each is an .npz file with the arrays start, transitions, weights, means and covariances.
    """
    from whaleview.models.files import check_model_output, save_model
    from whaleview.training.imported_hmms import model_from_files
    from whaleview.training.recipes import load_recipe, parse_changes

    check_model_output(out, [positive, negative])
    recipe = load_recipe(recipe_name).changed(parse_changes(changes) | {"name": out.stem})
    save_model(model_from_files(positive, negative, recipe), out)
