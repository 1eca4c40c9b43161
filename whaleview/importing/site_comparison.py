"""Compare the files of two folders or series, to see whether they are one site's."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.importing.recording_files import FileLook, record_looks
from whaleview.store.contents import Contents
from whaleview.store.copy_evidence import SharedAudio
from whaleview.store.dating import read_names, recording_names
from whaleview.store.deployment_finding import series_of
from whaleview.store.season_schema import Recordings


class SiteComparison:
    """A store's files and some new ones, by series. Nothing is computed until it is asked for."""

    def __init__(
        self, contents: Contents, paths: Sequence[str] = (), looks: Sequence[FileLook] = ()
    ) -> None:
        self._contents = contents.snapshot()
        self._paths = list(paths)
        self._looks = list(looks)
        self._agreements: dict[tuple[int, int], SharedAudio] = {}

    def agreement(self, first: str, second: str) -> SharedAudio:
        """Return how the series of the files at these two stored paths agree."""
        files, series = self._files_and_series
        one, other = (self._series_of_path.get(path, -1) for path in (first, second))
        if one == other or -1 in (one, other):
            return SharedAudio(0, 0)
        if (one, other) not in self._agreements:
            self._agreements[one, other] = SharedAudio.of(
                files.take(series == one), files.take(series == other)
            )
        return self._agreements[one, other]

    @cached_property
    def _series_of_path(self) -> dict[str, int]:
        files, series = self._files_and_series
        return dict(zip(files.path.tolist(), series.tolist(), strict=True))

    @cached_property
    def _files_and_series(self) -> tuple[Recordings, Ints]:
        contents = self._contents
        copies = contents.recordings.take(contents.copies.recording)
        copies.put("path", slice(None), contents.copies.path.encoded)
        new = Recordings(len(self._paths), path=self._paths)
        record_looks(new, np.arange(len(new)), self._looks)
        # A file that has been a copy differs only because it or its original was changed since.
        new = new.take(~np.isin(new.path.encoded, copies.path.encoded))
        added = Recordings.concatenate([copies, new])
        names = read_names(contents, added.path.encoded)
        added = added.with_columns(series=names.series, name_time=names.name_time)
        files = Recordings.concatenate([contents.recordings, added])
        files = files.take(np.isfinite(files.name_time))
        rows = np.arange(len(files))
        return files, series_of(recording_names(files, rows))[1] if len(files) else rows


def release_copies(
    contents: Contents, paths: Sequence[str], looks: Sequence[FileLook]
) -> list[str]:
    """Forget the copies that these new files show to be another site's, and return their paths."""
    comparison = SiteComparison(contents, paths, looks)
    copies = contents.copies
    pairs = zip(
        copies.path.tolist(), contents.recordings.path.tolist(copies.recording), strict=True
    )
    is_released = np.array([comparison.agreement(*pair).shows_two_sites for pair in pairs], bool)
    contents.copies = copies.take(~is_released)
    return copies.path.tolist(is_released)
