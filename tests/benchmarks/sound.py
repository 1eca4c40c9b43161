"""What pressing Space costs, on this computer's own output device.

python -m tests.benchmarks.sound

It stands apart from the other parts, as it needs a device and none of the real data.
"""

import time

import numpy as np

from whaleview.audio.playback import Player

PLAYS = 30


def main():
    player = Player()
    clip = np.sin(2 * np.pi * 150 * np.arange(4000) / 2000)
    returned_ms, sounding_ms = [], []
    for _ in range(PLAYS + 1):
        start_s = time.perf_counter()
        player.play(clip, 2000, loop=True)
        returned_ms.append(1000 * (time.perf_counter() - start_s))
        while player.is_playing and not player.position_s():
            time.sleep(0.0005)
        sounding_ms.append(1000 * (time.perf_counter() - start_s))
        player.raise_if_failed()
        player.stop()
        time.sleep(0.2)
    print(f"The window waits: median {np.median(returned_ms[1:]):.2f} ms")
    print(f"Until it sounds: median {np.median(sounding_ms[1:]):.0f} ms")
    print(f"Until the first sounds: {sounding_ms[0]:.0f} ms")


if __name__ == "__main__":
    main()
