"""Bringing the card of an earlier format of model file up to date."""

from dataclasses import replace

from whaleview.models.card import Card

# Format 1 weighed two scores, song above the call's band and the rise in pitch, and an intercept.
FORMAT_1_WEIGHTS = 5
# Every sound is taken to have this value of the rise, which was typical of faint calls.
FORMAT_1_RISE = 2.0
# Loud song had about twice the value that the other sounds have for it.
FORMAT_1_SONG_SCALE = 2.0


def migrated(card: Card, format_version: int) -> Card:
    """Return the card with weights for today's cues. Nothing else in a model file has changed."""
    if format_version > 1 or len(card.scan_weights) != FORMAT_1_WEIGHTS:
        return card
    clip, along, song, rise, intercept = card.scan_weights
    other_sounds = min(0.0, FORMAT_1_SONG_SCALE * song)
    length = opinion = near_misses = 0.0
    intercept += FORMAT_1_RISE * rise
    weights = (clip, along, length, opinion, other_sounds, near_misses, intercept)
    return replace(card, scan_weights=weights)
