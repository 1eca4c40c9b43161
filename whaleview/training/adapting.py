"""Adapting a model to a store's verdicts, and testing whether that made it better."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from whaleview.audio.errors import Unreadable
from whaleview.base.arrays import Ints, Mask
from whaleview.base.errors import require
from whaleview.base.labels import CALL
from whaleview.base.offered_classes import is_up_call
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report, counted
from whaleview.base.settings import from_settings
from whaleview.base.warning import reporting_to
from whaleview.detection.model_arguments import ModelLike, as_model, is_for_class
from whaleview.detection.training_clips import seen_in_training
from whaleview.evaluation.annotated import was_trained_on
from whaleview.evaluation.comparison import (
    MIN_CLIPS_OF_EACH_CLASS,
    ComparisonResult,
    HeldOutPredictions,
    compare,
)
from whaleview.evaluation.model_class import store_for_model
from whaleview.importing.clip_loading import load_clips
from whaleview.models.call.scorer import CallScorer
from whaleview.models.card import Card, TrainingManifest
from whaleview.models.classifier import Classifier
from whaleview.models.logistic import fit_logistic
from whaleview.models.scorer import TrainingSet
from whaleview.store.queries import implied_noes, labelled_rows, training_labels
from whaleview.store.view import StoreView, require_store
from whaleview.training.call_examples import MIN_CALLS
from whaleview.training.call_fitting import teach
from whaleview.training.dataset import Dataset, load_dataset
from whaleview.training.recipes import Recipe

MIN_VERDICTS = 8
MAX_VERDICTS = 12_000
HOLD_OUT_EVERY = 4
MAX_CALIBRATION_CLIPS = 2000
# Verdicts mostly come from queues of errors, so the old calibration counts for a lot.
CALIBRATION_PRIOR_PRECISION = np.diag([2000.0, 500.0])
MIN_CALIBRATION_GAIN = 0.1

FIGURE_TITLES = {
    "false_positives": "False positives",
    "false_negatives": "Missed calls",
    "log_loss": "Log loss (lower is better)",
    "auc": "AUC",
}
CONCLUSIONS = {
    ComparisonResult.BETTER: (
        "The new model is better: its log loss is lower, by more than luck explains. It also makes"
        " fewer errors in all, and misses no more calls.\nUse it for sounds like these."
    ),
    ComparisonResult.HIGHER_LOSS: (
        "The new model is worse: its log loss is higher, by more than luck explains.\n"
        "Keep the old model. Check the verdicts, and give more of both yes and no."
    ),
    ComparisonResult.MISSES_MORE_CALLS: (
        "The new model is worse where it matters most: it misses more calls.\n"
        "Keep the old model. Give more verdicts of yes, above all on faint calls, and try again."
    ),
    ComparisonResult.TOO_FEW_CLIPS: (
        f"The new model is not shown to be better: the test needs {MIN_CLIPS_OF_EACH_CLASS}"
        f" verdicts of yes and {MIN_CLIPS_OF_EACH_CLASS} of no.\nKeep the old model. Give about"
        " 50 verdicts of each, on clips that it was not trained on, and try again."
    ),
    ComparisonResult.NO_BETTER_THAN_CHANCE: (
        "The new model is not shown to be better: it does not clearly tell your yes from your no.\n"
        "Keep the old model. Check the verdicts, give more of both kinds, and try again."
    ),
    ComparisonResult.NO_CLEAR_DIFFERENCE: (
        "The new model is not shown to be better: the difference is small, or could be luck.\n"
        "Keep the old model. Review more of the clips that it gets wrong, and try again."
    ),
}


@dataclass(frozen=True, eq=False, repr=False)
class Adaptation:
    """An adapted model, and how it compares with the old one on verdicts that were held out.

    Attributes
    ----------
    model : Classifier
        The adapted model. Use it only if `is_better`.
    learnt_from : int
        How many verdicts it was adapted to.
    before, after : dict
        The old and the new model's figures on the held-out verdicts.
    outcome : ComparisonResult
        What the comparison shows.
    already_seen : int
        How many verdicts were no use for the test, because the old model was trained on them.
    """

    model: Classifier
    learnt_from: int
    before: dict[str, float]
    after: dict[str, float]
    outcome: ComparisonResult
    already_seen: int

    def __repr__(self) -> str:
        outcome = self.outcome.name.lower().replace("_", " ")
        return f"<Adaptation to {counted(self.learnt_from, 'verdict')}: {outcome}>"

    @property
    def is_better(self) -> bool:
        """Whether the held-out verdicts show that the new model is better than the old."""
        return self.outcome is ComparisonResult.BETTER

    def text(self) -> str:
        """Return the figures before and after, the conclusion, and what to do next."""
        lines = [
            f"Learnt from {counted(self.learnt_from, 'verdict')}, and tested on"
            f" {counted(int(self.before['clips']), 'other')}."
        ]
        if self.already_seen:
            lines.append(
                f"The old model was trained on {self.already_seen:,} of the clips, which therefore"
                " cannot test it."
            )
        if self.before["clips"]:
            lines.append(f"{'':28}{'before':>10}{'after':>10}")
        for name, title in FIGURE_TITLES.items():
            if name in self.before:
                lines.append(f"{title:28}{self.before[name]:>10.4g}{self.after[name]:>10.4g}")
        return "\n".join([*lines, "", CONCLUSIONS[self.outcome]])


def adapt(
    store: StoreView,
    model: ModelLike = None,
    report: Report | None = None,
    progress: Progress | None = None,
    class_name: str | None = None,
) -> Adaptation:
    """Adapt a model to a store's verdicts, and test it on a quarter of them that is held out.

    Parameters
    ----------
    store : Store
        Its verdicts of yes and no are used or, if it has no verdicts, all its labels.
    model : Classifier, str or path, optional
        A model, a sample model's name or a model file. By default it is the default model.
    report : Report, optional
        Collects the clips that were skipped. Without it, they cause a warning.
    progress : callable, optional
        Called as ``progress(stage, fraction)``.
    class_name : str, optional
        The class whose verdicts to learn from, and whose name the new model carries. By default it
        is the store's selected class, which must then be the one that the model detects.

    Returns
    -------
    Adaptation
        The new model, and whether it is shown to be better.
    """
    require_store(store)
    model = as_model(model)
    store = store_for_model(store, model, class_name)
    if not is_for_class(model, store):
        classes = store.classes.all()
        require(
            is_up_call(store.class_name, classes) or not is_up_call(model.card.class_name, classes),
            f"{model.name} would go on finding up-calls, however it was adapted. For"
            f" {store.class_name}, train a model of its own, with the recipe call-hmm.",
        )
        model = replace(model, card=replace(model.card, class_name=store.class_name))
    progress = progress or silent
    rows = _rows_with_verdicts(store)
    with reporting_to(report) as report:
        data = load_dataset(
            store, rows, model.scorer.front_end, model.card.window_s, report, progress, model
        )
    require(
        len(np.unique(data.groups)) > 1,
        "The verdicts are all on one sound. Review some different clips.",
    )
    is_seen = _seen_by(model, store, data)
    is_held_out = _held_out(data, is_seen)
    if _can_be_taught_again(model, store):
        adapted = _taught_again(model, store, data.rows[is_held_out], progress)
        taught_calls = adapted.card.taught_calls
    else:
        adapted = _adapted(model, data, ~is_held_out, progress)
        new_calls = data.training_set.labels[~is_held_out & ~is_seen].sum()
        taught_calls = model.card.taught_calls + new_calls

    progress("Testing", 0.8)
    before = _predictions(model, store, data, is_held_out & ~is_seen)
    after = _predictions(adapted, store, data, is_held_out & ~is_seen)
    method = "verdicts held out from adaptation"
    validation = {"class": data.class_name, "method": method, **after.figures()}
    if not np.isnan(taught_calls):  # which decides whether its scans can show an absence
        validation["calls_learnt_from"] = int(taught_calls)
    return Adaptation(
        model=replace(adapted, card=replace(adapted.card, validation=validation)),
        learnt_from=int(np.sum(~is_held_out)),
        before=before.figures(),
        after=after.figures(),
        outcome=compare(before, after),
        already_seen=int(is_seen.sum()),
    )


def _rows_with_verdicts(store: StoreView) -> Ints:
    """Return the rows to learn from: a random sample, if there are too many."""
    rows = labelled_rows(training_labels(store))
    if store.reviewed.any():
        is_verdict = store.reviewed | implied_noes(store, verdicts_only=True)
        rows = rows[is_verdict[rows]]
    require(
        len(rows) >= MIN_VERDICTS,
        f"Adapting needs at least {MIN_VERDICTS} verdicts of yes or no for {store.class_name}.",
    )
    return np.sort(np.random.default_rng(0).permutation(rows)[:MAX_VERDICTS])


def _seen_by(model: Classifier, store: StoreView, data: Dataset) -> Mask:
    """Return which clips the model was trained on, as clips or as parts of a recording."""
    is_seen, _ = seen_in_training(model, store, data.rows, data.content_hashes)
    parts = np.flatnonzero(store.clips.whole_file[data.rows] == 0)
    paths, path_of = store.clips.path.factorize(data.rows[parts])
    for index, path in enumerate(paths):
        # A recording whose start cannot be read cannot have been trained on.
        with suppress(Unreadable):
            is_seen[parts[path_of == index]] |= was_trained_on(model, store.audio_path(path))
    return is_seen


def _held_out(data: Dataset, is_seen: Mask) -> Mask:
    """Hold out every fourth of the groups that have clips which the old model has not seen.

    The groups are taken in order of their share of calls, so that both classes get tested.
    """
    groups, group_of = np.unique(data.groups[~is_seen], return_inverse=True)
    call_shares = np.bincount(group_of, data.training_set.labels[~is_seen]) / np.bincount(group_of)
    ordered = groups[np.argsort(call_shares, kind="stable")]
    return np.isin(data.groups, ordered[1::HOLD_OUT_EVERY])


def _can_be_taught_again(model: Classifier, store: StoreView) -> bool:
    """Return whether this is a taught model, and the store has as much to learn from as it had."""
    labels = training_labels(store)
    return (
        isinstance(model.scorer, CallScorer)
        and len(labelled_rows(labels)) >= len(model.manifest.hashes)
        and int(np.count_nonzero(labels == CALL)) >= 2 * MIN_CALLS
    )


def _taught_again(
    model: Classifier, store: StoreView, held_out: Ints, progress: Progress
) -> Classifier:
    """Teach the model's recipe from every label of the store, except those that test it."""
    settings = model.card.recipe | {"name": _adapted_name(model), "class_name": store.class_name}
    # The clips' problems were reported when they were first read.
    return teach(store, from_settings(Recipe, settings), (), Report(), progress, held_out)


