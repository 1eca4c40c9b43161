"""What each recipe option does to the AUC: one split by blocks, and one start of EM."""

import numpy as np

import whaleview
from tests.benchmarks.measure import CLIPS, LABELS, line
from whaleview.base.progress import silent
from whaleview.evaluation.metrics import ThresholdCurves
from whaleview.evaluation.splits import assign_folds
from whaleview.models.scorer import TrainingMonitor
from whaleview.store.queries import labelled_rows
from whaleview.training.dataset import load_dataset
from whaleview.training.fitting import fit


def both(**shape):
    """Return the changes that give the positive and the negative model these settings."""
    return {
        f"model.{side}.{key}": x for side in ("positive", "negative") for key, x in shape.items()
    }


def front(**settings):
    """Return the changes that give the front end these settings."""
    return {f"front_end.{key}": value for key, value in settings.items()}


THESIS = {
    "thesis-hmm": {
        "as it is": {},
        "frames of 256, hop 83": front(frame_samples=256, hop_samples=83),
        "frames of 1,024, hop 332": front(frame_samples=1024, hop_samples=332),
        "hop 83": front(hop_samples=83),
        "40 filters": front(filters=40),
        "40 filters, 20 coefficients": front(filters=40, coefficients=20),
        "filters from 40 to 400 Hz": front(low_hz=40.0, high_hz=400.0),
        "linear filters": front(scale="linear"),
        "deltas": front(deltas=1),
        "log spectra, no DCT": front(dct=False),
        "spectral subtraction": front(subtract_noise=True),
        "diagonal covariances": both(covariance="diagonal"),
        "one state, 10 components": both(states=1, components=10),
        "a GMM as the negative model": {
            "model.negative.type": "gmm",
            "model.negative.components": 20,
        },
    },
    "thesis-left-right": {
        **{f"{count} in each state": both(components=count) for count in range(1, 5)},
        "8 states": both(states=8),
        "22 states, no self-loops": both(states=22, self_loops=False),
        "started from call bounds (model-labelled)": {"model.positive.start_from_bounds": True},
    },
}
PSK = {
    "psk-svm": {
        "as it is": {},
        "without Gaussianization": {"model.gaussianize": False},
        "S over frames, as in the paper": {"model.whiten": "frames"},
        "with a UBM": {"model.ubm": True},
    }
}


def run(trials=THESIS | PSK):
    store = whaleview.read_source(CLIPS, LABELS)
    front_end = whaleview.CepstralFrontEnd()
    data = load_dataset(
        store, labelled_rows(store.clips.label), front_end, 0, whaleview.Report(), silent
    )
    clips = data.training_set.clips
    labels = data.training_set.labels
    is_held_out = assign_folds(labels, data.groups, folds=3, seed=0) == 0
    # The default model marks every eighth call, for the option that starts from call bounds.
    marked = np.flatnonzero(labels)[::8]
    prediction = whaleview.load_model().predict(clips[marked], front_end.rate_hz)
    data.training_set.bounds_s[marked] = prediction.bounds_s
    for name, options in trials.items():
        for title, changes in options.items():
            recipe = whaleview.load_recipe(name).changed({"model.em.restarts": 1, **changes})
            model = fit(data, recipe, ~is_held_out, [], TrainingMonitor())
            scores = model.score(clips[is_held_out], front_end.rate_hz)
            line(name, title, f"{ThresholdCurves.of(scores, labels[is_held_out]).auc:.3f}")
