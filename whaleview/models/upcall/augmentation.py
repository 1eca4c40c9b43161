"""Random changes to training examples, which stop the network from memorising them."""

from collections.abc import Callable

import numpy as np

from whaleview.base.arrays import Floats
from whaleview.dsp import synthesis
from whaleview.dsp.equalised import EqualisedFrontEnd

# This is the value of plain noise in an equalised image.
NOISE_LEVEL = 0.4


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


def augmented_images(
    front_end: EqualisedFrontEnd, sounds: Floats, rng: np.random.Generator
) -> Floats:
    """Compute the sounds' images, mask a few bands and frames of each, and vary its contrast."""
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
