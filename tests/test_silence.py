"""Finding digital silence, and the audio that a cut file's header promises."""

from itertools import groupby, pairwise

import numpy as np
import pytest

from tests.support import noise, write
from whaleview.audio.opening import file_facts
from whaleview.audio.silence import MIN_SILENCE_S, SilenceFinder

RATE_HZ = 100


@pytest.mark.parametrize("seed", range(40))
def test_silence_is_what_a_look_at_every_sample_finds(seed):
    rng = np.random.default_rng(seed)
    samples = rng.integers(0, rng.choice([2, 1000]), 8000).astype(np.float32)
    for first in rng.integers(0, 8000, 5):
        samples[first : first + rng.choice([70, 499, 500, 501, 1300])] = rng.integers(-2, 0)
    file_edges = np.unique([0, *rng.integers(0, 8000, rng.choice([0, 30])), 8000])
    finder = SilenceFinder(file_edges, RATE_HZ)
    for first, end in pairwise(np.unique([*file_edges, *rng.integers(0, 8000, 4)]).tolist()):
        finder.add(first, samples[first:end])

    expected = []
    first = 0
    for _, run in groupby(samples):
        end = first + len(list(run))
        if end - first >= MIN_SILENCE_S * RATE_HZ:
            expected.append((first, end))
        else:
            expected += [(a, b) for a, b in pairwise(file_edges) if first <= a and b <= end]
        first = end
    assert finder.silences_s() == [(first / RATE_HZ, end / RATE_HZ) for first, end in expected]


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac"])
def test_a_cut_file_knows_how_long_it_should_be(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", noise(60))
    assert file_facts(str(path)).missing_frames == 0
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    facts = file_facts(str(path))
    assert facts.frames < 45_000
    assert facts.frames + facts.missing_frames == pytest.approx(120_000, abs=5)
