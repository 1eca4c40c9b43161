"""What a model computed for one clip, as the views and charts show it."""

import math
from dataclasses import dataclass

from whaleview.dsp.filterbank import FilterBank
from whaleview.dsp.pitch import PitchTrack
from whaleview.models.scorer import Frames, Prediction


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
        The start and end of the window that gave the score.
    bank : FilterBank
        The model's filters.
    frames : Frames
        That window, frame by frame.
    candidate : Call or None
        The stretch that the path assigns to the call's states, if the model has such states. Some
        models find one in every clip, so it is a call only if the probability says so.
    channel : int
        The channel that was scored, counted from 0.
    pitch : PitchTrack or None
        The contour of the candidate or, if the model gives none, of the strongest tone in the
        window. None if no ridge in the model's band can be trusted.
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

    def __repr__(self) -> str:
        start_s, end_s = self.window_s
        return (
            f"<Explanation: score {self.score:.3f}, probability {self.probability:.3f}, "
            f"channel {self.channel}, window {start_s:g} to {end_s:g} s>"
        )
