"""The audio files of an import that may each be one clip."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whaleview.base.arrays import Ints, Mask
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.importing.audio_checks import check_audio
from whaleview.importing.inventory import Inventory
from whaleview.store.contents import Contents
from whaleview.store.naming import add_clips
from whaleview.store.schema import Clips
from whaleview.store.store import Store

NO_CLIP = -1


@dataclass(frozen=True, eq=False)
class WholeFiles:
    """Each list or array has an item for each file."""

    names: list[str]
    paths: list[str]  # relative to the store's folder
    rows: Ints  # of their clips, or `NO_CLIP`

    @classmethod
    def of(cls, clips: Clips, given: Inventory, channel: int | None) -> "WholeFiles":
        """Only two different chosen channels of a file are different clips."""
        is_whole = clips.whole_file == 1
        is_unchosen = clips.any_channel == 1
        if channel is None:
            compatible = np.flatnonzero(is_whole & ~is_unchosen)[::-1]
            exact = np.flatnonzero(is_whole & is_unchosen)
        else:
            compatible = np.flatnonzero(is_whole & is_unchosen)
            exact = np.flatnonzero(is_whole & ~is_unchosen & (clips.channel == channel))
        # Where a path has several rows, the last one here wins.
        rows = np.concatenate([compatible, exact])
        row_of_path = dict(zip(clips.path.tolist(rows), rows.tolist(), strict=True))
        found = [row_of_path.get(path, NO_CLIP) for path in given.paths]
        return cls(given.names, given.paths, np.array(found, int))

    @classmethod
    def in_store(cls, clips: Clips) -> "WholeFiles":
        """Take every clip of a store, so that a table can name any of them."""
        return cls(clips.name.tolist(), clips.path.tolist(), np.arange(len(clips)))

    def add(
        self,
        contents: Contents,
        folder: Path,
        is_clip: Mask,
        channel: int | None,
        report: Report,
        progress: Progress | None,
    ) -> None:
        """Add those of these files that are new, and set their rows.

        With `progress` they are read first, and those that cannot be are left out.
        """
        new = np.flatnonzero(is_clip & (self.rows == NO_CLIP))
        clips = Clips(
            len(new),
            name=[self.names[file] for file in new.tolist()],
            path=[self.paths[file] for file in new.tolist()],
            channel=channel or 0,
            any_channel=channel is None,
        )
        if progress and len(new):
            checked = check_audio(Store.in_memory(clips, folder), report, progress)
            checked.add_problems_to(report)
            new = new[~checked.unreadable]
            clips = checked.store.clips.take(~checked.unreadable)
        self.rows[new] = len(contents.clips) + np.arange(len(new))
        add_clips(contents.clips, clips)
