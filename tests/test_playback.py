import os
import subprocess
import sys

import numpy as np
import pytest

import whaleview
from tests.support import write

pytestmark = pytest.mark.only_on("linux")  # the samples are captured through ALSA

PLAY = """
import sys, time, numpy as np
from whaleview.audio.playback import Player
player = Player()
tone = float(sys.argv[1]) * np.sin(2 * np.pi * 150 * np.arange(4000) / 2000)
player.play(tone, 2000, float(sys.argv[2]))
while player.is_playing:
    time.sleep(0.01)
player.raise_if_failed()
player.stop()
print(player.device_rate_hz())
"""


CHANGE_DEVICES = """
import pathlib, sys, time, numpy as np
from whaleview import WhaleviewError
from whaleview.audio.playback import Player
player = Player()
for hertz, device in zip((100, 200, 300, 400, 500), sys.argv[1:]):
    (pathlib.Path.home() / ".asoundrc").write_text(device)
    player.play(np.sin(2 * np.pi * hertz * np.arange(2000) / 2000), 2000)
    while player.is_playing:
        time.sleep(0.01)
    try:
        player.raise_if_failed()
        print("played")
    except WhaleviewError:
        print("failed")
player.stop()
"""


PLAY_SITE = """
import sys, time, numpy as np, whaleview
from whaleview.audio.playback import Player
from whaleview.inspection.site_audio import SiteAudio
from whaleview.review.jobs import JobRunner, JobScope
from whaleview.review.site_playback import PlayRequest, SitePlayback
from whaleview.store.site_timeline import SiteTimeline
store = whaleview.Store.open(sys.argv[1])
audio = SiteAudio.of(store, SiteTimeline.of(store, "A"))
player, runner = Player(), JobRunner(lambda: None, sys.exit)
playback = SitePlayback(player, JobScope(runner))
request = PlayRequest(audio, 0, 100.0, np.inf, 8.0, None)
playback.prepare(request, lambda piece: playback.start(request, piece))
while runner.thread_count or player.is_playing:
    runner.deliver()
    playback.supply()
    time.sleep(0.001)
print(player.device_rate_hz())
"""


def capturing(folder, name="out"):
    return f'pcm.!default {{ type file; slave.pcm null; file "{folder}/{name}.raw"; format raw }}'


def play(home, device, *arguments, script=PLAY):
    (home / ".asoundrc").write_text(device)
    command = [sys.executable, "-c", script, *map(str, arguments)]
    environment = os.environ | {"HOME": str(home)}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(("level", "speed"), [(1e-4, 1), (0.9, 4)])
def test_the_device_gets_the_whole_sound_at_its_rate_and_an_even_loudness(tmp_path, level, speed):
    rate_hz = float(play(tmp_path, capturing(tmp_path), level, speed).stdout)
    played = np.fromfile(tmp_path / "out.raw", np.float32)
    first, *_, last = np.flatnonzero(played)
    sound = played[first : last + 1]
    assert len(sound) / rate_hz == pytest.approx(2 / speed, abs=0.002)
    assert np.abs(np.fft.rfft(sound)).argmax() * rate_hz / len(sound) == pytest.approx(
        150 * speed, abs=2
    )
    assert sound.std() == pytest.approx(0.12, abs=0.005)
    assert (len(played) - last) / rate_hz >= 0.1


def test_a_site_is_played_across_its_files_and_over_its_gaps(tmp_path):
    tones = {"120000": 100, "120210": 100, "130000": 200}
    for time, hertz in tones.items():
        tone = 0.1 * np.sin(2 * np.pi * hertz * np.arange(260_000) / 2000)
        write(tmp_path / "sea" / f"A_20210313T{time}Z.wav", tone + 1e-4 * int(time) % 0.01)
    with whaleview.Store.create(tmp_path / "s.h5") as store:
        whaleview.import_files(store, tmp_path / "sea", report=whaleview.Report())
    result = play(tmp_path, capturing(tmp_path), tmp_path / "s.h5", script=PLAY_SITE)
    rate_hz = round(float(result.stdout))
    # This device takes sound at once, so it is given silence while each piece is prepared.
    played = np.fromfile(tmp_path / "out.raw", np.float32)
    sound = played[played != 0]
    assert len(sound) / rate_hz == pytest.approx((30 + 130 + 130) / 8, abs=0.15)
    seconds = sound[: 36 * rate_hz].reshape(36, rate_hz)
    pitches_hz = np.abs(np.fft.rfft(seconds)).argmax(axis=1)
    assert pitches_hz == pytest.approx([800] * 20 + [1600] * 16, abs=2)


def test_each_sound_goes_to_the_device_that_is_the_default_by_then(tmp_path):
    absent = "pcm.!default { type hw; card 31 }"
    speakers, headphones, again = (capturing(tmp_path, name) for name in ("a", "b", "c"))
    devices = [absent, speakers, headphones, absent, again]
    result = play(tmp_path, absent, *devices, script=CHANGE_DEVICES)
    assert result.stdout.split() == ["failed", "played", "played", "failed", "played"]
    for name, hertz in {"a": 200, "b": 300, "c": 500}.items():
        second = np.trim_zeros(np.fromfile(tmp_path / f"{name}.raw", np.float32))
        assert np.abs(np.fft.rfft(second)).argmax() == hertz
