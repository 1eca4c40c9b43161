"""Teaching a model a store's verdicts."""

from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.progress import Progress, silent
from whaleview.base.report import Report
from whaleview.evaluation.metrics import ThresholdCurves, confusion
from whaleview.models.card import TrainingManifest
from whaleview.models.classifier import Classifier
from whaleview.models.logistic import fit_logistic
from whaleview.store.queries import labelled_rows
from whaleview.store.view import StoreView
from whaleview.training.dataset import load_dataset

FEWEST_VERDICTS, MOST_VERDICTS = 8, 12_000
HOLD_OUT_EVERY = 4
# Verdicts mostly come from queues of errors, so the old calibration counts for a lot.
CALIBRATION_PRIOR_PRECISION = np.diag([2000.0, 500.0])


@dataclass(frozen=True, eq=False)
class Adaptation:
    model: Classifier
    learnt_from: int
    before: dict[str, float]
    after: dict[str, float]

    def text(self) -> str:
        titles = {
            "false_positives": "False positives",
            "false_negatives": "False negatives",
            "log_loss": "Log loss (lower is better)",
            "auc": "AUC",
        }
        held_out = self.before["clips"]
        lines = [f"Learnt from {self.learnt_from:,} verdicts, and tested on {held_out:,} others."]
        lines.append(f"{'':28}{'before':>8}{'after':>8}")
        for name, title in titles.items():
            if name in self.before:
                lines.append(f"{title:28}{self.before[name]:>8.4g}{self.after[name]:>8.4g}")
        return "\n".join(lines)


def adapt(
    store: StoreView, model: Classifier, report: Report, progress: Progress = silent
) -> Adaptation:
    """From the clips that have a verdict or, in a store without any, from all its labels."""
    rows = labelled_rows(store)
    rows = rows[store.reviewed[rows]] if store.reviewed.any() else rows
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:MOST_VERDICTS])
    require(
        len(rows) >= FEWEST_VERDICTS,
        f"Adapting needs at least {FEWEST_VERDICTS} verdicts of yes or no.",
    )
    data = load_dataset(store, rows, model.rate_hz, model.card.window_s, report, progress)
    held = data.groups % HOLD_OUT_EVERY == 1
    require(held.any(), "The verdicts are all on one sound. Review some different clips.")
    training_set, test = data.training_set.subset(~held), data.training_set.subset(held)
    scorer = model.scorer.adapted(training_set, model.card.logit, progress)
    progress("Calibrating", 0.5)
    some = training_set.subset(
        np.arange(len(training_set.labels))[:: 1 + len(training_set.labels) // 2000]
    )
    logits = model.card.logit(Classifier(scorer, model.card).score(some.clips, model.rate_hz))
    inputs = np.stack([logits, np.ones(len(logits))], axis=1)
    stretch, shift = fit_logistic(
        inputs, some.labels * 1.0, CALIBRATION_PRIOR_PRECISION, logits
    ).tolist()
    gain = max(1 + stretch, 0.1)
    card = replace(
        model.card,
        name=f"{model.name.removesuffix('-adapted')}-adapted",
        slope=model.card.slope * gain,
        intercept=model.card.intercept * gain + shift,
    )
    manifest = TrainingManifest.of(
        np.append(model.manifest.hashes, data.hashes[~held]),
        np.append(model.manifest.out_of_fold, np.full(len(training_set.labels), np.nan)),
    )
    adapted = Classifier(scorer, card, manifest)
    progress("Testing", 0.8)
    before, after = (_figures(one, test.clips, test.labels) for one in (model, adapted))
    card = replace(card, validation={"method": "verdicts held out from adaptation", **after})
    return Adaptation(replace(adapted, card=card), len(training_set.labels), before, after)


def _figures(model: Classifier, clips: Floats, labels: Ints) -> dict[str, float]:
    scores = model.score(clips, model.rate_hz)
    loss = np.logaddexp(0, (1 - 2 * labels) * model.card.logit(scores)).mean()
    figures: dict[str, float] = {"clips": len(labels), "log_loss": float(loss)}
    figures |= confusion(model.probability(scores), labels, model.card.threshold)
    if 0 < labels.sum() < len(labels):
        figures["auc"] = ThresholdCurves.of(scores, labels).auc
    return figures
