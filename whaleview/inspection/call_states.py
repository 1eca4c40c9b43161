"""Looking at the Gaussians of `call-hmm`, as the pieces of spectrogram that they stand for."""

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.charts.chart import COLOURS, DIVERGING, Chart, Heatmap, Line
from whaleview.inspection.filter_charts import filter_chart
from whaleview.models.call.scorer import CallScorer
from whaleview.models.call.states import state_names
from whaleview.models.chain import log_sum
from whaleview.models.gaussians import Mixtures, expand

FRAMES_FOR_DISTANCE = 400
GAUSSIANS_SHOWN = 8
# A patch is divided by its own deviation, so it has no decibels.
PATCH_SCALE = "SD above the background"


def mean_patches(scorer: CallScorer, mixtures: Mixtures) -> Floats:
    """Turn each Gaussian's mean into a patch: (states, components, frames, filters).

    It is the least change to the background's mean patch that gives the Gaussian's features.
    """
    densities = scorer.densities
    background = densities.background
    features = mixtures.means - background.weights[0] @ background.means[0]
    patches = features @ np.linalg.pinv(densities.projection.astype(float))
    return np.asarray(patches.reshape(*mixtures.weights.shape, -1, scorer.front_end.filters))


def state_distances(scorer: CallScorer, seed: int = 0) -> Floats:
    """Estimate the distance from each mixture of the call to the background's, in nats a frame.

    Like Juang and Rabiner's, it is what each loses on the other's samples, averaged both ways.
    """
    call = scorer.densities.call
    background = scorer.densities.background
    rng = np.random.default_rng(seed)
    states = range(len(call.weights))

    def log_ratios(source: Mixtures, state: int) -> Floats:
        terms = expand(source.sample(np.full((1, FRAMES_FOR_DISTANCE), state), rng), full=False)
        ratios = log_sum(call.log_joint(terms)) - log_sum(background.log_joint(terms))
        return np.asarray(ratios.mean(axis=(1, 2)))

    on_own_samples = np.array([log_ratios(call, state)[state] for state in states])
    return np.asarray((on_own_samples - log_ratios(background, 0)) / 2)


def state_charts(scorer: CallScorer) -> list[Chart]:
    """Chart the spectrum that each state expects, and how unlike the background it is."""
    call = scorer.densities.call
    patches = mean_patches(scorer, call)
    spectra = (call.weights[..., None] * patches[:, :, patches.shape[2] // 2]).sum(axis=1)
    # The chain's first and last states are the background itself.
    spectra = np.pad(spectra, ((1, 1), (0, 0)))
    distances = np.pad(state_distances(scorer), 1)
    numbers = np.arange(len(spectra)) + 1
    names = [str(number) for number in numbers]
    picture = Heatmap.of_cells(spectra.T, DIVERGING, PATCH_SCALE)
    return [
        filter_chart("Expected spectrum", "State", names, picture, scorer.front_end.bank),
        Chart(
            "Distance to the background",
            "State",
            "Nats a frame",
            [Line(numbers, distances, dots=True)],
            x_names=names,
        ),
    ]


def mixture_charts(scorer: CallScorer) -> dict[str, list[Chart]]:
    """Chart each state's heaviest Gaussians and the weights of them all, by the state's name."""
    densities = scorer.densities
    names = state_names(densities.call_states)
    titles = [f"state {state + 1}: {name}" for state, name in enumerate(names)]
    titles = [*titles[1:-1], "the background"]
    both = (densities.call, densities.background)
    weights = [state for mixtures in both for state in mixtures.weights]
    patches = [state for mixtures in both for state in mean_patches(scorer, mixtures)]
    rows = zip(titles, weights, patches, strict=True)
    return {row[0]: _mixture_charts(scorer, *row) for row in rows}


def _mixture_charts(
    scorer: CallScorer, title: str, weights: Floats, patches: Floats
) -> list[Chart]:
    order = np.argsort(-weights, kind="stable")
    shown = patches[order[:GAUSSIANS_SHOWN]]
    count, frames, filters = shown.shape
    top = filters + 0.5
    picture = Heatmap(
        values=shown.reshape(count * frames, filters).T,
        extent=(0.5, count + 0.5, 0.5, top),
        colours=DIVERGING,
        scale=PATCH_SCALE,
    )
    borders = Line(
        x=np.repeat(np.arange(count + 1) + 0.5, 3),
        y=np.tile([0.5, top, np.nan], count + 1),
        colour="#000000",
    )
    axis = "Gaussian, heaviest first"
    names = [str(number + 1) for number in range(count)]
    bank = scorer.front_end.bank
    bars = Line.of_steps(np.arange(len(weights) + 1) + 0.5, weights[order], "", COLOURS[0], True)
    return [
        filter_chart(f"Means of {title}", axis, names, picture, bank, [borders]),
        Chart(f"Weights of {title}", axis, "Weight", [bars]),
    ]
