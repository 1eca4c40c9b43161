"""Gaussian mixtures, one for each state, evaluated for all frames by one matrix product.

Each frame x is expanded once into the terms [1, x, x_i x_i, x_i x_j]. Log-densities are then linear
in those terms, and so are EM's sufficient statistics.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints
from whaleview.base.errors import require
from whaleview.base.limits import MAX_GAUSSIANS
from whaleview.models.chain import IMPOSSIBLE, draw
from whaleview.models.cost import ELEMENT_OPERATIONS, Cost

MAX_FULL_DIMENSIONS = 64


def expand(features: Floats, full: bool) -> Floats:
    """Expand (clips, frames, dimensions) features into (terms, frames, clips).

    Centre float32 features first, or their squares will lose precision.
    """
    clips, frames, size = features.shape
    terms = np.empty((term_count(size, full), frames, clips), features.dtype)
    terms[0] = 1
    x = terms[1 : 1 + size]
    x[:] = features.T
    # The products are stored one diagonal of x x^T at a time, so that a model with diagonal
    # covariances can use the first rows of a full expansion.
    row = 1 + size
    for gap in range(size if full else 1):
        np.multiply(x[: size - gap], x[gap:], out=terms[row : row + size - gap])
        row += size - gap
    return terms


def term_count(size: int, full: bool) -> int:
    """Count the terms that `expand` makes from a frame of `size` dimensions."""
    products = size * (size + 1) // 2 if full else size
    return 1 + size + products


def mixtures_cost(frames: int, gaussians: int, dimensions: int, full: bool) -> Cost:
    """Estimate the cost of evaluating every Gaussian on every frame."""
    terms = term_count(dimensions, full)
    # Normalising the log-densities needs up to three copies of them, in float64.
    values = frames * (terms + 3 * gaussians)
    return Cost(
        memory_bytes=8 * values,
        operations=frames * gaussians * terms + ELEMENT_OPERATIONS * values,
    )


def mixtures_along_cost(frames: int, components: int, dimensions: int, full: bool) -> Cost:
    """Estimate the cost of `log_joint_along`, which also copies each frame's coefficients."""
    coefficients = frames * components * term_count(dimensions, full)
    return mixtures_cost(frames, components, dimensions, full) + Cost(16 * coefficients)


