"""The usual way to find a call from a few boxes: scikit-image's template matching.

It is given the rate, the frames and the band that `call-hmm` chose.
"""

import numpy as np
import scipy.ndimage
import scipy.signal
from skimage.feature import match_template

from whaleview.dsp.call_bands import FRAMES_PER_CALL
from whaleview.dsp.resampling import resample
from whaleview.models.call.decoding import SAME_CALL_FRAMES


def log_spectrogram(samples, rate_hz, model):
    front_end = model.scorer.front_end
    hertz, _, power = scipy.signal.spectrogram(
        resample(samples, rate_hz, front_end.rate_hz),
        front_end.rate_hz,
        window="hann",
        nperseg=front_end.frame_samples,
        noverlap=front_end.frame_samples - front_end.hop_samples,
        detrend=False,
    )
    return np.log(power[(front_end.low_hz <= hertz) & (hertz <= front_end.high_hz)] + 1e-20)


def first_frame_s(model):
    return model.scorer.front_end.frame_samples / 2 / model.rate_hz


def templates_of(boxes, spectrogram_of, model):
    templates = []
    for box in boxes:
        times_s = np.array([float(box["start"]), float(box["end"])]) - first_frame_s(model)
        first, last = np.maximum(0, times_s / model.scorer.front_end.hop_s).round().astype(int)
        templates.append(spectrogram_of(box["filename"])[:, first : last + 1])
    return templates


def template_matches(spectrogram, templates, model):
    """The bounds and the correlation of each place where some template fits best."""
    best = np.full(spectrogram.shape[1], -1.0)
    for template in templates:
        (correlations,) = match_template(spectrogram, template)
        placed = best[template.shape[1] // 2 :][: len(correlations)]
        np.maximum(placed, correlations, out=placed)
    peaks = np.flatnonzero(best == scipy.ndimage.maximum_filter1d(best, 2 * SAME_CALL_FRAMES + 1))
    frames = peaks[:, None] + np.array([-0.5, 0.5]) * FRAMES_PER_CALL
    return first_frame_s(model) + frames * model.scorer.front_end.hop_s, best[peaks]
