"""Which of a store's clips a model was trained on."""

from dataclasses import replace

import numpy as np

from whaleview.audio.fingerprint import CONSTANT_AUDIO
from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.models.card import TrainingManifest
from whaleview.models.classifier import Classifier
from whaleview.store.duplicates import short_box_hashes
from whaleview.store.schema import Clips
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.view import StoreView


def manifest_hashes(clips: Clips, rows: Ints) -> Ints:
    """Return the hash under which each clip is listed by a model that learns only from its box.

    Short boxes near a file's edge have one content hash, so their times are added to it.
    """
    return clips.channels_hash[rows] ^ short_box_hashes(clips, rows)


def with_boxes(manifest: TrainingManifest, store: StoreView, rows: Ints) -> TrainingManifest:
    """Add to a manifest where those of these training clips that are boxes lie."""
    fingerprints = _fingerprints(store, rows)
    boxes = rows[fingerprints != 0]
    middles_s = (store.clips.start[boxes] + store.clips.end[boxes]) / 2
    return replace(
        manifest,
        box_recordings=np.append(manifest.box_recordings, fingerprints[fingerprints != 0]),
        box_middles_s=np.append(manifest.box_middles_s, middles_s),
    )


def seen_in_training(
    model: Classifier, store: StoreView, rows: Ints, content_hashes: Ints
) -> tuple[Mask, Floats]:
    """Return whether the model was trained on each clip, and its out-of-fold score or NaN.

    A model that took short boxes with all their surroundings lists their content hashes alone.
    """
    clips = store.clips
    is_seen, scores = model.manifest.look_up(content_hashes)
    box_hashes = short_box_hashes(clips, rows)
    (boxes,) = box_hashes.nonzero()
    is_listed, own_scores = model.manifest.look_up(content_hashes[boxes] ^ box_hashes[boxes])
    is_seen[boxes[is_listed]] = True
    scores[boxes[is_listed]] = own_scores[is_listed]
    return is_seen | _hold_training_sounds(model.manifest, store, rows), scores


def _hold_training_sounds(manifest: TrainingManifest, store: StoreView, rows: Ints) -> Mask:
    """Return which clips hold the middle of a training box. No two people box a call alike."""
    holds = np.zeros(len(rows), bool)
    if not len(manifest.box_recordings):
        return holds
    fingerprints = _fingerprints(store, rows)
    for fingerprint in np.intersect1d(fingerprints, manifest.box_recordings):
        middles_s = np.sort(manifest.box_middles_s[manifest.box_recordings == fingerprint])
        is_here = fingerprints == fingerprint
        firsts = np.searchsorted(middles_s, store.clips.start[rows[is_here]])
        holds[is_here] = np.searchsorted(middles_s, store.clips.end[rows[is_here]]) > firsts
    return holds


def _fingerprints(store: StoreView, rows: Ints) -> Ints:
    """Return the fingerprint of each box's recording, or 0 if there is none that identifies it."""
    recordings = store.clips.recording[rows]
    is_box = (recordings != NO_RECORDING) & (store.clips.whole_file[rows] == 0)
    fingerprints = np.zeros(len(rows), np.uint64)
    fingerprints[is_box] = store.recordings.fingerprint[recordings[is_box]]
    fingerprints[fingerprints == CONSTANT_AUDIO] = 0
    return fingerprints
