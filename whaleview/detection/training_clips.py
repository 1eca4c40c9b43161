"""Which of a store's clips a model was trained on."""

from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.models.classifier import Classifier
from whaleview.store.duplicates import short_box_hashes
from whaleview.store.schema import Clips


def manifest_hashes(clips: Clips, rows: Ints) -> Ints:
    """Return the hash under which each clip is listed by a model that learns only from its box.

    Short boxes near a file's edge have one content hash, so their times are added to it.
    """
    return clips.channels_hash[rows] ^ short_box_hashes(clips, rows)


def seen_in_training(
    model: Classifier, clips: Clips, rows: Ints, content_hashes: Ints
) -> tuple[Mask, Floats]:
    """Return whether the model was trained on each clip, and its out-of-fold score or NaN.

    A model that took short boxes with all their surroundings lists their content hashes alone.
    """
    is_seen, scores = model.manifest.look_up(content_hashes)
    box_hashes = short_box_hashes(clips, rows)
    (boxes,) = box_hashes.nonzero()
    is_listed, own_scores = model.manifest.look_up(content_hashes[boxes] ^ box_hashes[boxes])
    is_seen[boxes[is_listed]] = True
    scores[boxes[is_listed]] = own_scores[is_listed]
    return is_seen, scores
