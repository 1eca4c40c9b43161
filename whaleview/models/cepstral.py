"""Functions shared by the scorers that use the cepstral front end."""

from collections.abc import Sequence

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.parallel import blocks, each
from whaleview.dsp.cepstra import DB_PER_NEPER, CepstralFrontEnd
from whaleview.models.cost import Cost, filter_bank_cost
from whaleview.models.em import OnIteration
from whaleview.models.scorer import Frames, Lane, TrainingMonitor

BLOCK_SAMPLES = 2**21


def all_features(front_end: CepstralFrontEnd, clips: Floats) -> Floats:
    """Compute the (clips, frames, dimensions) features of many clips, on every core."""
    parts = blocks(len(clips), BLOCK_SAMPLES // clips.shape[1])
    return np.concatenate(list(each(lambda part: front_end.features(clips[part]), parts)))


def window_frames(front_end: CepstralFrontEnd, window_samples: int) -> int:
    """Count a window's frames, for a cost estimate. A window that is too short counts as one."""
    return max(1, front_end.frame_count(window_samples))


def features_cost(front_end: CepstralFrontEnd, frames: int) -> Cost:
    """Estimate the cost of computing the features of this many frames."""
    return filter_bank_cost(frames, front_end.frame_samples, front_end.filters)


def cepstral_frames(
    front_end: CepstralFrontEnd, window: Floats, lanes: Sequence[Lane], evidence: Floats
) -> Frames:
    """Combine a scorer's paths and evidence with the front end's view of the same window."""
    return Frames(
        times_s=front_end.frame_centres_s(len(evidence)),
        frame_s=front_end.frame_samples / front_end.rate_hz,
        hop_s=front_end.hop_samples / front_end.rate_hz,
        energies_db=front_end.log_energies(window[None])[0] * DB_PER_NEPER,
        features=front_end.features(window[None])[0],
        feature_name=front_end.feature_name,
        lanes=lanes,
        evidence=evidence,
    )


def em_reporter(monitor: TrainingMonitor, name: str, fraction: float) -> OnIteration:
    """Make a callback that passes each EM iteration of the named model on to the monitor."""

    def report(run: str, iteration: int, log_likelihood: float) -> None:
        monitor.progress(f"Training the {name} model, {run}", fraction)
        monitor.curve(f"{name}, {run}", iteration, log_likelihood)

    return report
