"""The probability sequence kernel and SVM of Thakur, Jain, Rajan and Dileep (2017).

A clip is represented by its alignment vector: the mean over its frames of a GMM's responsibilities.
The kernel between two such vectors is `a @ inv(S) @ b`, where S is their matrix of second moments.
Whitening the vectors by S makes the kernel linear, so the SVM is one weight for each component.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints, Mask
from whaleview.base.errors import require
from whaleview.base.parallel import blocks, each
from whaleview.base.progress import Progress
from whaleview.dsp.cepstra import CepstralFrontEnd
from whaleview.dsp.warping import gaussianize
from whaleview.models.cepstral import (
    all_features,
    cepstral_frames,
    em_reporter,
    features_cost,
    window_frames,
)
from whaleview.models.chain import normalise
from whaleview.models.cost import (
    LOOP_OPERATIONS,
    Cost,
    check_cost,
    check_window,
    windows_per_block,
)
from whaleview.models.em import Schedule, Shape, fit_density, map_adapted
from whaleview.models.gaussians import Mixtures, expand, mixtures_cost
from whaleview.models.logistic import fit_logistic
from whaleview.models.scorer import (
    Frames,
    Lane,
    Prediction,
    TrainingMonitor,
    TrainingSet,
    no_bounds,
)

BLOCK_SAMPLES = 2**19
# The responsibilities of this many frames stay in a core's cache.
CACHED_FRAMES = 4096
# The decorrelation, and by default the GMM, are fitted to a sample of about this many frames.
GMM_FRAMES = 100_000
# A component moves halfway from the universal background model (UBM) with this many frames.
UBM_RELEVANCE_FRAMES = 16
# In adaptation, the prior on the SVM's present weights counts for as much as this many clips.
PRIOR_CLIPS = 300


@dataclass(frozen=True)
class PskOptions:
    """The settings that a recipe can give for training a `PskScorer`."""

    components: int = 128
    gmm_clips: int = 0  # drawn for the GMM; 0 takes those that hold `GMM_FRAMES`
    svm_clips: int = 0  # of each label, drawn for S and the SVM; 0 takes them all
    gaussianize: bool = True
    window_s: float = 3.0  # of the Gaussianization
    ubm: bool = False  # fit the GMM to every clip, and add a copy that is adapted to the calls
    whiten: Literal["clips", "frames"] = "clips"  # whose vectors S is computed from
    ridge: float = 1e-3  # as a share of the mean eigenvalue of S
    svm_c: float = 0.1
    em: Schedule = Schedule(restarts=1)

    def __post_init__(self) -> None:
        require(
            all(0 < value < np.inf for value in (self.window_s, self.ridge, self.svm_c)),
            "window_s, ridge and svm_c must be numbers above 0.",
        )
        require(
            min(self.gmm_clips, self.svm_clips) >= 0,
            "gmm_clips and svm_clips must not be negative.",
        )

    @property
    def shape(self) -> Shape:
        """The structure of the GMM."""
        return Shape(type="gmm", components=self.components, covariance="diagonal")

    def for_gmm_only(self) -> "PskOptions":
        """Return these options with defaults for all that only the SVM depends on."""
        names = ("svm_clips", "whiten", "ridge", "svm_c")
        return replace(self, **{name: getattr(PskOptions, name) for name in names})


@dataclass(frozen=True, eq=False)
class SvmProblem:
    """The clips that an SVM learns from, and the kernel between them."""

    vectors: Floats  # (clips, components in all): alignment vectors
    labels: Ints  # (clips,)
    whitening: Floats  # (components in all, components in all): a square root of inv(S)
    gmm_count: int  # which is the sum of each alignment vector

    def solve(self, svm_c: float) -> Floats:
        """Fit a linear SVM to the whitened vectors. Return weights for raw ones, with the bias."""
        from sklearn.svm import LinearSVC

        # Scaling the kernel as a whole gives C the same meaning for either choice of S.
        spread = np.sqrt((self.vectors @ self.whitening).var(axis=0).mean())
        whitening = self.whitening / (spread + 1e-12)
        svm = LinearSVC(C=svm_c, dual=False).fit(self.vectors @ whitening, self.labels)
        return np.asarray(whitening @ svm.coef_[0] + svm.intercept_[0] / self.gmm_count)


@dataclass(frozen=True, eq=False)
class PskScorer:
    """A `Scorer` whose score is the margin of a linear SVM on a clip's alignment vector."""

    front_end: CepstralFrontEnd
    mean: Floats  # (dimensions,)
    decorrelation: Floats  # (dimensions, dimensions)
    warp_frames: int  # the window of the Gaussianization, or 0 for none
    mixtures: Mixtures  # one "state" for the class's GMM, and a second for the UBM if there is one
    svm: Floats  # (components in all,): it includes the bias, as responsibilities sum to 1

    FrontEndType: ClassVar[type[Any]] = CepstralFrontEnd
    OptionsType: ClassVar[type[Any]] = PskOptions
    chain: ClassVar[None] = None
    training_extra: ClassVar[str] = ""

    def __repr__(self) -> str:
        return f"PskScorer(mixtures={self.mixtures!r}, warp_frames={self.warp_frames})"

    @classmethod
    def fit(
        cls,
        front_end: CepstralFrontEnd,
        options: PskOptions,
        training_set: TrainingSet,
        seed: int,
        monitor: TrainingMonitor,
    ) -> "PskScorer":
        """Fit the decorrelation, then the GMM, then the SVM."""
        check_size(front_end, options, training_set.clips.shape[1])
        features = all_features(front_end, training_set.clips)
        gmm = cls.fit_gmm(front_end, options, features, training_set.labels, seed, monitor)
        monitor.progress("Fitting the SVM", 0.7)
        problem = gmm.svm_problem(options, features, training_set.labels, seed)
        return replace(gmm, svm=problem.solve(options.svm_c))

    @classmethod
    def fit_gmm(
        cls,
        front_end: CepstralFrontEnd,
        options: PskOptions,
        features: Floats,
        labels: Ints,
        seed: int,
        monitor: TrainingMonitor,
    ) -> "PskScorer":
        """Fit all but the SVM, whose weights are 0, to (clips, frames, dimensions) features."""
        rng = np.random.default_rng(seed)
        warp_frames = _warp_frames(front_end, options)
        mean, decorrelation = _fit_decorrelation(features)
        sample_clips = options.gmm_clips or _clips_for_a_sample(features)

        def normalised_sample(chosen: Mask) -> Floats:
            drawn = rng.permutation(np.flatnonzero(chosen))[:sample_clips]
            return _normalised(features[drawn], mean, decorrelation, warp_frames)

        calls = normalised_sample(labels == 1)
        gmm = fit_density(
            normalised_sample(labels >= 0) if options.ubm else calls,
            shape=options.shape,
            schedule=options.em,
            seed=seed,
            on_iteration=em_reporter(monitor, "Gaussian", fraction=0.2),
        )
        mixtures = gmm.mixtures
        if options.ubm:
            relevance_clips = UBM_RELEVANCE_FRAMES * options.components / features.shape[1]
            call_means = map_adapted(gmm, calls, relevance_clips).mixtures.means
            mixtures = Mixtures(
                weights=np.repeat(mixtures.weights, 2, axis=0),
                means=np.concatenate([call_means, mixtures.means]),
                covariances=np.repeat(mixtures.covariances, 2, axis=0),
            )
        svm = np.zeros(mixtures.weights.size)
        return cls(front_end, mean, decorrelation, warp_frames, mixtures, svm)

    def svm_problem(
        self, options: PskOptions, features: Floats, labels: Ints, seed: int
    ) -> SvmProblem:
        """Draw the SVM's clips, and compute their alignment vectors and S."""
        rng = np.random.default_rng([seed, 1])
        if options.svm_clips:
            order = rng.permutation(len(labels))
            drawn = np.concatenate(
                [order[labels[order] == label][: options.svm_clips] for label in (0, 1)]
            )
            features = features[drawn]
            labels = labels[drawn]
        vectors = self.alignment_vectors(features)
        rows = vectors
        if options.whiten == "frames":
            drawn = rng.permutation(len(features))[: _clips_for_a_sample(features)]
            rows = self._responsibilities(features[drawn]).reshape(vectors.shape[1], -1).T
        whitening = _whitening(rows.T @ rows / len(rows), options.ridge)
        return SvmProblem(vectors, labels, whitening, gmm_count=len(self.mixtures.weights))

    @classmethod
    def from_arrays(cls, front_end: CepstralFrontEnd, arrays: Mapping[str, Array]) -> "PskScorer":
        """Rebuild a scorer from the result of `arrays`."""
        scorer = cls(
            front_end=front_end,
            mean=arrays["mean"],
            decorrelation=arrays["decorrelation"],
            warp_frames=int(arrays["warp_frames"]),
            mixtures=Mixtures(arrays["weights"], arrays["means"], arrays["covariances"]),
            svm=arrays["svm"],
        )
        require(
            scorer.warp_frames >= 0 and not scorer.mixtures.full,
            "The model's settings are not valid.",
        )
        dimensions = front_end.dimensions
        require(
            scorer.mixtures.dimensions == dimensions
            and scorer.mean.shape == (dimensions,)
            and scorer.decorrelation.shape == (dimensions, dimensions)
            and scorer.svm.shape == (scorer.mixtures.weights.size,),
            "Its parts do not fit together: the shapes of its arrays disagree.",
        )
        return scorer

    def arrays(self) -> dict[str, Array]:
        """Return the parameters, under their names in a model file."""
        return {
            "mean": self.mean,
            "decorrelation": self.decorrelation,
            "warp_frames": np.array(self.warp_frames),
            **self.mixtures.arrays(),
            "svm": self.svm,
        }

    def cost(self, window_samples: int) -> Cost:
        """Estimate the cost of scoring one window."""
        return _cost(self.front_end, window_samples, self.warp_frames, self.mixtures.weights.size)

    def block_windows(self, window_samples: int) -> int:
        """Return the number of windows to score at once."""
        return windows_per_block(self.cost(window_samples), window_samples, BLOCK_SAMPLES)

    def predict(self, windows: Floats) -> Prediction:
        """Score (windows, samples) audio."""
        vectors = self.alignment_vectors(self.front_end.features(windows))
        return Prediction(
            scores=vectors @ self.svm,
            bounds_s=no_bounds(len(windows)),
            # The mixture weights are the alignment vector of an average clip.
            embeddings=vectors - self.mixtures.weights.ravel(),
        )

    def paths(self, windows: Floats) -> Ints:
        """Return the likeliest component of the class's GMM, shaped (windows, frames)."""
        responsibilities = self._responsibilities(self.front_end.features(windows))
        components = self.mixtures.weights.shape[1]
        return np.asarray(responsibilities[:components].argmax(axis=0).T)

    def frames(self, window: Floats) -> Frames:
        """Analyse one window. The evidence is each frame's share of the margin."""
        responsibilities = self._responsibilities(self.front_end.features(window[None]))[..., 0]
        per_gmm = np.split(responsibilities, len(self.mixtures.weights))
        weights = np.split(self.svm, len(per_gmm))
        lanes = [
            Lane(name, "component", posteriors.argmax(axis=0), posteriors, weights=own)
            for name, posteriors, own in zip(
                ("positive", "universal"), per_gmm, weights, strict=False
            )
        ]
        evidence = self.svm @ responsibilities / responsibilities.shape[1]
        return cepstral_frames(self.front_end, window, lanes, evidence)

    def explain(self, window: Floats) -> tuple[Prediction, Frames]:
        """Return the results of both `predict` and `frames` for one window."""
        return self.predict(window[None]), self.frames(window)

    def adapted(
        self, training_set: TrainingSet, logit: Callable[[Floats], Floats], progress: Progress
    ) -> "PskScorer":
        """Refit the SVM's weights by logistic regression, with a prior at their present values."""
        vectors = self.alignment_vectors(all_features(self.front_end, training_set.clips))
        progress("Refitting the SVM's weights", 0.5)
        slope = np.diff(logit(np.array([0.0, 1.0])))
        inputs = vectors * slope
        moments = inputs.T @ inputs / len(inputs)
        ridge = np.eye(len(moments)) * np.diag(moments).mean()
        # One clip adds at most a quarter of its moments to the log loss's curvature.
        prior_precision = PRIOR_CLIPS / 4 * (moments + ridge)
        change = fit_logistic(
            inputs,
            targets=training_set.labels.astype(float),
            prior_precision=prior_precision,
            offsets=logit(vectors @ self.svm),
        )
        return replace(self, svm=self.svm + change)

    def alignment_vectors(self, features: Floats) -> Floats:
        """Compute each clip's mean responsibilities, shaped (clips, components in all)."""
        parts = blocks(len(features), CACHED_FRAMES // features.shape[1])
        means = each(lambda part: self._responsibilities(features[part]).mean(axis=1).T, parts)
        return np.concatenate(list(means), dtype=np.float64)

    def _responsibilities(self, features: Floats) -> Floats:
        """Compute each GMM's responsibilities, stacked as (components in all, frames, clips)."""
        normalised = _normalised(features, self.mean, self.decorrelation, self.warp_frames)
        responsibilities, _ = normalise(self.mixtures.log_joint(expand(normalised, full=False)))
        return responsibilities.swapaxes(0, 1).reshape(-1, *responsibilities.shape[2:])


def check_size(front_end: CepstralFrontEnd, options: PskOptions, window_samples: int) -> None:
    """Refuse, before it is trained, a model that would be too costly to use."""
    gaussians = options.shape.components * (2 if options.ubm else 1)
    check_window(window_samples)
    check_cost(_cost(front_end, window_samples, _warp_frames(front_end, options), gaussians))


def _warp_frames(front_end: CepstralFrontEnd, options: PskOptions) -> int:
    hops = options.window_s * front_end.rate_hz / front_end.hop_samples
    return max(3, round(hops)) if options.gaussianize else 0


def _clips_for_a_sample(features: Floats) -> int:
    """Count the clips that it takes to hold `GMM_FRAMES`."""
    return 1 + GMM_FRAMES // int(features.shape[1])


def _cost(
    front_end: CepstralFrontEnd, window_samples: int, warp_frames: int, gaussians: int
) -> Cost:
    """Estimate the cost of scoring one window with a model of this size."""
    frames = window_frames(front_end, window_samples)
    dimensions = front_end.dimensions
    # Gaussianization loops over its window, and makes a few passes over the features each time.
    warping = min(warp_frames, frames) * (16 * frames * dimensions + LOOP_OPERATIONS)
    return (
        features_cost(front_end, frames)
        + Cost(operations=frames * dimensions**2 + warping)
        + mixtures_cost(frames, gaussians, dimensions, full=False)
    )


def _fit_decorrelation(features: Floats) -> tuple[Floats, Floats]:
    """Return the frames' mean, and the matrix that gives centred frames unit covariance."""
    frames = features.reshape(-1, features.shape[2])
    mean = frames.mean(axis=0, dtype=np.float64)
    deviations = frames.std(axis=0) + 1e-6
    standardised = (frames[:: 1 + len(frames) // GMM_FRAMES] - mean) / deviations
    correlations = standardised.T @ standardised / len(standardised)
    return mean, _whitening(correlations, ridge=1e-6) / deviations[:, None]


def _normalised(features: Floats, mean: Floats, decorrelation: Floats, warp_frames: int) -> Floats:
    """Decorrelate the features, and Gaussianize them unless `warp_frames` is 0."""
    decorrelated = (features - mean.astype(np.float32)) @ decorrelation.astype(np.float32)
    return gaussianize(decorrelated, warp_frames) if warp_frames else decorrelated


def _whitening(moments: Floats, ridge: float) -> Floats:
    """Return the matrix that turns these second moments into the identity, up to the ridge."""
    values, vectors = np.linalg.eigh(moments.astype(np.float64))
    return np.asarray(vectors / np.sqrt(np.maximum(values, 0) + ridge * values.mean() + 1e-30))
