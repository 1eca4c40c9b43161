"""The grid for selecting a PSK model: a GMM of each size, and an SVM on it for each C."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.checkpoint import Checkpoint
from whaleview.base.progress import Progress
from whaleview.dsp.cepstra import CepstralFrontEnd
from whaleview.models.cepstral import all_features
from whaleview.models.psk import PskOptions, PskScorer, check_size
from whaleview.models.scorer import TrainingMonitor
from whaleview.training.grid import FittedGrid, GridAxis, GridCell, GridLayout
from whaleview.training.partition import Partition
from whaleview.training.recipes import Recipe

# These lie on both sides of the paper's 128 components, and of the recipes' C.
COMPONENTS = (16, 32, 64, 128, 256)
SVM_CS = (0.00001, 0.0001, 0.001, 0.01, 0.1, 1.0)


def psk_grid(
    partition: Partition,
    recipe: Recipe,
    components: Sequence[int],
    svm_cs: Sequence[float],
    progress: Progress,
) -> FittedGrid:
    """Fit each GMM once, and an SVM for each C on its alignment vectors."""
    components = components or COMPONENTS
    svm_cs = [float(svm_c) for svm_c in svm_cs or SVM_CS]
    front_end = recipe.build_front_end()
    assert isinstance(front_end, CepstralFrontEnd)
    training_set = partition.training.training_set
    changes = [
        [{"model.components": count, "model.svm_c": svm_c} for svm_c in svm_cs]
        for count in components
    ]
    # Every cell is checked first, so that a wrong one does not end a long run.
    options = [[recipe.changed(cell).build_options() for cell in row] for row in changes]
    for first, *_ in options:
        check_size(front_end, first, training_set.clips.shape[1])

    progress("Computing features", 0.0)
    features = all_features(front_end, training_set.clips)
    selection_features = all_features(front_end, partition.selection.training_set.clips)
    candidates = []
    for row, count in enumerate(components):
        # The time that a GMM takes is in proportion to its size.
        fraction = sum(components[:row]) / sum(components)
        report = _at(progress, f"Training the grid: {count} components", fraction)
        scorers = _fit_row(
            front_end, options[row], features, training_set.labels, recipe.seed, report
        )
        vectors = scorers[0].alignment_vectors(selection_features)
        cells = zip(scorers, changes[row], strict=True)
        candidates.append([GridCell(scorer, cell, vectors @ scorer.svm) for scorer, cell in cells])

    layout = GridLayout(
        shapes=[first.shape for first, *_ in options],
        rows=GridAxis("components", "Components of the GMM", [str(count) for count in components]),
        columns=GridAxis("C", "C of the SVM", [f"{svm_c:g}" for svm_c in svm_cs]),
        varied="the GMM's components and the SVM's C",
        pair_name="{} components with C {}",
    )
    return FittedGrid(layout, lambda row, column: candidates[row][column])


def _at(progress: Progress, stage: str, fraction: float) -> Progress:
    """Return a function that always reports this, so that the job can still be stopped."""
    return lambda _stage, _fraction: progress(stage, fraction)


def _fit_row(
    front_end: CepstralFrontEnd,
    row: Sequence[PskOptions],
    features: Floats,
    labels: Ints,
    seed: int,
    progress: Progress,
) -> list[PskScorer]:
    """Fit models that differ only in C, from checkpoints where they exist."""

    def checkpoint(stage: str, options: PskOptions) -> Checkpoint:
        settings = (stage, features.shape, front_end, options, seed)
        return Checkpoint("selection", settings, features, labels)

    gmm_checkpoint = checkpoint("GMM", row[0].for_gmm_only())
    if arrays := gmm_checkpoint.load():
        gmm = PskScorer.from_arrays(front_end, arrays)
    else:
        gmm = PskScorer.fit_gmm(
            front_end, row[0], features, labels, seed, TrainingMonitor(progress)
        )
        gmm_checkpoint.save(gmm.arrays())

    problem = None
    scorers = []
    for options in row:
        progress("Fitting the SVM", 0.0)
        svm_checkpoint = checkpoint("SVM", options)
        if not (arrays := svm_checkpoint.load()):
            problem = problem or gmm.svm_problem(options, features, labels, seed)
            arrays = {"svm": problem.solve(options.svm_c)}
            svm_checkpoint.save(arrays)
        scorers.append(replace(gmm, svm=np.asarray(arrays["svm"])))
    return scorers
