"""Moving the edges of boxes that were drawn by hand, so that the calls in them line up."""

from dataclasses import replace
from itertools import product

import numpy as np

from whaleview.base.arrays import Floats, Ints
from whaleview.dsp.call_bands import FRAMES_PER_CALL
from whaleview.models.call.examples import CallExamples
from whaleview.models.call.patches import PADDING, patches

SLICES = 6
PITCH_SHIFTS = (-4, -2, -1, 0, 1, 2, 4)
# A box may be moved by any of the first, and both its edges drawn in by any of the second.
MOVES = np.array(list(product(range(-4, 5), (-1.5, 0, 1.5, 3)))) / FRAMES_PER_CALL
# Moving an edge by a whole box's length must gain this much in correlation.
MOVE_PENALTY = 0.25
MAX_REFERENCES = 16
REGION_FRAMES = 3 * FRAMES_PER_CALL


def aligned(calls: CallExamples, centre: Floats) -> CallExamples:
    """Move each box to where it correlates best with the others, at any pitch.

    `centre` is the average patch of the background.
    """
    count = len(calls)
    if count < 2:
        return calls
    edge_moves = np.stack([MOVES.sum(axis=1), MOVES[:, 0] - MOVES[:, 1]], axis=1)
    penalties = MOVE_PENALTY * np.square(edge_moves).sum(axis=1)
    choices = calls.boxes[:, None] + np.diff(calls.boxes)[:, None] * edge_moves
    firsts = calls.boxes.mean(axis=1).astype(int)[:, None] - REGION_FRAMES // 2
    regions = patches(calls.ratios_at(firsts + np.arange(-PADDING, REGION_FRAMES + PADDING)))

    boxes = calls.boxes.copy()
    references = [
        _reference(calls.take(slice(index, index + 1)), centre)
        for index in range(count)[:MAX_REFERENCES]
    ]
    for index in range(count):
        frames = np.clip(_slice_frames(choices[index]) - firsts[index], 0, REGION_FRAMES - 1)
        candidates = _unit_rows(regions[index, frames] - centre)
        others = np.array(references[:index] + references[index + 1 :])
        correlations = (others @ candidates.T).max(axis=1).mean(axis=0)
        boxes[index] = choices[index, (correlations - penalties).argmax()]
        if index < len(references):
            references[index] = _reference(
                replace(calls, boxes=boxes).take(slice(index, index + 1)), centre
            )
    return replace(calls, boxes=boxes)


def at_loudest(calls: CallExamples) -> CallExamples:
    """Shrink each box to a call's length around its most tonal stretch."""
    boxes = np.empty_like(calls.boxes)
    taper = np.hanning(FRAMES_PER_CALL)
    for index, (first, end) in enumerate(calls.boxes.astype(int).tolist()):
        levels = np.log1p(calls.ratios[first : max(end, first + 1)])
        tonality = levels.max(axis=1) - np.median(levels, axis=1)
        sustained = np.convolve(tonality, taper)[FRAMES_PER_CALL // 2 :][: len(tonality)]
        boxes[index] = first + sustained.argmax() + np.array([-0.5, 0.5]) * FRAMES_PER_CALL
    return replace(calls, boxes=boxes)


def _reference(call: CallExamples, centre: Floats) -> Floats:
    """Return one call's slices at each pitch, as (shifts, values) unit vectors."""
    return _unit_rows(call.patches_at(_slice_frames(call.boxes), PITCH_SHIFTS)[:, 0] - centre)


def _slice_frames(boxes: Floats) -> Ints:
    """Return the (boxes, slices) frames that are spread evenly through (boxes, 2) boxes."""
    return (boxes[:, :1] + np.diff(boxes) * (np.arange(SLICES) + 0.5) / SLICES).astype(int)


def _unit_rows(slices: Floats) -> Floats:
    rows = slices.reshape(len(slices), -1)
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9))
