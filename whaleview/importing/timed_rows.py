"""Find the file of each row whose time is in seconds, and the time at which that file begins."""

import numpy as np

from whaleview.audio.clock import parse_zone
from whaleview.base.arrays import Floats, Ints
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.report import some_of
from whaleview.importing.file_rows import NO_FILE, files_of_rows
from whaleview.importing.row_accounts import RowFilter
from whaleview.importing.table_files import TableFiles
from whaleview.store.dating import zone_offsets_s
from whaleview.tables.datetimes import DAY_S
from whaleview.tables.roles import ColumnRole, Role, Unit
from whaleview.tables.sheet import are_numbers, factorize
from whaleview.tables.table import BadRows, Table
from whaleview.tables.times import RowTimes

# A table's rounding can put a start this far past its file's end.
PAST_END_S = 0.001


def place_in_files(rows: RowFilter, times: RowTimes, files: TableFiles) -> tuple[Ints, Floats]:
    """Return each row's file, and the time in the table at which that file begins."""
    file_of_row, origins_s = _place(rows, times, files)
    if times.may_be_time_of_day:
        kept = rows.rows
        own = file_of_row[kept]
        by_clock_s = _times_of_day_s(times, kept, own, files)
        fits, fits_by_clock = (
            times.starts[kept] - one <= files.durations_s(own) for one in (0, by_clock_s)
        )
        if times.column.unit is Unit.TIME_OF_DAY or fits_by_clock.sum() > fits.sum():
            origins_s[kept] = by_clock_s
    return file_of_row, origins_s


def _times_of_day_s(times: RowTimes, rows: Ints, own: Ints, files: TableFiles) -> Floats:
    """Return the time of day at which each row's file begins, or NaN if that is unknown."""
    starts_s = files.facts.name_time[own]
    if zone := parse_zone(times.column.zone):
        starts_s = files.facts.start[own]
        starts_s = starts_s + zone_offsets_s(np.nan_to_num(starts_s), zone)
    origins_s = np.where(np.isnan(starts_s), np.nan, np.nan_to_num(starts_s) % DAY_S)
    return np.asarray(origins_s - DAY_S * (times.starts[rows] < origins_s))


def _place(rows: RowFilter, times: RowTimes, files: TableFiles) -> tuple[Ints, Floats]:
    table = rows.table
    names, name_of_row = table.files
    if header := column_of_names(table, files):
        rows.note(f"the column '{header}' names the audio, so it was read as the file.")
        names, name_of_row = factorize(table.sheet[header])
    if not any(names):
        return _place_without_names(rows, times, files)
    file_of_row = files_of_rows(rows, files.matcher, names, name_of_row)
    origins_s = np.zeros(len(table))
    uncertain = np.flatnonzero(rows.is_kept & ~times.is_in_file)
    if len(uncertain) and not times.in_samples:
        origins_s[uncertain] = _origins_s(table, times, uncertain, file_of_row[uncertain], files)
    return file_of_row, origins_s


def column_of_names(table: Table, files: TableFiles) -> str:
    """Return a column with no role whose texts are, or are like, the names of the files."""
    if any(table.files[0]) or Role.FILE in table.layout.stated:
        return ""
    sheet = table.sheet
    used = table.layout.headers(*Role)
    for position, header in enumerate(sheet.header):
        texts = set(sheet.sample(position))
        # Files may be named 1.wav and 2.wav, but so short a number is likelier to be a row's.
        if header in used or (are_numbers(list(texts)) and max(map(len, texts)) < 6):
            continue
        if any(files.matcher.is_like_a_name(text) for text in texts):
            return header
    return ""


def _origins_s(table: Table, times: RowTimes, rows: Ints, own: Ints, files: TableFiles) -> Floats:
    """Raven's times count through a sequence of files, unless each file was opened alone."""
    lengths_s = files.durations_s(own)
    is_sequence = times.column.unit is Unit.SEQUENCE
    candidates: list[Floats] = [] if is_sequence else [np.zeros(len(rows))]

    def fit(origins_s: Floats) -> bool:
        into_file_s = times.starts[rows] - origins_s
        is_inside = (into_file_s >= 0) & (into_file_s <= lengths_s + PAST_END_S)
        return bool(np.all(is_inside | (lengths_s == 0)))

    if not any(map(fit, candidates)):
        candidates = [starts_s[own] for starts_s in files.starts_in_sequences_s]
    found = next(filter(fit, candidates), None)
    if found is None:
        raise WhaleviewError(
            f"{table.title} counts time through several files, and not all of them were given. Give"
            " them all, or add Raven's File Offset (s) column. If it counts from each file's start,"
            f" give {_as_option(times, Unit.SECONDS)}."
        )
    return found


