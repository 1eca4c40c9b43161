"""95% intervals that keep their coverage on a few clips, and where neighbouring clips are alike.

A plain bootstrap collapses to a point when a small sample happens to have no error in it. Each
method here allows for the errors that the sample did not show. The tests simulate their coverage.
"""

from dataclasses import dataclass

import numpy as np

from whaleview.base.arrays import Floats, Ints

Interval = tuple[float, float]

Z_95 = 1.959964
PERCENTILES = (2.5, 97.5)
RESAMPLES = 1000
MIN_RESAMPLED_GROUPS = 3
MAX_RESAMPLED_GROUPS = 60
MAX_SCORE_LEVELS = 256
# The mean weight, in clips, of each imagined clip on which two detectors wholly disagree.
IMAGINED_CLIP_WEIGHT = 0.25
BISECTIONS = 40
# So many clusters are imagined in which every trial has the same outcome.
IMAGINED_CLUSTERS = 3


def wilson_interval(successes: Ints, trials: Ints) -> tuple[Floats, Floats]:
    """Return the lower and upper ends of the Wilson intervals of these proportions."""
    centre = successes + Z_95**2 / 2
    half_width = Z_95 * np.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    scale = trials + Z_95**2
    return ((centre - half_width) / scale).clip(0, 1), ((centre + half_width) / scale).clip(0, 1)


def clustered_share_interval(successes: Ints, trials: Ints) -> Interval:
    """Return the interval of a share, from the counts in clusters that were drawn at random.

    Calls on one page tend to be found or missed together, so it is Wilson's interval for fewer
    trials. How much they do is measured only as far as the sample has both outcomes to show it.
    Until then, each cluster is taken to be all found or all missed.
    """
    successes = successes[trials > 0]
    trials = trials[trials > 0]
    count = len(trials)
    if not count:
        return 0.0, 1.0
    total = trials.sum()
    share = successes.sum() / total
    worst_effect = np.sum(trials.astype(float) ** 2) / total
    design_effect = worst_effect
    if count > 1 and 0 < share < 1:
        variance = np.sum((successes - share * trials) ** 2) / total**2 * count / (count - 1)
        measured = max(1.0, variance / (share * (1 - share) / total))
        # One busy page can outweigh all the others, and then shows little of how they differ.
        telling = min(np.sum(successes > 0), np.sum(successes < trials), total / worst_effect)
        doubt = IMAGINED_CLUSTERS / (IMAGINED_CLUSTERS + telling)
        design_effect = measured + doubt * max(0.0, worst_effect - measured)
    effective = np.array(total / design_effect)
    low, high = wilson_interval(share * effective, effective)
    return float(low), float(high)


def auc_interval(scores: Floats, labels: Ints, groups: Ints) -> Interval:
    """Return the AUC's interval. Both labels must be present.

    It is Newcombe's score interval, which holds for a few clips and for an AUC of 1. As that takes
    the clips as independent, it is widened to the spread that a bootstrap of whole groups shows.
    """
    groups, group_count = _joined_groups(groups)
    is_call = labels == 1
    _, ranks = np.unique(scores, return_inverse=True)

    # wins[a, b] counts the pairs in which a call of group a outscores a non-call of group b. Any
    # resample's AUC is then a quadratic form in how many times it drew each group.
    wins = np.empty((group_count, group_count))
    for group in range(group_count):
        at_rank = np.bincount(ranks[~is_call & (groups == group)], minlength=ranks.max() + 1)
        below_rank = np.cumsum(at_rank) - at_rank / 2
        wins[:, group] = np.bincount(groups[is_call], below_rank[ranks[is_call]], group_count)
    calls = np.bincount(groups[is_call], minlength=group_count)
    others = np.bincount(groups[~is_call], minlength=group_count)

    equal_chances = np.full(group_count, 1 / group_count)
    draws = np.random.default_rng(0).multinomial(group_count, equal_chances, RESAMPLES)
    pair_counts = (draws @ calls) * (draws @ others)
    win_counts = ((draws @ wins) * draws).sum(axis=1)
    has_pairs = pair_counts > 0
    resampled = win_counts[has_pairs] / pair_counts[has_pairs]

    counts = (int(calls.sum()), int(others.sum()))
    auc = float(wins.sum() / counts[0] / counts[1])
    design_effect = 1.0
    if 0 < auc < 1:
        grouped_variance = resampled.var() * _widening(group_count) ** 2
        design_effect = max(1.0, float(grouped_variance) / _auc_variance(auc, *counts))
    low, high = (_newcombe_limit(auc, end, design_effect, *counts) for end in (0.0, 1.0))
    return low, high


