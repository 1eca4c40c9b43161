"""The result of scanning recordings: its detections, and the audio that it covered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from whaleview.base.report import counted

COLUMNS = ("filename", "start", "end", "score", "probability", "channel", "freq_min", "freq_max")


@dataclass(frozen=True)
class Detection:
    """One call that a scan found.

    Attributes
    ----------
    path : str
        The full path of the file in which the call starts.
    start_s, end_s : float
        Seconds from that file's start. The end is past the file's own if the call runs on into
        the next file.
    score : float
        The model's score, which is higher for a call.
    probability : float
        The probability of a call, calibrated for continuous audio.
    low_hz, high_hz : float
        The call's band, or NaN if the model gives none.
    channel : int
        The channel on which the probability was highest, counted from 0.
    """

    path: str
    start_s: float
    end_s: float
    score: float
    probability: float
    low_hz: float
    high_hz: float
    channel: int


@dataclass(repr=False)
class Scan:
    """What `scan` found, and where it looked.

    Attributes
    ----------
    model_name : str
        The model that scanned.
    names : dict of str to str
        Each recording's name, by its full path.
    detections : list of Detection
        In order of path, and then of time.
    durations_s : dict of str to float
        The length of each recording that could be scanned, by its full path.
    unfinished : set of str
        The full paths of recordings of which a part could not be read.
    """

    model_name: str
    names: Mapping[str, str]
    detections: list[Detection] = field(default_factory=list)
    durations_s: dict[str, float] = field(default_factory=dict)
    unfinished: set[str] = field(default_factory=set)

    def __repr__(self) -> str:
        detections = counted(len(self.detections), "detection")
        recordings = counted(len(self.durations_s), "recording")
        return f"<Scan: {self.model_name}, {detections} in {recordings}>"

    def table(self) -> list[Sequence[str | float]]:
        """Return the table that the `scan` command writes.

        Returns
        -------
        list of rows
            The header, and then a row for each detection. Its channels count from 1.
        """
        rows: list[Sequence[str | float]] = [COLUMNS]
        for detection in self.detections:
            row = (
                self.names[detection.path],
                detection.start_s,
                detection.end_s,
                detection.score,
                detection.probability,
                detection.channel + 1,
                detection.low_hz,
                detection.high_hz,
            )
            rows.append(row)
        return rows
