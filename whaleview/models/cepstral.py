"""What the scorers that use the cepstral front end share."""

from collections.abc import Sequence

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.base.parallel import blocks, each
from whaleview.dsp.cepstra import DB_PER_NEPER, CepstralFrontEnd
from whaleview.models.em import OnIteration
from whaleview.models.scorer import Frames, Lane, TrainingMonitor


def all_features(front_end: CepstralFrontEnd, clips: Floats) -> Floats:
    parts = blocks(len(clips), 2**21 // clips.shape[1])
    return np.concatenate(list(each(lambda part: front_end.features(clips[part]), parts)))


def cepstral_frames(
    front_end: CepstralFrontEnd, window: Floats, lanes: Sequence[Lane], evidence: Floats
) -> Frames:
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


def reporter(monitor: TrainingMonitor, name: str, fraction: float) -> OnIteration:
    def report(run: str, iteration: int, log_likelihood: float) -> None:
        monitor.progress(f"Training the {name} model, {run}", fraction)
        monitor.curve(f"{name}, {run}", iteration, log_likelihood)

    return report
