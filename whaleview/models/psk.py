"""The probability sequence kernel and SVM of Thakur, Jain, Rajan and Dileep (2017)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.errors import require
from whaleview.base.parallel import blocks, each
from whaleview.base.progress import Progress
from whaleview.dsp.cepstra import CepstralFrontEnd
from whaleview.dsp.warping import gaussianize
from whaleview.models.cepstral import all_features, cepstral_frames, reporter
from whaleview.models.chain import normalise
from whaleview.models.em import Schedule, Shape, fit_density
from whaleview.models.gaussians import Mixtures, expand
from whaleview.models.logistic import fit_logistic
from whaleview.models.pair import map_adapted
from whaleview.models.scorer import (
    Frames,
    Lane,
    Prediction,
    TrainingMonitor,
    TrainingSet,
    no_bounds,
)

GMM_FRAMES = 100_000
UBM_RELEVANCE_FRAMES = 16
# In adaptation, the SVM's weights count for as much as this many clips.
STIFFNESS_CLIPS = 300


@dataclass(frozen=True)
class PskOptions:
    components: int = 128
    gaussianize: bool = True
    window_s: float = 3.0
    ubm: bool = False
    whiten: Literal["clips", "frames"] = "clips"
    ridge: float = 1e-3  # as a share of the mean eigenvalue of S
    svm_c: float = 0.1
    em: Schedule = Schedule(restarts=1)

    def __post_init__(self) -> None:
        require(min(self.window_s, self.ridge, self.svm_c) > 0, "Sizes must be above 0.")


@dataclass(frozen=True, eq=False)
class PskScorer:
    """With S whitened away the kernel is linear, so the SVM is one weight for each component."""

    front_end: CepstralFrontEnd
    mean: Floats  # (dimensions,)
    decorrelation: Floats  # (dimensions, dimensions)
    warp_frames: int  # 0 for no Gaussianization
    mixtures: Mixtures  # one "state" for the class's GMM, and a second for the UBM if there is one
    svm: Floats  # (components in all,): the bias is folded in, as responsibilities sum to 1

    FrontEndType: ClassVar[type[Any]] = CepstralFrontEnd
    OptionsType: ClassVar[type[Any]] = PskOptions
    block_samples: ClassVar[int] = 2**19
    chain: ClassVar[None] = None
    training_extra: ClassVar[str] = ""

    @classmethod
    def fit(
        cls,
        front_end: CepstralFrontEnd,
        options: PskOptions,
        training_set: TrainingSet,
        seed: int,
        monitor: TrainingMonitor,
    ) -> "PskScorer":
        from sklearn.svm import LinearSVC

        rng = np.random.default_rng(seed)
        features = all_features(front_end, training_set.clips)
        flat = features.reshape(-1, front_end.dimensions)
        mean, spread = flat.mean(axis=0, dtype=np.float64), flat.std(axis=0) + 1e-6
        standard = (flat[:: 1 + len(flat) // GMM_FRAMES] - mean) / spread
        decorrelation = _whitening(standard.T @ standard / len(standard), 1e-6) / spread[:, None]
        hops = options.window_s * front_end.rate_hz / front_end.hop_samples
        warp_frames = max(3, round(hops)) if options.gaussianize else 0

        def some(chosen: Array) -> Floats:
            drawn = rng.permutation(np.flatnonzero(chosen))[: 1 + GMM_FRAMES // features.shape[1]]
            return _prepare(features[drawn], mean, decorrelation, warp_frames)

        calls = some(training_set.labels == 1)
        shape = Shape("gmm", 1, options.components, "diagonal")
        material = some(training_set.labels >= 0) if options.ubm else calls
        gmm = fit_density(material, shape, options.em, seed, reporter(monitor, "Gaussian", 0.2))
        mixtures = gmm.mixtures
        if options.ubm:
            relevance_clips = UBM_RELEVANCE_FRAMES * options.components / features.shape[1]
            means = np.concatenate(
                [map_adapted(gmm, calls, relevance_clips).mixtures.means, mixtures.means]
            )
            mixtures = Mixtures(mixtures.weights[[0, 0]], means, mixtures.covariances[[0, 0]])
        draft = cls(front_end, mean, decorrelation, warp_frames, mixtures, np.zeros(0))

        monitor.progress("Fitting the SVM", 0.7)
        rows = vectors = draft._vectors(features)
        if options.whiten == "frames":
            drawn = rng.permutation(len(features))[: 1 + GMM_FRAMES // features.shape[1]]
            rows = draft._shares(features[drawn]).reshape(vectors.shape[1], -1).T
        whitening = _whitening(rows.T @ rows / len(rows), options.ridge)
        # Scaling the kernel as a whole gives C the same meaning for either S.
        whitening /= np.sqrt((vectors @ whitening).var(axis=0).mean()) + 1e-12
        svm = LinearSVC(C=options.svm_c, dual=False).fit(vectors @ whitening, training_set.labels)
        bias = svm.intercept_[0] / len(mixtures.weights)
        return replace(draft, svm=whitening @ svm.coef_[0] + bias)

    @classmethod
    def from_arrays(cls, front_end: CepstralFrontEnd, arrays: Mapping[str, Array]) -> "PskScorer":
        mixtures = Mixtures(arrays["weights"], arrays["means"], arrays["covariances"])
        warp_frames = int(arrays["warp_frames"])
        require(warp_frames >= 0 and not mixtures.full, "The model's settings are not valid.")
        mean, decorrelation, svm = arrays["mean"], arrays["decorrelation"], arrays["svm"]
        return cls(front_end, mean, decorrelation, warp_frames, mixtures, svm)

    def arrays(self) -> dict[str, Array]:
        return {
            "mean": self.mean,
            "decorrelation": self.decorrelation,
            "warp_frames": np.array(self.warp_frames),
            "weights": self.mixtures.weights,
            "means": self.mixtures.means,
            "covariances": self.mixtures.covariances,
            "svm": self.svm,
        }

    def predict(self, windows: Floats) -> Prediction:
        vectors = self._vectors(self.front_end.features(windows))
        return Prediction(vectors @ self.svm, no_bounds(len(windows)), vectors - self._usual)

    def paths(self, windows: Floats) -> Ints:
        own = self._shares(self.front_end.features(windows))[: self.mixtures.weights.shape[1]]
        return np.asarray(own.argmax(axis=0).T)

    def frames(self, window: Floats) -> Frames:
        shares = self._shares(self.front_end.features(window[None]))[..., 0]
        parts = np.split(shares, len(self.mixtures.weights))
        lanes = [
            Lane(name, "component", part.argmax(axis=0), part)
            for name, part in zip(("positive", "universal"), parts, strict=False)
        ]
        return cepstral_frames(self.front_end, window, lanes, self.svm @ shares / shares.shape[1])

    def adapted(
        self, training_set: TrainingSet, logit: Callable[[Floats], Floats], progress: Progress
    ) -> "PskScorer":
        vectors = self._vectors(all_features(self.front_end, training_set.clips))
        progress("Refitting the SVM's weights", 0.5)
        inputs = vectors * np.diff(logit(np.array([0.0, 1.0])))
        moments = inputs.T @ inputs / len(inputs)
        prior_precision = (
            STIFFNESS_CLIPS / 4 * (moments + np.eye(len(moments)) * np.diag(moments).mean())
        )
        change = fit_logistic(
            inputs, training_set.labels * 1.0, prior_precision, logit(vectors @ self.svm)
        )
        return replace(self, svm=self.svm + change)

    @cached_property
    def _usual(self) -> Floats:
        return self.mixtures.weights.ravel()

    def _shares(self, features: Floats) -> Floats:
        """(components in all, frames, clips): each GMM's responsibilities."""
        prepared = _prepare(features, self.mean, self.decorrelation, self.warp_frames)
        shares = normalise(self.mixtures.log_joint(expand(prepared, full=False)))[0]
        return shares.swapaxes(0, 1).reshape(-1, *shares.shape[2:])

    def _vectors(self, features: Floats) -> Floats:
        """(clips, components in all): the probability alignment vectors."""
        parts = blocks(len(features), 4096 // features.shape[1])
        means = each(lambda part: self._shares(features[part]).mean(axis=1).T, parts)
        return np.concatenate(list(means), dtype=np.float64)


def _prepare(features: Floats, mean: Floats, decorrelation: Floats, warp_frames: int) -> Floats:
    decorrelated = (features - mean.astype(np.float32)) @ decorrelation.astype(np.float32)
    return gaussianize(decorrelated, warp_frames) if warp_frames else decorrelated


def _whitening(moments: Floats, ridge: float) -> Floats:
    values, vectors = np.linalg.eigh(moments.astype(np.float64))
    return np.asarray(vectors / np.sqrt(np.maximum(values, 0) + ridge * values.mean() + 1e-30))
