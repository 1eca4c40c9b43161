"""Random changes to training examples, which stop the network from memorising them."""

from collections.abc import Callable

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp import synthesis
from whaleview.dsp.equalised import NOISE_LEVEL, EqualisedFrontEnd


def augmented_sound(
    sound: Floats,
    bounds_s: Floats,
    rate_hz: int,
    band_hz: tuple[float, float],
    draw_noise: Callable[[], Floats],
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Make the sound a little earlier or later and faster or slower, and often add other noise.

    The noise is scaled by its power in the calls' band. Also return where `bounds_s` have moved to.
    """
    length = len(sound)
    # Resampling through the spectrum changes pitch and duration together, without aliasing.
    new_length = length + length // 50 * int(rng.integers(-4, 5))
    stretched = np.fft.irfft(np.fft.rfft(sound), new_length)
    padded = np.pad(stretched, length // 4, mode="reflect")
    first = (len(padded) - length) // 2 + rng.integers(-length // 7, length // 7)
    sound = padded[first : first + length]
    bounds_s = bounds_s * new_length / length + (length // 4 - first) / rate_hz
    if rng.random() < 0.65:
        noise = draw_noise()
        sound_power = synthesis.band_power(sound, *band_hz, rate_hz)
        noise_power = synthesis.band_power(noise, *band_hz, rate_hz)
        relative_power = 10 ** rng.uniform(-1.2, 0.0)
        sound = sound + noise * np.sqrt(sound_power / (noise_power + 1e-20) * relative_power)
    return sound, bounds_s


def from_another_recorder(
    sound: Floats, front_end: EqualisedFrontEnd, rng: np.random.Generator
) -> Floats:
    """Now and then, add a machine's wandering tone, or filter out the top of the model's band."""
    rate_hz = front_end.rate_hz
    if rng.random() < 0.08:
        tone_hz = rng.uniform(front_end.low_hz, 1.05 * front_end.high_hz)
        wander = np.sin(np.linspace(0, rng.uniform(0, 3), len(sound)) + rng.uniform(0, 2 * np.pi))
        contour_hz = tone_hz * (1 + rng.uniform(0, 0.1) * wander)
        power = synthesis.band_power(sound, 0.9 * tone_hz, 1.1 * tone_hz, rate_hz)
        amplitude = np.sqrt(2 * power * 10 ** rng.uniform(-0.5, 2 * tone_hz / front_end.high_hz))
        sound = sound + amplitude * np.sin(2 * np.pi * np.cumsum(contour_hz) / rate_hz)
    if rng.random() < 0.08:
        corner_hz = front_end.high_hz * rng.uniform(0.52, 0.95)
        ratios = np.fft.rfftfreq(len(sound), 1 / rate_hz) / corner_hz
        gains = 1 / np.sqrt(1 + np.minimum(ratios, 4) ** (2 * 2 ** rng.uniform(2, 6)))
        sound = np.fft.irfft(np.fft.rfft(sound) * gains, len(sound))
    return sound


def augmented_images(
    front_end: EqualisedFrontEnd, sounds: Floats, rng: np.random.Generator
) -> Floats:
    """Compute the sounds' images, mask a few bands and frames of each, and vary its contrast."""
    sounds = np.array([from_another_recorder(one, front_end, rng) for one in sounds], np.float32)
    power = front_end.power(sounds, stretch=rng.uniform(0.95, 1.05))
    images = front_end.images(power)
    # The last image is the background's colour. It helps at a known site, but the network must
    # also work without it.
    shows_colour = rng.random(len(images)) > 0.25
    images[:, -1] *= shows_colour[:, None, None]
    for image in images[:, :-1]:
        frame, band = rng.integers(image.shape[1:])
        if rng.random() < 0.5:
            image[:, :, band : band + rng.integers(1, 5)] = NOISE_LEVEL
        if rng.random() < 0.3:
            image[:, frame : frame + rng.integers(1, 6)] = NOISE_LEVEL
        image += (image - NOISE_LEVEL) * rng.uniform(-0.15, 0.15)
    return images