def paired_intervals(
    first: Floats, second: Floats, labels: Ints, groups: Ints, differences: tuple[float, float]
) -> tuple[Interval, Interval]:
    """Return the intervals of two `differences`, first minus second: in AUC and average precision.

    This is a Bayesian bootstrap that gives each group the same random weight for both detectors.
    It adds four imagined clips: a call and a non-call that one detector ranks first and the other
    last, and the reverse. So a few clips on which the two agree do not prove them equal.
    """
    groups, group_count = _joined_groups(groups)
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=(RESAMPLES // 2, group_count))
    imagined = rng.gamma(IMAGINED_CLIP_WEIGHT, size=(2, 2, RESAMPLES // 2))
    # The first draw is the sample itself. Each other is used twice, with the imagined clips turned
    # round, so that naming the detectors in the other order only changes the signs.
    weights = np.concatenate([np.ones((1, group_count)), weights, weights])
    imagined = np.concatenate([np.zeros((2, 2, 1)), imagined, imagined[::-1]], axis=2)
    first_counts = _LevelCounts.of(first, labels, groups, group_count)
    second_counts = _LevelCounts.of(second, labels, groups, group_count)
    draws = first_counts.figures(weights, imagined) - second_counts.figures(weights, imagined[::-1])
    errors = np.percentile(draws[:, 1:] - draws[:, :1], PERCENTILES, axis=1)
    errors *= _widening(group_count)
    lows = (differences + errors[0].clip(None, 0)).clip(-1, 1).tolist()
    highs = (differences + errors[1].clip(0, None)).clip(-1, 1).tolist()
    return (lows[0], highs[0]), (lows[1], highs[1])


def dropped_share_interval(calls: Floats, others: Floats, kept: float) -> Interval:
    """Return the interval of the share of `others` below the score that keeps a share of the calls.

    Both arrays are ascending scores. Nothing is assumed of their distributions: the number of the
    sample's calls that lie below the true threshold is binomial, and the threshold is between that
    call and the next. If it may lie below every call, the interval starts at 0.
    """
    rng = np.random.default_rng(0)
    calls_below = rng.binomial(len(calls), 1 - kept, 4 * RESAMPLES)
    others_below = np.concatenate([[0], np.searchsorted(others, calls), [len(others)]])
    fewest = others_below[calls_below]
    most = others_below[calls_below + 1]
    # These are Clopper and Pearson's limits. A beta distribution cannot have a parameter of 0.
    tiny = 1e-9
    lows = rng.beta(fewest + tiny, len(others) - fewest + 1)
    highs = rng.beta(most + 1, len(others) - most + tiny)
    return float(np.percentile(lows, PERCENTILES[0])), float(np.percentile(highs, PERCENTILES[1]))


@dataclass(frozen=True, eq=False)
class _LevelCounts:
    """Each group's clips at each level of one detector's score, the best level first."""

    others: Floats  # (groups, levels)
    calls: Floats

    @classmethod
    def of(cls, scores: Floats, labels: Ints, groups: Ints, group_count: int) -> "_LevelCounts":
        """The levels are the calls' scores and the gaps between them, as no other order matters."""
        edges = np.unique(-scores[labels == 1])
        edges = edges[:: 1 + len(edges) // MAX_SCORE_LEVELS]
        # The first and the last level are left empty, for the imagined clips.
        levels = 1 + np.searchsorted(edges, -scores) + np.searchsorted(edges, -scores, "right")
        shape = (2, group_count, 2 * len(edges) + 3)
        cells = np.ravel_multi_index((labels, groups, levels), shape)
        others, calls = np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(float)
        return cls(others, calls)

    def figures(self, weights: Floats, imagined: Floats) -> Floats:
        """Return (2, draws): the AUC and the average precision for (draws, groups) `weights`.

        `imagined` is (2, 2, draws): the weight to add at the best and worst level, by label.
        """
        others = weights @ self.others
        calls = weights @ self.calls
        for end, level in enumerate((0, -1)):
            others[:, level] = imagined[end, 0]
            calls[:, level] = imagined[end, 1]
        true_positives = calls.cumsum(axis=1)
        false_positives = others.cumsum(axis=1)
        call_counts = true_positives[:, -1]
        wins = (others * (true_positives - calls / 2)).sum(axis=1)
        precisions = true_positives / np.maximum(true_positives + false_positives, 1e-300)
        average_precisions = (calls * precisions).sum(axis=1) / call_counts
        return np.stack([wins / (call_counts * false_positives[:, -1]), average_precisions])


def _joined_groups(groups: Ints) -> tuple[Ints, int]:
    """Number the groups from 0, joining neighbours if there are many. Too few are split up."""
    distinct, groups = np.unique(groups, return_inverse=True)
    count = len(distinct)
    if count < MIN_RESAMPLED_GROUPS:
        count = len(groups)
        groups = np.arange(count)
    joined_count = min(count, MAX_RESAMPLED_GROUPS)
    return groups * joined_count // count, joined_count


def _widening(group_count: int) -> float:
    """Return the factor by which resampling so few groups understates an interval's width."""
    from scipy.special import stdtrit

    degrees = group_count - 1
    return float(stdtrit(degrees, 0.975) / Z_95 * np.sqrt((group_count + 1) / degrees))


def _auc_variance(auc: float, call_count: int, other_count: int) -> float:
    """Return Hanley and McNeil's variance for independent clips, in Newcombe's symmetric form."""
    shape = (1 - auc) / (2 - auc) + auc / (1 + auc)
    factor = 1 + ((call_count + other_count) / 2 - 1) * shape
    return auc * (1 - auc) * factor / (call_count * other_count)


def _newcombe_limit(
    auc: float, end: float, design_effect: float, call_count: int, other_count: int
) -> float:
    """Return the true AUC, towards `end`, from which this one is `Z_95` standard errors away."""
    inside = auc
    outside = end
    for _ in range(BISECTIONS):
        middle = (inside + outside) / 2
        variance = design_effect * _auc_variance(middle, call_count, other_count)
        if (auc - middle) ** 2 <= Z_95**2 * variance:
            inside = middle
        else:
            outside = middle
    return outside
