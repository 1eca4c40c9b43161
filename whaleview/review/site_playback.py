"""Playing a site's timeline from any time, a piece at a time, across files and over gaps."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from whaleview.audio.playback import Player
from whaleview.base.arrays import Floats
from whaleview.base.errors import require
from whaleview.base.progress import Progress
from whaleview.dsp.audible import FADE_S, for_playback
from whaleview.inspection.site_audio import SiteAudio
from whaleview.review.jobs import JobScope

JOB = "reading audio to play"
PIECE_S = 6.0  # of listening; each piece is brought to the standard loudness
AHEAD_S = 4.0
MARGIN_S = 0.5
SHORTEST_S = 0.01


@dataclass(frozen=True)
class PlayRequest:
    audio: SiteAudio
    channel: int
    start_s: float
    end_s: float
    speed: float
    band_hz: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Piece:
    start_s: float
    end_s: float
    sound: Floats
    rate_hz: float  # the device's


def next_piece(
    request: PlayRequest, from_s: float, device_hz: float, progress: Progress
) -> Piece | None:
    """Prepare the first audio that can be read from this time on. None if there is no more."""
    timeline = request.audio.timeline
    # The added fade overlaps that of the next piece.
    length_s = PIECE_S * request.speed
    fade_s = FADE_S * request.speed

    def rate_for(file_hz: int) -> int:
        # What the device cannot play would only cost time.
        return min(file_hz, math.ceil(device_hz / request.speed))

    while len(starts_s := timeline.starts_s[timeline.between(from_s, request.end_s)]):
        progress(JOB, 0.0)
        from_s = max(from_s, float(starts_s[0]))
        until_s = min(from_s + length_s + fade_s, request.end_s)
        if until_s - from_s < SHORTEST_S:
            break
        excerpts, _ = request.audio.read(
            request.channel, from_s - MARGIN_S, until_s + MARGIN_S, rate_for
        )
        for excerpt in excerpts:
            start_s, end_s = max(from_s, excerpt.start_s), min(until_s, excerpt.end_s)
            before = round((start_s - excerpt.start_s) * excerpt.rate_hz)
            after = round((excerpt.end_s - end_s) * excerpt.rate_hz)
            if end_s - start_s >= SHORTEST_S and before + after < len(excerpt.samples):
                sound = for_playback(
                    excerpt.samples,
                    excerpt.rate_hz,
                    device_hz,
                    request.speed,
                    request.band_hz,
                    (before, after),
                )
                is_cut = end_s == until_s < request.end_s
                return Piece(start_s, end_s - fade_s if is_cut else end_s, sound, device_hz)
        from_s = until_s
    return None


class SitePlayback:
    """Keeps a player supplied. Its owner calls `supply` many times a second."""

    def __init__(self, player: Player, jobs: JobScope) -> None:
        self._player = player
        self._jobs = jobs
        self._request: PlayRequest | None = None
        self._device_hz = 1.0
        self._next_s: float | None = None  # where the next piece starts; None after the last
        # The start of each piece, as the player counts and on the timeline.
        self._starts_s: list[tuple[float, float]] = []

    @property
    def request(self) -> PlayRequest | None:
        """What is being played, or is about to be."""
        return self._request

    def position_s(self) -> float | None:
        """Return the timeline's time that is being heard."""
        played_s = self._player.position_s()
        begun = [starts_s for starts_s in self._starts_s if starts_s[0] <= played_s]
        return begun[-1][1] + played_s - begun[-1][0] if begun else None

    def prepare(self, request: PlayRequest, on_ready: Callable[[Piece], object]) -> None:
        """Read the first piece in the background. `on_ready` should pass it to `start`."""
        self.stop()

        def first_piece(progress: Progress) -> Piece | None:
            return next_piece(request, request.start_s, self._player.device_rate_hz(), progress)

        def fail(error: Exception) -> None:
            self._request = None
            raise error

        def finish(piece: Piece | None) -> None:
            self._request = None
            require(piece, "There is no audio here that can be played.")
            assert piece
            on_ready(piece)

        self._request = request
        self._jobs.start(JOB, first_piece, finish, on_error=fail)

    def start(self, request: PlayRequest, piece: Piece) -> None:
        self._player.start(piece.sound, piece.rate_hz, request.speed)
        self._device_hz = piece.rate_hz
        self._request = request
        self._next_s = piece.end_s
        self._starts_s = [(0.0, piece.start_s)]

    def supply(self) -> None:
        request, next_s = self._request, self._next_s
        if request is None or next_s is None or self._jobs.is_running(JOB):
            return
        if self._player.remaining_s() < AHEAD_S:
            work = partial(next_piece, request, next_s, self._device_hz)
            self._jobs.start(JOB, work, self._add, on_error=self._fail)

    def stop(self) -> None:
        """Forget what was being played. The player's owner stops the sound."""
        self._jobs.drop(JOB)
        self._request = None
        self._next_s = None
        self._starts_s = []

    def _fail(self, error: Exception) -> None:
        """Let the sound end, or the same piece would be tried for ever."""
        self._add(None)
        raise error

    def _add(self, piece: Piece | None) -> None:
        if piece is None:
            self._next_s = None
            self._player.append(np.zeros(0, np.float32), has_more=False)
        else:
            self._next_s = piece.end_s
            played_s = self._player.append(piece.sound, has_more=True)
            self._starts_s = [*self._starts_s[-50:], (played_s, piece.start_s)]
