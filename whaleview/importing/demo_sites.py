"""Make the demo's two sites: a few days of synthetic recordings. None of it is real whale sound."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import soundfile

from whaleview.base.arrays import Floats
from whaleview.base.labels import DEFAULT_CLASS
from whaleview.base.progress import Progress, silent
from whaleview.base.writing import replacing
from whaleview.dsp import synthesis
from whaleview.dsp.synthesis import Sweep
from whaleview.importing.demo import RATE_HZ
from whaleview.tables.cells import write_cells

FIRST_DAY = datetime(2026, 3, 16)
HOUR_S = 3600
DUTY_FILE_S = 60
JOINED_FILE_S = 300
JOINED_FILE_COUNT = 3
# The noise's level, in steps of 16-bit audio. Quiet audio makes small FLAC files.
NOISE_STEPS = 24
CHANNEL_DELAY_S = 0.04
CHANNEL_LOSS_DB = 5
FAINT_CALL_SHARE = 0.25
FIN = "fin 20 Hz pulse"
SONG = "humpback song"
FIN_PULSE = Sweep(0, 1, 24, 17)
FIN_INTERVAL_S = 11.5
SONG_PHRASE = (
    Sweep(0, 1.8, 330, 250),
    Sweep(3.0, 3.5, 480, 640),
    Sweep(4.3, 4.8, 480, 640),
    Sweep(5.6, 6.1, 480, 660),
    Sweep(7.5, 9.6, 410, 400),
)
SONG_INTERVAL_S = 13.0
BOX_HEADER = ("file", "start", "end", "low_hz", "high_hz", "class")

Hours = tuple[float, float]  # the first and last, counted from the site's first midnight


@dataclass(frozen=True)
class DemoSite:
    """A recorder, and what happens around it. Times are hours from its first midnight."""

    name: str
    zone: str  # as its files' names give it
    channel_count: int
    duty_hours: Sequence[int]  # at which it records a minute
    joined_hour: int  # at which it records several longer files, one after another
    calls: Mapping[int, int]  # the number of up-calls in the audio of these hours
    ships: Sequence[tuple[float, float]]  # when each is nearest, and the hours in which it passes
    fin_bouts: Sequence[Hours] = ()
    song_bouts: Sequence[Hours] = ()


# The first has a day of many calls, one of two, a quiet one and another of many. The second has
# no audio on its second day.
SITES = (
    DemoSite(
        name="Synthetic-Bank",
        zone="UTC",
        channel_count=1,
        duty_hours=range(84),
        joined_hour=0,
        calls={0: 30, 1: 3, 2: 2, 18: 2, 19: 4, 20: 3, 43: 2, 73: 2, 74: 4, 75: 3, 76: 1},
        ships=((0.17, 0.025), (9.2, 0.8), (34, 1.2), (60.3, 0.9), (80, 0.6)),
        fin_bouts=((0, 0.12), (3, 8), (26, 33), (50, 58)),
    ),
    DemoSite(
        name="Synthetic-Inlet",
        zone="EST",
        channel_count=2,
        duty_hours=(*range(0, 24, 2), *range(48, 72, 2)),
        joined_hour=20,
        calls={4: 1, 20: 14, 22: 3},
        ships=((12, 1.5), (62, 1.0)),
        song_bouts=((0, 5), (20.1, 20.2), (48, 55)),
    ),
)


@dataclass(frozen=True)
class MadeSound:
    class_name: str
    sweep: Sweep  # timed from the start of its stretch of audio
    snr_db: float


def demo_site_paths(folder: Path) -> tuple[Path, Path]:
    """Return the folder of the recordings, and the table with boxes of some other species."""
    return folder / "synthetic sites", folder / "synthetic boxes.csv"


def make_demo_sites(folder: Path, progress: Progress = silent) -> tuple[Path, Path]:
    """Write the sites into `folder`, unless they are there already. Returns `demo_site_paths`.

    Beside them, `synthetic up-calls.csv` lists every up-call, to show which a detector misses.
    """
    sites_folder, table = demo_site_paths(folder)
    if table.exists():
        return sites_folder, table
    calls: list[tuple[object, ...]] = [BOX_HEADER]
    others: list[tuple[object, ...]] = [BOX_HEADER]
    stretches = [(site, hour) for site in SITES for hour in site.duty_hours]
    for index, (site, hour) in enumerate(stretches):
        progress("Making the demo", index / len(stretches))
        rng = np.random.default_rng(index)
        for box in _write_stretch(sites_folder / site.name, site, hour, rng):
            if box[-1] == DEFAULT_CLASS:
                calls.append(box)
            elif hour == site.joined_hour:
                others.append(box)
    write_cells(folder / "synthetic up-calls.csv", calls)
    write_cells(table, others)
    return sites_folder, table


def _write_stretch(
    folder: Path, site: DemoSite, hour: int, rng: np.random.Generator
) -> list[tuple[object, ...]]:
    """Write the files that start in one hour. Returns a row with `BOX_HEADER` for each sound."""
    is_joined = hour == site.joined_hour
    file_s = JOINED_FILE_S if is_joined else DUTY_FILE_S
    file_count = JOINED_FILE_COUNT if is_joined else 1
    duration_s = file_s * file_count
    sounds = [*_upcalls(site.calls.get(hour, 0), duration_s, rng)]
    sounds += _repeated(FIN, [FIN_PULSE], FIN_INTERVAL_S, site.fin_bouts, hour, duration_s, rng)
    sounds += _repeated(SONG, SONG_PHRASE, SONG_INTERVAL_S, site.song_bouts, hour, duration_s, rng)
    channels = [_noise(site, hour, duration_s, rng) for _ in range(site.channel_count)]
    for sound in sounds:
        _add_sound(channels, sound, rng)
    steps = np.round(NOISE_STEPS * np.stack(channels, axis=1)).astype(np.int16)

    folder.mkdir(parents=True, exist_ok=True)
    names = []
    for index, samples in enumerate(np.split(steps, file_count)):
        start = FIRST_DAY + timedelta(hours=hour, seconds=index * file_s)
        names.append(f"{site.name}_{site.zone}_{start:%Y%m%d_%H%M%S}.flac")
        with replacing(folder / names[-1]) as temporary:
            soundfile.write(temporary, samples, RATE_HZ, format="FLAC")
    boxes: list[tuple[object, ...]] = []
    for sound in sounds:
        sweep = sound.sweep
        index = int(sweep.start_s // file_s)
        span_s = [round(time_s - index * file_s, 2) for time_s in (sweep.start_s, sweep.end_s)]
        low_hz, high_hz = sorted((sweep.start_hz, sweep.end_hz))
        band_hz = (round(0.9 * low_hz), round(1.1 * high_hz))
        boxes.append((names[index], *span_s, *band_hz, sound.class_name))
    return boxes


def _upcalls(count: int, duration_s: float, rng: np.random.Generator) -> Iterator[MadeSound]:
    """Yield calls in bouts of up to five, a few seconds apart. Some are too faint to detect."""
    bouts = np.array_split(np.arange(count), max(1, math.ceil(count / 5)))
    for number, bout in enumerate(bouts):
        start_s = (number + rng.uniform(0.02, 0.1)) * duration_s / len(bouts)
        for position in range(len(bout)):
            is_faint = position > 1 and rng.random() < 2 * FAINT_CALL_SHARE
            snr_db = rng.uniform(-9, -3) if is_faint else rng.uniform(3, 12)
            low_hz = rng.uniform(80, 115)
            end_s = start_s + rng.uniform(0.8, 1.3)
            sweep = Sweep(start_s, end_s, low_hz, low_hz + rng.uniform(75, 125))
            yield MadeSound(DEFAULT_CLASS, sweep, snr_db)
            start_s += rng.uniform(6, 12)


def _repeated(
    class_name: str,
    phrase: Sequence[Sweep],
    interval_s: float,
    bouts: Sequence[Hours],
    hour: int,
    duration_s: float,
    rng: np.random.Generator,
) -> Iterator[MadeSound]:
    """Yield the units of a phrase that is repeated through each bout, loudest in its middle."""
    for start_s in np.arange(rng.uniform(1, 4), duration_s - phrase[-1].end_s - 3, interval_s):
        for first, last in bouts:
            share = (hour + start_s / HOUR_S - first) / (last - first)
            if 0 <= share < 1:
                for unit in phrase:
                    sweep = replace(
                        unit, start_s=start_s + unit.start_s, end_s=start_s + unit.end_s
                    )
                    snr_db = 4 + 8 * math.sin(math.pi * share) + rng.uniform(-1, 1)
                    yield MadeSound(class_name, sweep, snr_db)


def _add_sound(channels: Sequence[Floats], sound: MadeSound, rng: np.random.Generator) -> None:
    """Add a sound in place. It reaches each further channel a little later, and fainter."""
    sweep = sound.sweep
    first = round(sweep.start_s * RATE_HZ)
    length_s = sweep.end_s - sweep.start_s
    noise = channels[0][first : first + round((length_s + 1) * RATE_HZ)]
    at_start = replace(sweep, start_s=0, end_s=length_s)
    samples = synthesis.add_sweep(noise, at_start, sound.snr_db, RATE_HZ, rng) - noise
    for number, channel in enumerate(channels):
        part = channel[first + round(number * CHANNEL_DELAY_S * RATE_HZ) :][: len(samples)]
        part += samples[: len(part)] * 10 ** (-number * CHANNEL_LOSS_DB / 20)


def _noise(site: DemoSite, hour: int, duration_s: int, rng: np.random.Generator) -> Floats:
    """Return the sea's noise, of about unit power in calm weather, with any ship that is near."""
    length = duration_s * RATE_HZ
    hz = np.fft.rfftfreq(length, 1 / RATE_HZ).astype(np.float32)
    recorder = hz / (hz + 12) / np.sqrt(1 + np.maximum(hz / 880, 0.5) ** 30)
    # The wind rises each afternoon, and more on some days. The tide's flow is heard twice a day.
    wind_db = 4 * math.sin(2 * math.pi * (hour - 9) / 24) + 3 * math.sin(hour / 13)
    flow_db = 6 * math.sin(2 * math.pi * hour / 12.4)
    power = (
        3 / (1 + (hz / 110) ** 2)
        + 0.5 * 10 ** (wind_db / 10) / (1 + (hz / 600) ** 2)
        + 4 * 10 ** (flow_db / 10) / (1 + np.square(hz / 14) ** 2)
    )
    samples = _coloured(recorder * np.sqrt(power), rng)
    for number, (nearest_hour, passage_hours) in enumerate(site.ships):
        if abs(hour - nearest_hour) < 3 * passage_hours + duration_s / HOUR_S:
            times_s = np.arange(length) / RATE_HZ
            distance = (hour + times_s / HOUR_S - nearest_hour) / passage_hours
            propeller = 1 + 0.15 * np.sin(2 * np.pi * 1.7 * times_s)
            ship = _coloured(recorder * _ship_spectrum(hz, 23.0 + 4.5 * number), rng)
            samples += ship * propeller / (1 + distance**2)
    return samples


def _ship_spectrum(hz: Floats, engine_hz: float) -> Floats:
    """Return the amplitude at each frequency: a broad hump, and the engine's harmonics."""
    harmonic = np.maximum(1, np.round(hz / engine_hz))
    lines = 8 / np.sqrt(harmonic) / (1 + ((hz - harmonic * engine_hz) / 0.3) ** 2)
    return np.asarray(5 * (1 + lines * (1 + harmonic % 2)) / np.sqrt(1 + (hz / 130) ** 2))


def _coloured(amplitudes: Floats, rng: np.random.Generator) -> Floats:
    """Draw noise with this spectrum. Amplitudes of 1 give unit power."""
    count = len(amplitudes)
    white = rng.standard_normal(2 * count, np.float32).view(np.complex64)
    return np.asarray(np.fft.irfft(white * amplitudes) * math.sqrt(count), np.float32)
