"""What a model computed for one clip, as the views and charts show it."""

import math
from dataclasses import dataclass, replace

from whaleview.base.arrays import Floats
from whaleview.dsp.filterbank import FilterBank
from whaleview.dsp.pitch import PitchTrack, pitch_track
from whaleview.models.call_path import weighed
from whaleview.models.clip_audio import ClipAudio
from whaleview.models.scorer import Frames, FrontEnd, Prediction


@dataclass(frozen=True)
class Call:
    """The extent of a call in time and frequency.

    Parameters
    ----------
    start_s, end_s : float
        When it starts and ends, from the clip's start.
    start_hz, end_hz : float
        The frequencies at which its pitch track starts and ends, or NaN if it has none.
    """

    start_s: float
    end_s: float
    start_hz: float
    end_hz: float

    @classmethod
    def tracked(cls, start_s: float, end_s: float, track: PitchTrack | None) -> "Call":
        """Make a call whose frequencies are the ends of a pitch track.

        Parameters
        ----------
        start_s, end_s : float
            The call's bounds.
        track : PitchTrack or None
            Its pitch track, if it has one.

        Returns
        -------
        Call
        """
        return cls(start_s, end_s, *(track.ends_hz if track else (math.nan, math.nan)))


@dataclass(frozen=True, eq=False)
class Explanation:
    """Everything that a model computed for one clip. Times are from the clip's start.

    Parameters
    ----------
    prediction : Prediction
        The result of `Classifier.predict` for this one clip.
    score : float
        The clip's score.
    probability : float
        The probability that the clip holds a call.
    window_s : tuple of float
        The start and end of the window that gave the score or, for a model that takes any length,
        of the box.
    bank : FilterBank
        The model's filters.
    frames : Frames
        That window, frame by frame.
    candidate : Call or None
        The stretch that the path assigns to the call's states. None if the path stays in the
        background, or if the model has no such states.
    channel : int
        The channel that was scored, counted from 0.
    pitch : PitchTrack or None
        The contour of the candidate or, if the model cannot locate one, of the strongest tone in
        the window. None if the model finds no call, or no ridge in its band can be trusted.
    if_call : Explanation or None
        If the model finds no call: the same, with the path through the likeliest place for one.
    """

    prediction: Prediction
    score: float
    probability: float
    window_s: tuple[float, float]
    bank: FilterBank
    frames: Frames
    candidate: Call | None
    channel: int = 0
    pitch: PitchTrack | None = None
    if_call: "Explanation | None" = None

    def at_threshold(self, threshold: float) -> "Explanation":
        """Put the call on the path if the clip passes a threshold that is lower than the model's.

        Parameters
        ----------
        threshold : float
            The probability from which a clip counts as a call.

        Returns
        -------
        Explanation
        """
        return self.if_call if self.if_call and self.probability >= threshold else self

    def allowing_no_call(self, threshold: float) -> "Explanation":
        """Weigh an explanation that assumes a call against there being none.

        Parameters
        ----------
        threshold : float
            Below this probability, the path stays in the background.

        Returns
        -------
        Explanation
        """
        with_call = replace(self, frames=weighed(self.frames, self.probability, has_call=True))
        if self.probability >= threshold:
            return with_call
        frames = weighed(self.frames, self.probability, has_call=False)
        return replace(self, frames=frames, candidate=None, pitch=None, if_call=with_call)

    def __repr__(self) -> str:
        start_s, end_s = self.window_s
        return (
            f"<Explanation: score {self.score:.3f}, probability {self.probability:.3f}, "
            f"channel {self.channel}, window {start_s:g} to {end_s:g} s>"
        )


def call_and_pitch(
    audio: ClipAudio, front_end: FrontEnd, bounds_s: Floats, window_s: tuple[float, float]
) -> tuple[Call | None, PitchTrack | None]:
    """Return a clip's candidate and its track or, if the bounds are NaN, the window's track."""
    start_s, end_s = bounds_s.tolist()
    if math.isnan(start_s + end_s):
        return None, _pitch(audio, front_end, *window_s, is_estimate=False)
    pitch = call_pitch(audio, front_end, bounds_s)
    return Call.tracked(start_s, end_s, pitch), pitch


def call_pitch(audio: ClipAudio, front_end: FrontEnd, bounds_s: Floats) -> PitchTrack | None:
    """Track a call near the (2,) bounds that a model gave it. Times count from the clip's start."""
    start_s, end_s = bounds_s.tolist()
    return _pitch(audio, front_end, start_s, end_s, is_estimate=True)


def _pitch(
    audio: ClipAudio, front_end: FrontEnd, start_s: float, end_s: float, is_estimate: bool
) -> PitchTrack | None:
    track = pitch_track(
        audio.samples,
        front_end.rate_hz,
        start_s - audio.start_s,
        end_s - audio.start_s,
        front_end.bank.low_hz,
        front_end.bank.high_hz,
        is_estimate=is_estimate,
    )
    return track and replace(track, times_s=track.times_s + audio.start_s)
