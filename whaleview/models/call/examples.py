"""The sounds that a call is taught from, as one long strip of frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whaleview.base.arrays import Array, Floats, Ints, Mask
from whaleview.base.labels import CALL, NOT_CALL, UNLABELLED
from whaleview.models.call.patches import NEUTRAL_RATIO, PADDING, padded, patches, shifted
from whaleview.models.reprs import short_repr


@dataclass(frozen=True, eq=False)
class Excerpt:
    """A labelled box with the frames around it, or a stretch of audio that nobody labelled."""

    ratios: Floats  # (frames, bands): to the noise
    box: tuple[float, float]  # its start and end, in frames
    label: int  # CALL, NOT_CALL or UNLABELLED
    is_tight: bool = False  # whether the box is drawn around the call, and not a clip that has one


@dataclass(frozen=True, eq=False)
class CallExamples:
    """Excerpts end to end, with padding between them. Each array has a row for each excerpt."""

    ratios: Floats  # (frames, bands): of all the excerpts
    limits: Ints  # (excerpts, 2): the first frame, and the one after the last
    boxes: Floats  # (excerpts, 2)
    labels: Ints
    is_tight: Mask

    __repr__ = short_repr

    @classmethod
    def of(cls, excerpts: Sequence[Excerpt]) -> "CallExamples":
        """Join excerpts."""
        lengths = np.array([len(excerpt.ratios) for excerpt in excerpts])
        ends = np.cumsum(lengths + 2 * PADDING) - PADDING
        firsts = ends - lengths
        return cls(
            ratios=np.concatenate([padded(excerpt.ratios) for excerpt in excerpts]),
            limits=np.stack([firsts, ends], axis=1),
            boxes=np.array([excerpt.box for excerpt in excerpts]) + firsts[:, None],
            labels=np.array([excerpt.label for excerpt in excerpts]),
            is_tight=np.array([excerpt.is_tight for excerpt in excerpts]),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: Array | slice) -> "CallExamples":
        """Select excerpts. They still share the strip."""
        return replace(
            self,
            limits=self.limits[chosen],
            boxes=self.boxes[chosen],
            labels=self.labels[chosen],
            is_tight=self.is_tight[chosen],
        )

    @property
    def calls(self) -> "CallExamples":
        """The excerpts that are labelled as calls."""
        return self.take(self.labels == CALL)

    @property
    def rejected(self) -> "CallExamples":
        """The excerpts that are labelled as other sounds."""
        return self.take(self.labels == NOT_CALL)

    @property
    def labelled(self) -> "CallExamples":
        """The calls and the rejected sounds."""
        return self.take(self.labels != UNLABELLED)

    @property
    def unlabelled(self) -> "CallExamples":
        """The excerpts of background, which may hold calls that nobody marked."""
        return self.take(self.labels == UNLABELLED)

    def compacted(self) -> "CallExamples":
        """Copy these excerpts into a strip that holds no others."""
        lengths = np.diff(self.limits)[:, 0] + 2 * PADDING
        moves = np.cumsum(lengths) - lengths + PADDING - self.limits[:, 0]
        frames = np.arange(lengths.sum()) - np.repeat(moves, lengths)
        return replace(
            self,
            ratios=self.ratios[frames],
            limits=self.limits + moves[:, None],
            boxes=self.boxes + moves[:, None],
        )

    def is_audio(self, frames: Ints) -> Mask:
        """Return which of (excerpts, frames) frames lie within their excerpt."""
        return (self.limits[:, :1] <= frames) & (frames < self.limits[:, 1:])

    def ratios_at(self, frames: Ints) -> Floats:
        """Return the (excerpts, frames, bands) ratios, with plain noise beyond each excerpt."""
        ratios = self.ratios.take(frames, axis=0, mode="clip")
        ratios[~self.is_audio(frames)] = NEUTRAL_RATIO
        return ratios

    def patches_at(self, frames: Ints, shifts: Sequence[int] = (0,)) -> Floats:
        """Return the patches at (excerpts, frames) frames, with the pitch moved by each shift.

        The result is (shifts, excerpts, frames, size).
        """
        around = (frames[..., None] + np.arange(-PADDING, PADDING + 1)).reshape(len(self), -1)
        ratios = self.ratios_at(around).reshape(*frames.shape, 2 * PADDING + 1, -1)
        return patches(np.stack([shifted(ratios, shift) for shift in shifts]))[..., 0, :]

    def random_patches(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw up to `count` different frames from within the boxes, and return their patches."""
        lengths = np.maximum(1, np.diff(self.boxes)[:, 0]).astype(int)
        ends = np.cumsum(lengths)
        drawn = rng.choice(ends[-1], min(count, ends[-1]), replace=False)
        owners = np.searchsorted(ends, drawn, side="right")
        frames = self.boxes[owners, 0].astype(int) + drawn - (ends - lengths)[owners]
        return self.take(owners).patches_at(frames[:, None])[0, :, 0]
