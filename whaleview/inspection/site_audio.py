"""Reading any span of a site's timeline, across its files."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from whaleview.audio.errors import Unreadable, printable
from whaleview.audio.opening import FileFacts, file_facts
from whaleview.audio.timeline import Timeline
from whaleview.base.arrays import Floats
from whaleview.base.limits import MAX_RATE_HZ
from whaleview.store.neighbours import ROUNDING_S
from whaleview.store.season_schema import NO_RECORDING
from whaleview.store.site_timeline import UNDATED, SiteTimeline
from whaleview.store.view import StoreView

MIN_STILL_S = 0.1


@dataclass(frozen=True, eq=False)
class SiteExcerpt:
    """Audio that was read without a break."""

    start_s: float
    rate_hz: int
    samples: Floats
    highest_hz: float  # that the files can hold, whatever rate this has

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / self.rate_hz


@dataclass(frozen=True)
class Blank:
    """A span of one channel in which there should be sound, and there is none to be had."""

    channel: int
    start_s: float
    end_s: float
    why: str
    is_fault: bool = True  # and not only a summary that is still to come


@dataclass(frozen=True)
class SiteAudio:
    """A timeline with the way to its files. Any thread may read it."""

    timeline: SiteTimeline
    path_of: Callable[[int], str] = field(compare=False)  # by the row of a recording
    highest_rate_hz: int

    @classmethod
    def of(cls, store: StoreView, timeline: SiteTimeline) -> "SiteAudio":
        snapshot = store.snapshot()
        recordings = snapshot.recordings
        rate_hz = int(recordings.rate_hz[timeline.rows].max(initial=0)) or MAX_RATE_HZ
        return cls(timeline, lambda row: snapshot.audio_path(recordings.path[row]), rate_hz)

    @classmethod
    def of_file(cls, path: str, file: FileFacts) -> "SiteAudio":
        """Return the audio of one file that is not among a store's recordings."""
        zero = np.zeros(1)
        rows = np.array([NO_RECORDING])
        timeline = SiteTimeline(UNDATED, rows, zero, zero + file.duration_s, zero, None)
        return cls(timeline, lambda _: path, file.rate_hz)

    def file_name(self, recording: int) -> str:
        return printable(os.path.basename(self.path_of(recording)))

    def read(
        self, channel: int, start_s: float, end_s: float, rate_for: Callable[[int], int]
    ) -> tuple[list[SiteExcerpt], list[Blank]]:
        """Read one channel. `rate_for` gives the rate to convert to, from a file's own."""
        excerpts: list[SiteExcerpt] = []
        blanks: list[Blank] = []

        def add_blank(first_s: float, last_s: float, why: str) -> None:
            first_s, last_s = max(first_s, start_s), min(last_s, end_s)
            if last_s - first_s > ROUNDING_S:
                blanks.append(Blank(channel, first_s, last_s, why))

        for origin_s, files in self._joined_files(start_s, end_s, add_blank):
            position_s = origin_s
            last_s = origin_s + files.duration_s
            if channel >= files.files[0].channels:
                add_blank(origin_s, last_s, f"No channel {channel + 1}")
                continue
            rate_hz = rate_for(files.rate_hz)
            try:
                first_s = max(0.0, start_s - origin_s)
                stretches = files.stretches(first_s, end_s - origin_s, channel, rate_hz)
            except Unreadable as error:
                add_blank(origin_s, last_s, _sentence(error))
                continue
            for stretch in stretches:
                add_blank(position_s, origin_s + stretch.start_s, "Damaged")
                position_s = origin_s + stretch.end_s
                if len(stretch.samples):
                    at_s = origin_s + stretch.start_s
                    excerpts.append(SiteExcerpt(at_s, rate_hz, stretch.samples, files.rate_hz / 2))
                silences_s = stretch.silences_s
                # A span may be too short to hold as much silence as a scan asks for.
                if stretch.end_s - stretch.start_s > MIN_STILL_S and not np.ptp(stretch.samples):
                    silences_s = [(stretch.start_s, stretch.end_s)]
                for quiet_s, loud_s in silences_s:
                    add_blank(origin_s + quiet_s, origin_s + loud_s, "Digital silence")
            add_blank(position_s, last_s, "Damaged")
        return excerpts, blanks

    def _joined_files(
        self, start_s: float, end_s: float, add_blank: Callable[[float, float, str], None]
    ) -> Iterator[tuple[float, Timeline]]:
        """Yield each run of files that join, with the time at which it begins."""
        timeline = self.timeline
        positions = timeline.between(start_s, end_s)
        paths: list[str] = []
        facts: list[FileFacts] = []
        origin_s = reached_s = 0.0
        for row, first_s, last_s in zip(
            timeline.rows[positions].tolist(),
            timeline.starts_s[positions].tolist(),
            timeline.ends_s[positions].tolist(),
            strict=True,
        ):
            path = self.path_of(row)
            try:
                file = file_facts(path)
            except Unreadable as error:
                add_blank(first_s, last_s, _sentence(error))
                continue
            does_join = paths and abs(first_s - reached_s) < 1e-3 and file.has_format_of(facts[-1])
            if not does_join:
                if paths:
                    yield origin_s, Timeline(tuple(paths), tuple(facts))
                paths, facts = [], []
                origin_s = first_s
            paths.append(path)
            facts.append(file)
            reached_s = first_s + file.duration_s
            add_blank(reached_s, last_s, "The file is shorter than it was")
        if paths:
            yield origin_s, Timeline(tuple(paths), tuple(facts))


def _sentence(error: Unreadable) -> str:
    return f"{printable(os.path.basename(error.path))} {error.why}"