@dataclass(frozen=True, eq=False)
class Mixtures:
    """One Gaussian mixture for each state, all with the same number of components."""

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
        variances = np.linalg.eigvalsh(self.covariances) if self.full else self.covariances
        require(
            variances.min() > 1e-12 and np.abs(self.means).max() < 1e6,
            "Every covariance must be positive definite, and the means of a plausible size.",
        )

    def __repr__(self) -> str:
        states, components, dimensions = self.means.shape
        covariance = "full" if self.full else "diagonal"
        return f"<{states} x {components} {covariance} Gaussians in {dimensions} dimensions>"

    @classmethod
    def from_arrays(cls, weights: Array, means: Array, covariances: Array) -> "Mixtures":
        """Build mixtures from arrays of any numeric type."""
        return cls(
            weights=np.asarray(weights, float),
            means=np.asarray(means, float),
            covariances=np.asarray(covariances, float),
        )

    def arrays(self) -> dict[str, Array]:
        """Return the arguments of `from_arrays`."""
        return {"weights": self.weights, "means": self.means, "covariances": self.covariances}

    @property
    def full(self) -> bool:
        """Whether the covariances are full matrices, and not only their diagonals."""
        return self.covariances.ndim == 4

    @property
    def dimensions(self) -> int:
        """The number of features in a frame."""
        return int(self.means.shape[2])

    @classmethod
    def estimate(cls, sums: Floats, size: int, full: bool, floor: float) -> "Mixtures":
        """Run the M step of EM, on (states, components, terms) weighted sums of centred terms.

        No variance, in any direction, falls below `floor`.
        """
        counts = np.maximum(sums[..., :1], 1e-12)
        means = sums[..., 1 : 1 + size] / counts
        products = sums[..., 1 + size :] / counts
        if full:
            rows, columns = _pairs(size)
            moments = np.empty((*means.shape, size))
            moments[..., rows, columns] = products
            moments[..., columns, rows] = products
            values, vectors = np.linalg.eigh(moments - means[..., None] * means[..., None, :])
            covariances = (vectors * np.maximum(values, floor)[..., None, :]) @ vectors.mT
        else:
            covariances = np.maximum(products - means**2, floor)
        return cls(counts[..., 0] / counts.sum(axis=1), means, covariances)

    def log_joint(self, terms: Floats) -> Floats:
        """Compute log(weight x density), shaped (components, states, frames, clips)."""
        coefficients = self._coefficients.astype(terms.dtype)
        used = terms[: coefficients.shape[1]]
        joint = coefficients @ used.reshape(len(used), -1)
        return joint.reshape(*self.weights.shape[::-1], *terms.shape[1:])

    def log_joint_shared(self, terms: Floats) -> Floats:
        """Compute `log_joint` from (frames, 1 + dimensions) terms [1, x], without the products.

        Among Gaussians that share one covariance the products count alike, and cancel in a ratio.
        The result is (components, states, frames).
        """
        joint = self._linear_coefficients @ terms.T
        return np.asarray(joint.reshape(*self.weights.shape[::-1], -1))

    def log_joint_along(self, states: Ints, terms: Floats) -> Floats:
        """Compute `log_joint` for one given state in each frame: (components, frames, clips)."""
        table = self._coefficients.reshape(*self.weights.shape[::-1], -1).swapaxes(0, 1)
        used = terms[: table.shape[2]].swapaxes(0, 1)
        return np.asarray(table[states].astype(terms.dtype) @ used).swapaxes(0, 1)

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        """Draw one frame from each of the given states. The result has a last axis of features."""
        components = draw(self.weights[states], rng)
        noise = rng.standard_normal((*states.shape, self.dimensions))
        if self.full:
            roots = np.linalg.cholesky(self.covariances)[states, components]
            noise = (roots @ noise[..., None])[..., 0]
        else:
            noise *= np.sqrt(self.covariances[states, components])
        return np.asarray(self.means[states, components] + noise)

    @cached_property
    def _linear_coefficients(self) -> Floats:
        linear = self._coefficients[:, : 1 + self.dimensions].astype(np.float32)
        # This constant cancels too, and without it the results are of a size that exp can take.
        linear[:, 0] += self.dimensions * np.log(2 * np.pi) / 2
        return linear

    @cached_property
    def _coefficients(self) -> Floats:
        """The (components x states, terms) matrix that turns terms into `log_joint`."""
        if self.full:
            precisions = np.linalg.inv(self.covariances)
            linear = (precisions @ self.means[..., None])[..., 0]
            rows, columns = _pairs(self.dimensions)
            quadratic = -precisions[..., rows, columns] * np.where(rows == columns, 0.5, 1)
            _, log_determinant = np.linalg.slogdet(self.covariances)
        else:
            linear = self.means / self.covariances
            quadratic = -0.5 / self.covariances
            log_determinant = np.log(self.covariances).sum(axis=-1)
        constant = np.full(self.weights.shape, IMPOSSIBLE)
        np.log(self.weights, out=constant, where=self.weights > 0)
        constant -= (self.dimensions * np.log(2 * np.pi) + log_determinant) / 2
        constant -= (linear * self.means).sum(axis=-1) / 2
        table = np.concatenate([constant[..., None], linear, quadratic], axis=-1)
        return table.swapaxes(0, 1).reshape(self.weights.size, -1)


def _pairs(size: int) -> tuple[Ints, Ints]:
    """Return the two dimensions that each product multiplies, in the order of `expand`."""
    rows = np.concatenate([np.arange(size - gap) for gap in range(size)])
    gaps = np.repeat(np.arange(size), np.arange(size, 0, -1))
    return rows, rows + gaps
