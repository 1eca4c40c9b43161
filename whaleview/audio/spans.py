"""Where a clip's audio is: a span of a file, which may run on into the files that adjoin it."""

import math
from dataclasses import dataclass, replace

import xxhash

from whaleview.base.files import size_and_time

# A shorter span is read, shown and hashed with enough of its surroundings to last this long.
MIN_CLIP_S = 2.0


@dataclass(frozen=True)
class JoinedFile:
    """One of several files that follow one another without a gap."""

    path: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Span:
    """A stretch of time on one channel of a file. Channels count from 0."""

    path: str
    channel: int = 0
    start_s: float = 0.0
    end_s: float = math.nan  # NaN for the end of the file
    any_channel: bool = False  # nobody chose the channel, so a model may take its best
    # The files that reading may run on into, in order of time. Unless there are none, they include
    # the span's own file, which is the one that starts at 0.
    joined: tuple[JoinedFile, ...] = ()
    # Likewise for a model that measures the noise further around a box. These take no part in
    # reading the clip itself.
    around: tuple[JoinedFile, ...] = ()

    def in_file_at(self, time_s: float) -> "Span":
        """Return the same stretch of audio, timed from the joined file that holds this time."""
        if not self.joined:
            return self
        begun = [file for file in self.joined if file.start_s <= time_s]
        origin = begun[-1] if begun else self.joined[0]
        shift_s = origin.start_s
        return replace(
            self,
            path=origin.path,
            start_s=self.start_s - shift_s,
            end_s=self.end_s - shift_s,
            joined=tuple(
                JoinedFile(file.path, file.start_s - shift_s, file.end_s - shift_s)
                for file in self.joined
            ),
        )

    def edge_key(self) -> int:
        """Return a number that changes whenever another file that the span reaches does, or 0.

        A clip's hash covers only its own file, so a score holds for that hash and this key.
        """
        others = [
            (file.path, file.start_s, size_and_time(file.path))
            for file in self.joined
            if file.start_s != 0
        ]
        if not others:
            return 0
        # Two spans at one edge can have the same hash, so their times are part of the key.
        return xxhash.xxh3_64_intdigest(ascii((self.start_s, self.end_s, others)).encode()) or 1

    def around_key(self, margin_s: float) -> int:
        """Return the same for the files of `around` that are within this margin of the span."""
        near = tuple(
            file
            for file in self.around
            if file.end_s > self.start_s - margin_s and file.start_s < self.end_s + margin_s
        )
        return replace(self, joined=near).edge_key()
