"""The intervals hold the truth as often as they claim, in simulations where the truth is known."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import average_precision_score, roc_auc_score

from whaleview.evaluation import intervals
from whaleview.evaluation.metrics import ThresholdCurves

TRIALS = 300
LEAST_COVERAGE = 0.91  # 95%, less three standard errors of this many trials


def sample(rng, calls, others, gaps, missed=0.0, site_spread=0.0, group_count=20):
    """Two detectors with correlated errors. The second scores a share of calls lowest of all."""
    count = calls + others
    labels = rng.permutation(np.arange(count) < calls).astype(int)
    groups = np.arange(count) * group_count // count
    shared, *own = rng.normal(size=(3, count)) * 0.5**0.5
    at_site = site_spread * rng.normal(size=(2, group_count))[:, groups]
    first, second = (labels * (np.array(gaps)[:, None] + at_site)) + shared + own
    second[(labels == 1) & (rng.random(count) < missed)] = -99
    return first, second, labels, groups


@pytest.mark.parametrize(
    ("calls", "others", "settings", "widest"),
    [
        (6, 6, {"gaps": (3, 2)}, 0.9),
        (6, 6, {"gaps": (6, 6), "missed": 0.1}, 0.9),
        (5, 60, {"gaps": (2.5, 1.5)}, 0.8),
        (150, 350, {"gaps": (2, 1.7)}, 0.08),
        (150, 350, {"gaps": (2, 1.7), "site_spread": 0.8}, 0.25),
    ],
)
def test_intervals_cover_the_true_figures(calls, others, settings, widest):
    rng = np.random.default_rng(0)
    scale = 200_000 // (calls + others)
    first, second, labels, _ = sample(
        rng, calls * scale, others * scale, **settings, group_count=20_000
    )
    truths = [
        roc_auc_score(labels, first),
        roc_auc_score(labels, first) - roc_auc_score(labels, second),
        average_precision_score(labels, first) - average_precision_score(labels, second),
    ]
    found = []
    for _ in range(TRIALS):
        first, second, labels, groups = sample(rng, calls, others, **settings)
        one, other = ThresholdCurves.of(first, labels), ThresholdCurves.of(second, labels)
        differences = (one.auc - other.auc, one.average_precision - other.average_precision)
        paired = intervals.paired_intervals(first, second, labels, groups, differences)
        found.append([intervals.auc_interval(first, labels, groups), *paired])
    lows, highs = np.array(found).transpose(2, 0, 1)
    assert np.mean((lows <= truths) & (truths <= highs), axis=0).min() >= LEAST_COVERAGE
    assert np.mean(highs - lows, axis=0)[1] < widest


@pytest.mark.parametrize("groups", [np.arange(12), np.zeros(12, int)])
def test_no_interval_collapses_on_twelve_separable_clips(groups):
    labels = np.arange(12) % 2
    scores = labels + np.arange(12) / 100
    low, high = intervals.auc_interval(scores, labels, groups)
    assert 0.5 < low < 0.85 and high == 1
    for low, high in intervals.paired_intervals(scores, scores, labels, groups, (0.0, 0.0)):
        assert high > 0.1 and low == pytest.approx(-high)


@pytest.mark.parametrize(
    ("calls", "kept", "widest"), [(14, 0.95, 1), (400, 0.95, 0.3), (400, 0.99, 0.6)]
)
def test_the_interval_of_review_saved_covers_the_true_share(calls, kept, widest):
    rng = np.random.default_rng(0)
    truth = norm.cdf(2.5 + norm.ppf(1 - kept))
    found = [
        intervals.dropped_share_interval(
            np.sort(2.5 + rng.normal(size=calls)), np.sort(rng.normal(size=200)), kept
        )
        for _ in range(TRIALS)
    ]
    lows, highs = np.array(found).T
    assert np.mean((lows <= truth) & (truth <= highs)) >= LEAST_COVERAGE
    assert np.mean(highs - lows) <= widest
