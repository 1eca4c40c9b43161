"""Decide which deployment a file belongs to, from its name and its folder.

Files belong together if their names differ only in the time stamp and their folders only in dates.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from whaleview.audio.name_stamps import STAMP_MARK, without_zone
from whaleview.base.arrays import Array, Floats, Ints, look_up
from whaleview.store.date_folders import Period, without_dates
from whaleview.store.dating import DatedNames, Season, name_datetime, read_names, recording_names
from whaleview.store.text import decode, encode

UNNAMED = "deployment"
LONGEST_DEFAULT_NAME = 60


@dataclass(frozen=True)
class Series:
    """Files that belong together."""

    name: str  # as in `Recordings.series`
    place: str  # their folder, without its dates


def series_of(files: DatedNames) -> tuple[list[Series], Ints]:
    """Return the distinct series of some dated files, and each file's index among them."""
    distinct_folders, folder_of = np.unique(files.folder, return_inverse=True)
    firsts = np.full(len(distinct_folders), np.inf)
    lasts = np.full(len(distinct_folders), -np.inf)
    np.minimum.at(firsts, folder_of, files.name_time)
    np.maximum.at(lasts, folder_of, files.name_time)
    periods = {
        decode(folder): Period(name_datetime(first), name_datetime(last))
        for folder, first, last in zip(distinct_folders.tolist(), firsts, lasts, strict=True)
    }
    places, place_of_folder = np.unique(
        encode(without_dates(periods).values()), return_inverse=True
    )
    names, name_of = np.unique(files.series, return_inverse=True)
    pairs, indices = np.unique(
        name_of * len(places) + place_of_folder[folder_of], return_inverse=True
    )
    found = [
        Series(decode(names[pair // len(places)]), decode(places[pair % len(places)]))
        for pair in pairs.tolist()
    ]
    return found, indices


def find_deployments(
    season: Season, files: DatedNames, rows: Ints | None = None, store_folder_name: str = ""
) -> Array:
    """Return each dated file's deployment as an encoded name, which may be a new one.

    A file joins the nearest in time of the recordings and copies of its series, so it follows the
    user's choices. One in its own folder comes before any other. If the files are recordings,
    `rows` are their ascending rows, and a series that has a copy of one counts as its series too.
    """
    if not len(files.series):
        return encode([])
    recordings = season.recordings
    copies = read_names(season, season.copies.path.encoded)
    originals = season.copies.recording[copies.is_dated]
    copies = copies.take(copies.is_dated)
    assigned = recordings.deployment.filled()
    is_assigned = np.isin(originals, assigned)
    known = recording_names(recordings, assigned).followed_by(copies.take(is_assigned))
    known_deployments = recordings.deployment.encoded[np.append(assigned, originals[is_assigned])]
    positions, is_linked = look_up(assigned[:0] if rows is None else rows, originals)

    count = len(known_deployments)
    end = count + len(files.series)
    every = known.followed_by(files).followed_by(copies.take(is_linked))
    series, series_index = series_of(every)
    joined = _joined(len(series), series_index[count + positions[is_linked]], series_index[end:])
    series_index = series_index[:end]
    folder_index = np.unique(every.folder[:end], return_inverse=True)[1]
    nearest = np.full(end - count, -1)
    for groups in (series_index * end + folder_index, series_index, joined[series_index]):
        found = _nearest_known(groups, every.name_time[:end], count)
        nearest = np.where(nearest < 0, found, nearest)

    is_new = nearest < 0
    new_series, new_index = np.unique(joined[series_index[count:][is_new]], return_inverse=True)
    new_names = _default_names(
        [series[index] for index in new_series.tolist()],
        Counter(short_name(series[index].name) for index in set(joined.tolist())),
        recordings.deployment.factorize()[0],
        store_folder_name,
    )
    nearest[is_new] = count + new_index
    return np.asarray(np.concatenate([known_deployments, encode(new_names)])[nearest])


def _joined(count: int, of_recordings: Ints, of_copies: Ints) -> Ints:
    """Return, for each of `count` series, one that stands for all those linked to it by copies."""
    joined = np.arange(count)
    pairs = set(zip(of_recordings.tolist(), of_copies.tolist(), strict=True))
    for of_recording, of_copy in sorted(pairs):
        joined[joined == joined[of_copy]] = joined[of_recording]
    return joined


def _nearest_known(groups: Ints, times: Floats, count: int) -> Ints:
    """For each file after the first `count`, find the nearest of those in its group, or -1."""
    order = np.lexsort((times, groups))
    positions = np.arange(len(order))
    is_known = order < count
    before = order[np.maximum.accumulate(np.where(is_known, positions, 0))]
    after = order[np.minimum.accumulate(np.where(is_known, positions, positions[-1])[::-1])[::-1]]
    neighbours = np.stack([before, after])
    is_usable = (neighbours < count) & (groups[neighbours] == groups[order])
    distances = np.where(is_usable, np.abs(times[neighbours] - times[order]), np.inf)
    nearest = np.empty(len(order), np.intp)
    nearest[order] = np.where(is_usable.any(0), neighbours[distances.argmin(0), positions], -1)
    return nearest[count:]


def _default_names(
    new: Sequence[Series], uses: Counter[str], taken: Iterable[str], store_folder_name: str
) -> list[str]:
    """Name each series after its files, and after its folder too where that is not enough.

    `uses` counts the series, new or old, that have each short name.
    """
    namesakes = defaultdict(list)
    for series in new:
        namesakes[short_name(series.name)].append(_folder_names(series) or [store_folder_name])
    folders = {name: iter(_telling_folders(paths)) for name, paths in namesakes.items()}
    used = {name.casefold() for name in taken}
    numbers: Counter[str] = Counter()
    names = []
    for series in new:
        short = short_name(series.name)
        folder = next(folders[short])
        parts = [short] if short and uses[short] == 1 else [folder, short]
        wanted = "-".join(dict.fromkeys(filter(None, parts)))[-LONGEST_DEFAULT_NAME:] or UNNAMED
        name = wanted
        while name.casefold() in used:
            numbers[wanted] += 1
            name = f"{wanted}-{numbers[wanted] + 1}"
        used.add(name.casefold())
        names.append(name)
    return names


def short_name(series: str) -> str:
    """Return what is left of a file's name without its stamp, its zone and stray punctuation."""
    pieces = without_zone(series.removesuffix(".x")).split(STAMP_MARK)
    return "_".join(filter(None, (re.sub(r"^[\W_]+|[-_.$ ]+$", "", piece) for piece in pieces)))


def _folder_names(series: Series) -> list[str]:
    return [name.strip() for name in series.place.split("/") if name.strip(". ")]


def _telling_folders(paths: Sequence[Sequence[str]]) -> list[str]:
    """Return, for each path, the last of its folders that the others do not all have."""
    if len(paths) == 1:
        return [paths[0][-1]]
    if len({tuple(path) for path in paths}) == 1:
        return [""] * len(paths)
    shared = set.intersection(*map(set, paths))
    return [next((name for name in reversed(path) if name not in shared), "") for path in paths]
