"""The pitch track's figures in docs/models.md: its ends on known sweeps, and its rate in noise."""

import numpy as np
import scipy.signal
import soundfile

import whaleview
from tests.benchmarks.measure import line
from tests.support import DATA, read_csv
from whaleview.dsp import synthesis
from whaleview.dsp.pitch import pitch_track
from whaleview.inspection.frames import frame_pitches_hz
from whaleview.models.scanning import call_bands_hz, find_candidates, scan_probability

RATE_HZ = 2000
CLIP_SAMPLES = 4000
SWEEPS = 500
SCAN_CLIPS = 4  # a scanned sweep has this many clips' length of the recording to itself
SNR_DB = 3
TOLERANCE = 0.1
# The tracker's constants were chosen on other files: GSC's first, and those of 28 March.
HELD_OUT = (
    "recordings/no_upcalls/GSC*00-15-00.wav",
    "recordings/no_upcalls/Samana*003000.wav",
    "recordings/upcalls/*0401*.wav",
    "confusers/song/*05-19*",
)


def run():
    model = whaleview.load_model()
    rng = np.random.default_rng(2)
    stretches = noise_stretches(HELD_OUT)
    line("Both ends within 10%", "explain", "scan", "loose box", "frames", "(detected)")
    for title, with_sweep in (("Plain", with_plain_sweep), ("Rough", with_rough_sweep)):
        results = [
            successes(model, stretch, random_sweep(rng), with_sweep, rng)
            for stretch in stretches[rng.permutation(len(stretches))[:SWEEPS]]
        ]
        line(f"{len(results)} {title}", *(f"{share:.1%}" for share in np.mean(results, axis=0)))
    line("Tracks in noise", "explain", "loose box")
    clips = stretches[:, :CLIP_SAMPLES]
    for title, noises in (("Real", clips), ("White", rng.normal(size=clips.shape))):
        in_call = [model.explain(clip, RATE_HZ).at_threshold(0).pitch for clip in noises]
        in_box = [pitch_track(clip, RATE_HZ, *loose_box(random_sweep(rng), rng)) for clip in noises]
        counts = (f"{sum(map(bool, found))} of {len(found)}" for found in (in_call, in_box))
        line(f"{title} noise", *counts)


def successes(model, stretch, sweep, with_sweep, rng):
    """Add a sweep to a stretch's second clip, and tell which ways of measuring get both its ends.

    No track is a miss, and so is a sweep that the scan does not report. The last value says
    whether it does.
    """
    clip = stretch[CLIP_SAMPLES : 2 * CLIP_SAMPLES]
    clip[:] = with_sweep(clip, sweep, rng)
    explanation = model.explain(clip, RATE_HZ).at_threshold(0)
    call = explanation.candidate
    found = find_candidates(model, stretch)
    is_reported = scan_probability(model.card, found.cues) >= model.card.scan_threshold
    middles_s = found.bounds_s.mean(axis=1) - CLIP_SAMPLES / RATE_HZ
    is_reported &= (middles_s > sweep.start_s) & (middles_s < sweep.end_s)
    track = pitch_track(clip, RATE_HZ, *loose_box(sweep, rng))
    exported_hz = frame_pitches_hz(explanation)
    exported_hz = exported_hz[np.isfinite(exported_hz)]
    measured_hz = (
        [(call.start_hz, call.end_hz)],
        call_bands_hz(model, stretch, found.bounds_s[is_reported])[:1],
        [track.ends_hz] if track else [],
        [exported_hz[[0, -1]]] if len(exported_hz) else [],
    )
    true_hz = np.array([sweep.start_hz, sweep.end_hz])
    are_right = [
        any((np.abs(ends_hz / true_hz - 1) <= TOLERANCE).all() for ends_hz in way)
        for way in measured_hz
    ]
    return [*are_right, is_reported.any()]


def noise_stretches(patterns):
    """Cut these recordings into stretches of a few clips, without those that have a marked call."""
    calls = read_csv(DATA / "recordings" / "upcalls" / "annotations.csv")
    length = SCAN_CLIPS * CLIP_SAMPLES
    stretches = []
    for path in sorted(path for pattern in patterns for path in DATA.glob(pattern)):
        sound, _ = soundfile.read(path, dtype="float32")
        pieces = sound[: len(sound) // length * length].reshape(-1, length)
        own = [call for call in calls if call["filename"] == path.name]
        edges_s = np.array([float(call[edge]) for call in own for edge in ("start", "end")])
        stretches.extend(pieces[~np.isin(np.arange(len(pieces)), edges_s * RATE_HZ // length)])
    return np.stack(stretches)


def random_sweep(rng):
    """Draw a sweep that starts from 70 to 200 Hz, and ends at least 50 Hz higher, up to 400."""
    duration_s = rng.uniform(0.5, 1.5)
    start_s = rng.uniform(0.1, 1.9 - duration_s)
    start_hz = rng.uniform(70, 200)
    return synthesis.Sweep(start_s, start_s + duration_s, start_hz, rng.uniform(start_hz + 50, 400))


def with_plain_sweep(noise, sweep, rng):
    """Add a straight or curved sweep that fades over 5 to 15% at each end. Two in five have
    harmonics. It shares no code with the sweeps that the default model was trained on."""
    first = round(sweep.start_s * RATE_HZ)
    progress = np.linspace(0, 1, round(sweep.end_s * RATE_HZ) - first)
    hertz = sweep.start_hz + (sweep.end_hz - sweep.start_hz) * progress ** rng.uniform(1, 2.5)
    phase = 2 * np.pi * (np.cumsum(hertz) / RATE_HZ + rng.uniform())
    tone = np.sin(phase)
    if rng.random() < 0.4:
        tone += rng.uniform(0.2, 0.6) * np.sin(2 * phase)
        tone += rng.uniform(0, 0.3) * np.sin(3 * phase) * (3 * hertz < RATE_HZ / 2)
    tone *= scipy.signal.windows.tukey(len(tone), rng.uniform(0.1, 0.3))
    power = synthesis.band_power(noise, sweep.start_hz, sweep.end_hz, RATE_HZ) * 10 ** (SNR_DB / 10)
    clip = noise.copy()
    clip[first : first + len(tone)] += tone * np.sqrt(power / np.mean(tone**2))
    return clip


def with_rough_sweep(noise, sweep, rng):
    """Add a sweep that wobbles, swells, fades over up to half its length and may have echoes."""
    return synthesis.add_sweep(noise, sweep, SNR_DB, RATE_HZ, rng)


def loose_box(sweep, rng):
    """Draw a box as an analyst might: up to 0.3 s and 10 to 50 Hz too large on each side."""
    early_s, late_s = rng.uniform(0.05, 0.3, 2)
    below_hz, above_hz = rng.uniform(10, 50, 2)
    return (
        max(0, sweep.start_s - early_s),
        min(2, sweep.end_s + late_s),
        sweep.start_hz - below_hz,
        sweep.end_hz + above_hz,
    )
