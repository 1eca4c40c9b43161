"""Fitting a recipe to a class other than the up-call, for which the bundled ones were written."""

import math
import re
from dataclasses import replace

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.errors import require
from whaleview.base.labels import CALL
from whaleview.base.report import Report
from whaleview.dsp.equalised_settings import WINDOW_CALLS, settings_for_shape
from whaleview.models.card import MAX_WINDOW_S
from whaleview.models.scorer import TrainingSet
from whaleview.store.view import StoreView
from whaleview.training.call_examples import call_shape_of, marked_spans_s, rate_and_length
from whaleview.training.known_bands import known_bands_hz
from whaleview.training.recipes import Recipe

# A model hears a class if its filters cover this share of the octaves of the class's band.
MIN_HEARD_SHARE = 0.5
# A box that is drawn down to 0 Hz counts as this many octaves high.
MAX_OCTAVES = 5
PAPERS_KINDS = ("pair", "psk")


def for_other_class(recipe: Recipe, store: StoreView, report: Report) -> Recipe:
    """Return the recipe with nothing in it that was chosen for up-calls.

    The network's settings come from the calls, except those that the user gave. The papers' models
    keep their front ends. A recipe that cannot hear the calls is refused.
    """
    if recipe.call_shape is not None:
        return recipe
    recipe = recipe.without_upcall_settings()
    recipe = replace(recipe, name=_renamed(recipe.name, recipe.class_name))
    if recipe.kind == "network":
        recipe = _network_for_calls(recipe, store, report)
    elif recipe.kind in PAPERS_KINDS and np.any(store.clips.label == CALL):
        _require_heard(recipe, _band_hz(recipe, store))
    return recipe


def with_boxes(training_set: TrainingSet, boxes_s: Floats, recipe: Recipe) -> TrainingSet:
    """Tell a training set its calls' shape, and their (clips, 2) boxes where none was marked."""
    bounds_s = np.where(np.isnan(training_set.bounds_s), boxes_s, training_set.bounds_s)
    return replace(training_set, bounds_s=bounds_s, call_shape=recipe.call_shape)


def _renamed(name: str, class_name: str) -> str:
    """Put the class in place of the up-call, in a name that comes from a bundled recipe."""
    return re.sub(r"upcall(?=(-gmm)?-hmm)", lambda _: name_word(class_name), name)


def name_word(class_name: str) -> str:
    """Write a class's name as it stands in the name of a model."""
    return re.sub(r"\W+", "-", class_name).strip("-")


def _network_for_calls(recipe: Recipe, store: StoreView, report: Report) -> Recipe:
    shape = call_shape_of(store, report)
    if band_hz := _defined_band_hz(recipe, store):
        # Audio shows only where a broad sound stands out most.
        low_hz, high_hz = min(shape.low_hz, band_hz[0]), max(shape.high_hz, band_hz[1])
        shape = replace(shape, low_hz=low_hz, high_hz=high_hz)
    rows = np.flatnonzero(store.clips.label == CALL)
    rate_hz, file_s = rate_and_length(store, rows)
    # A call may be anywhere in a file in which nobody marked it, so all of that must be heard.
    is_unmarked = np.isnan(marked_spans_s(store, rows)[:, 0])
    usual_s = file_s if is_unmarked.mean() > 0.5 else WINDOW_CALLS * shape.duration_s
    window_s = recipe.window_s or min(usual_s, MAX_WINDOW_S)
    shape = replace(shape, high_hz=min(shape.high_hz, rate_hz / 2))
    require(
        shape.low_hz < shape.high_hz,
        f"The calls of {recipe.class_name} lie above {rate_hz / 2:,.0f} Hz, where the audio ends.",
    )
    front_end = settings_for_shape(shape, window_s, rate_hz, given=recipe.front_end)
    recipe = replace(recipe, window_s=window_s, front_end=front_end, call_shape=shape)
    _require_heard(recipe, (shape.low_hz, shape.high_hz))
    report.notes.append(
        f"For {recipe.class_name}, the model hears {front_end['low_hz']:,g} to"
        f" {front_end['high_hz']:,g} Hz, in windows of {window_s:.3g} s at"
        f" {front_end['rate_hz']:,} Hz."
    )
    return recipe


def _band_hz(recipe: Recipe, store: StoreView) -> tuple[float, float]:
    """Return the band of the calls' boxes, or else of their class, or else of their audio."""
    if band_hz := _defined_band_hz(recipe, store):
        return band_hz
    shape = call_shape_of(store, Report())
    return shape.low_hz, shape.high_hz


def _defined_band_hz(recipe: Recipe, store: StoreView) -> tuple[float, float] | None:
    """Return the class's own band, if it has one and its boxes have none."""
    has_bands = len(known_bands_hz(store, np.flatnonzero(store.clips.label == CALL))) > 0
    own = store.classes.find(recipe.class_name)
    if own and not has_bands and not math.isnan(own.high_hz):
        return own.low_hz, own.high_hz
    return None


def _require_heard(recipe: Recipe, band_hz: tuple[float, float]) -> None:
    bank = recipe.build_front_end().bank
    high_hz = band_hz[1]
    low_hz = max(band_hz[0], high_hz / 2**MAX_OCTAVES)
    heard = math.log(min(high_hz, bank.high_hz) / max(low_hz, bank.low_hz))
    require(
        heard >= MIN_HEARD_SHARE * math.log(high_hz / low_hz),
        f"{recipe.name} hears {bank.low_hz:,g} to {bank.high_hz:,g} Hz, but {recipe.class_name} is"
        f" at {band_hz[0]:,.0f} to {high_hz:,.0f} Hz. Use the recipe call-hmm, which finds its own"
        " band, or set front_end.rate_hz, front_end.low_hz and front_end.high_hz.",
    )
