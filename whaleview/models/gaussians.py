"""Gaussian mixtures, one for each state, evaluated for all frames by one matrix product.

Each frame x is expanded once into the terms [1, x, x_i x_i, x_i x_j]. Log-densities are then linear
in those terms, and so are EM's sufficient statistics.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import require
from whaleview.base.limits import MAX_GAUSSIANS
from whaleview.models.chain import IMPOSSIBLE, draw

MAX_FULL_DIMENSIONS = 64


def expand(features: Floats, full: bool) -> Floats:
    """(clips, frames, dimensions) -> (terms, frames, clips). Centre float32 features first."""
    clips, frames, size = features.shape
    terms = np.empty((term_count(size, full), frames, clips), features.dtype)
    terms[0] = 1
    x = terms[1 : 1 + size]
    x[:] = features.T
    # Products come one diagonal of x x^T at a time, so a diagonal model's terms are a prefix.
    at = 1 + size
    for gap in range(size if full else 1):
        np.multiply(x[: size - gap], x[gap:], out=terms[at : at + size - gap])
        at += size - gap
    return terms


def term_count(size: int, full: bool) -> int:
    return 1 + size + (size * (size + 1) // 2 if full else size)


@dataclass(frozen=True, eq=False)
class Mixtures:
    weights: Floats  # (states, components)
    means: Floats  # (states, components, dimensions)
    covariances: Floats  # shaped like the means if diagonal, else with one more axis of dimensions

    def __post_init__(self) -> None:
        shape = self.means.shape
        require(
            self.weights.size <= MAX_GAUSSIANS,
            f"A model may have up to {MAX_GAUSSIANS:,} Gaussians.",
        )
        require(
            len(shape) == 3
            and self.means.size
            and self.weights.shape == shape[:2]
            and self.covariances.shape in (shape, (*shape, shape[2])),
            "Weights must be (states, components), means (states, components, dimensions), and "
            "covariances shaped like the means or with one more axis of dimensions.",
        )
        require(
            not self.full or shape[2] <= MAX_FULL_DIMENSIONS,
            f"Full covariances allow {MAX_FULL_DIMENSIONS} dimensions. Use diagonal ones.",
        )
        require(
            np.all(self.weights >= 0) and np.allclose(self.weights.sum(axis=1), 1, atol=1e-4),
            "Each state's weights must not be negative, and must sum to 1.",
        )
        require(
            np.isfinite(self.means).all() and np.isfinite(self.covariances).all(),
            "Means and covariances must be finite.",
        )
        spread = np.linalg.eigvalsh(self.covariances) if self.full else self.covariances
        require(
            spread.min() > 1e-12 and np.abs(self.means).max() < 1e6,
            "Every covariance must be positive definite, and the means of a plausible size.",
        )

    @property
    def full(self) -> bool:
        return self.covariances.ndim == 4

    @property
    def dimensions(self) -> int:
        return int(self.means.shape[2])

    @classmethod
    def estimate(cls, sums: Floats, size: int, full: bool, floor: float) -> "Mixtures":
        """From (states, components, terms) weighted sums of centred frames' terms.

        No variance, in any direction, falls below `floor`.
        """
        counts = np.maximum(sums[..., :1], 1e-12)
        means = sums[..., 1 : 1 + size] / counts
        products = sums[..., 1 + size :] / counts
        if full:
            rows, columns = _pairs(size)
            covariances = np.empty((*means.shape, size))
            covariances[..., rows, columns] = covariances[..., columns, rows] = products
            values, vectors = np.linalg.eigh(covariances - means[..., None] * means[..., None, :])
            covariances = (vectors * np.maximum(values, floor)[..., None, :]) @ vectors.mT
        else:
            covariances = np.maximum(products - means**2, floor)
        return cls(counts[..., 0] / counts.sum(axis=1), means, covariances)

    def log_joint(self, terms: Floats) -> Floats:
        """(terms, frames, clips) -> (components, states, frames, clips): log weight x density."""
        coefficients = self._coefficients.astype(terms.dtype)
        used = terms[: coefficients.shape[1]]
        joint = coefficients @ used.reshape(len(used), -1)
        return joint.reshape(*self.weights.shape[::-1], *terms.shape[1:])

    def log_joint_along(self, states: Ints, terms: Floats) -> Floats:
        """(components, frames, clips): as `log_joint`, for only the given state of each frame."""
        table = self._coefficients.reshape(*self.weights.shape[::-1], -1).swapaxes(0, 1)
        used = terms[: table.shape[2]].swapaxes(0, 1)
        return np.asarray(table[states].astype(terms.dtype) @ used).swapaxes(0, 1)

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        """(...) -> (..., dimensions): a frame from each state."""
        components = draw(self.weights[states], rng)
        noise = rng.standard_normal((*states.shape, self.dimensions))
        if self.full:
            roots = np.linalg.cholesky(self.covariances)[states, components]
            noise = (roots @ noise[..., None])[..., 0]
        else:
            noise *= np.sqrt(self.covariances[states, components])
        return np.asarray(self.means[states, components] + noise)

    @cached_property
    def _coefficients(self) -> Floats:
        """(components x states, terms)."""
        if self.full:
            precisions = np.linalg.inv(self.covariances)
            linear = (precisions @ self.means[..., None])[..., 0]
            rows, columns = _pairs(self.dimensions)
            quadratic = -precisions[..., rows, columns] * np.where(rows == columns, 0.5, 1)
            log_volume = np.linalg.slogdet(self.covariances)[1]
        else:
            linear, quadratic = self.means / self.covariances, -0.5 / self.covariances
            log_volume = np.log(self.covariances).sum(axis=-1)
        constant = np.full(self.weights.shape, IMPOSSIBLE)
        np.log(self.weights, out=constant, where=self.weights > 0)
        constant -= (self.dimensions * np.log(2 * np.pi) + log_volume) / 2
        constant -= (linear * self.means).sum(axis=-1) / 2
        table = np.concatenate([constant[..., None], linear, quadratic], axis=-1)
        return table.swapaxes(0, 1).reshape(self.weights.size, -1)


def _pairs(size: int) -> tuple[Ints, Ints]:
    """The two dimensions behind each product, in the order of `expand`."""
    rows = np.concatenate([np.arange(size - gap) for gap in range(size)])
    return rows, rows + np.repeat(np.arange(size), np.arange(size, 0, -1))