def _place_without_names(
    rows: RowFilter, times: RowTimes, files: TableFiles
) -> tuple[Ints, Floats]:
    """The table is for the recording that it is named after, the only one, or all in sequence."""
    table = rows.table
    nowhere = np.full(len(table), NO_FILE), np.zeros(len(table))
    is_sequence = times.column.unit is Unit.SEQUENCE
    named = files.matcher.find_for_table(table.path.name)
    if len(named) > 1:
        paths = some_of([files.paths[file] for file in named])
        rows.skip(BadRows(rows.is_kept, f"its name could be that of any of {paths}"))
        return nowhere
    is_for_others = not named and files.matcher.begins_like_a_name(table.path.name)
    if not rows.is_kept.any() or not len(files.distinct) or (is_for_others and not is_sequence):
        rows.lacks_audio(rows.is_kept, "It names no file, and its own name is no recording's.")
        return nowhere

    starts_s = np.where(rows.is_kept, times.starts, 0)
    first = named[0] if named else int(files.distinct[0])
    if not is_sequence and (named or len(files.distinct) == 1):
        is_beyond = starts_s > files.durations_s(np.array([first]))[0] + PAST_END_S
        if times.in_samples or not (is_beyond.any() and times.may_count_on):
            return np.full(len(table), first), np.zeros(len(table))

    order = _sequence(table, files, named)
    edges_s = np.cumsum([0, *files.durations_s(order)])
    positions = np.searchsorted(edges_s[1:-1], starts_s, "right")
    if not is_sequence:
        if not named and len(order) > 1 and not (positions.any() and times.may_count_on):
            rows.lacks_audio(
                rows.is_kept,
                "Name the table after its recording, or say which column has the file with"
                f" --column file=HEADER. If its times count through all the files, give"
                f" {_as_option(times, Unit.SEQUENCE)}.",
            )
            return nowhere
        # Were an earlier file missing, every row would land in the wrong place.
        is_beyond = starts_s > edges_s[-1] + PAST_END_S
        require(
            named or not is_beyond.any() or (len(order) == 1 and is_beyond.mean() <= 0.5),
            f"{table.title} names no file, and its times run on past the audio that was"
            " given. Give all the files that it counts through. If those are the first of them,"
            f" give {_as_option(times, Unit.SEQUENCE)}.",
        )
    if len(order) > 1:
        rows.note(
            f"it names no file, so its times were counted through {len(order):,} files laid end to"
            f" end, from {files.listed.names[order[0]]}. They must be all that it was made from."
        )
    return order[positions], edges_s[positions]


def _sequence(table: Table, files: TableFiles, named: list[int]) -> Ints:
    """Return one deployment's files in order, from the one that the table is named after."""
    order = files.distinct
    sites, site_of_file = files.facts.deployment.factorize(order)
    if named:
        sites = [files.facts.deployment[named[0]]]
    elif len(sites) > 1:
        sites = [site for site in sites if site and site.casefold() in table.path.name.casefold()]
        if len(sites) != 1:
            raise WhaleviewError(
                f"{table.title} names no file, and the audio is from {site_of_file.max() + 1}"
                " deployments. Give only its own audio, name the table after its recording, or say"
                " which column has the file with --column file=HEADER."
            )
    order = order[files.facts.deployment.equals(sites[0], order)]
    starts_s = files.facts.timeline_starts_s(order)
    order = order[np.lexsort((files.facts.path.ranks(order), starts_s))]
    paths = [files.paths[file] for file in order.tolist()]
    return order[paths.index(files.paths[named[0]]) :] if named else order


def _as_option(times: RowTimes, unit: Unit) -> str:
    return ColumnRole(Role.START, times.column.headers, unit).option()
