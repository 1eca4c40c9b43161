import os
import subprocess
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="the samples are captured through ALSA"
)

PLAY = """
import sys, time, numpy as np
from whaleview import WhaleviewError
from whaleview.audio.playback import Player
player = Player()
try:
    tone = float(sys.argv[1]) * np.sin(2 * np.pi * 150 * np.arange(4000) / 2000)
    player.play(tone, 2000, float(sys.argv[2]))
except WhaleviewError as error:
    sys.exit(str(error))
import sounddevice
print(sounddevice.query_devices(kind="output")["default_samplerate"])
while player.is_playing:
    time.sleep(0.01)
player.stop()
"""


def play(home, device, *arguments):
    (home / ".asoundrc").write_text(device)
    command = [sys.executable, "-c", PLAY, *map(str, arguments)]
    environment = os.environ | {"HOME": str(home)}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(("level", "speed"), [(1e-4, 1), (0.9, 4)])
def test_the_device_gets_the_whole_sound_at_its_rate_and_an_even_loudness(tmp_path, level, speed):
    device = (
        f'pcm.!default {{ type file; slave.pcm "null"; file "{tmp_path}/out.raw"; format "raw" }}'
    )
    rate_hz = float(play(tmp_path, device, level, speed).stdout)
    played = np.fromfile(tmp_path / "out.raw", np.float32)
    first, *_, last = np.flatnonzero(played)
    sound = played[first : last + 1]
    assert len(sound) / rate_hz == pytest.approx(2 / speed, abs=0.002)
    assert np.abs(np.fft.rfft(sound)).argmax() * rate_hz / len(sound) == pytest.approx(
        150 * speed, abs=2
    )
    assert sound.std() == pytest.approx(0.12, abs=0.005)
    assert (len(played) - last) / rate_hz >= 0.1