def _adapted_name(model: Classifier) -> str:
    return f"{model.name.removesuffix('-adapted')}-adapted"


def _adapted(model: Classifier, data: Dataset, chosen: Mask, progress: Progress) -> Classifier:
    """Return the model with its scorer and calibration moved towards the chosen clips' labels."""
    training_set = data.training_set.subset(chosen)
    scorer = model.scorer.adapted(training_set, model.card.logit, progress)
    progress("Calibrating", 0.5)
    card = _recalibrated(Classifier(scorer, model.card), training_set)
    card = replace(card, name=_adapted_name(model))
    manifest = TrainingManifest.of(
        np.append(model.manifest.hashes, data.hashes[chosen]),
        np.append(model.manifest.out_of_fold, np.full(len(training_set.labels), np.nan)),
    )
    manifest = replace(model.manifest, hashes=manifest.hashes, out_of_fold=manifest.out_of_fold)
    return Classifier(scorer, card, manifest)


def _recalibrated(model: Classifier, training_set: TrainingSet) -> Card:
    """Return the model's card, with its calibration moved a little towards these labels."""
    count = len(training_set.labels)
    sample = training_set.subset(np.arange(0, count, 1 + count // MAX_CALIBRATION_CLIPS))
    logits = model.card.logit(model.score(sample.clips, model.rate_hz))
    inputs = np.stack([logits, np.ones(len(logits))], axis=1)
    targets = sample.labels.astype(float)
    extra_gain, shift = fit_logistic(inputs, targets, CALIBRATION_PRIOR_PRECISION, logits).tolist()
    gain = max(1 + extra_gain, MIN_CALIBRATION_GAIN)
    return replace(
        model.card, slope=model.card.slope * gain, intercept=model.card.intercept * gain + shift
    )


def _predictions(
    model: Classifier, store: StoreView, data: Dataset, chosen: Mask
) -> HeldOutPredictions:
    test_set = data.training_set.subset(chosen)
    scores = model.score(test_set.clips, model.rate_hz)
    if isinstance(model.scorer, CallScorer):
        # It measures the noise in far more audio than a window holds.
        rows = data.rows[chosen]
        for batch in load_clips(store, rows, Report(), model=model):
            if batch.sounds:
                scores[np.isin(rows, batch.rows)] = model.predict_sounds(batch.sounds).scores
    return HeldOutPredictions(model.card.logit(scores), test_set.labels, model.card.threshold)
