"""Find the file of each row whose time is a date-time, and the time at which that file begins."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whaleview.audio.clock import parse_zone
from whaleview.base.arrays import Floats, Ints, Mask
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.intervals import Intervals
from whaleview.base.labels import normalised
from whaleview.base.report import some_of
from whaleview.importing.file_rows import NO_FILE, files_of_rows
from whaleview.importing.row_accounts import RowFilter
from whaleview.importing.table_files import TableFiles, file_name
from whaleview.store.dating import ZONE_SETTING, zone_offsets_s
from whaleview.tables.roles import ColumnRole, Role
from whaleview.tables.sheet import factorize
from whaleview.tables.table import Table
from whaleview.tables.times import RowTimes

# No zone's clocks are further than this from UTC.
GREATEST_OFFSET_S = 14 * 3600


def choose_reading(table: Table, files: TableFiles) -> RowTimes:
    """Of two ways to read a table's times, take the one whose dates are those of the audio."""
    first, *others = table.readings
    if not others:
        return first
    dated = np.flatnonzero(np.isfinite(files.facts.name_time))
    starts_s = files.facts.name_time[dated]
    # It has to hold in any zone, since that may not be known yet.
    near = Intervals.of(
        starts_s - GREATEST_OFFSET_S, starts_s + files.facts.duration[dated] + GREATEST_OFFSET_S
    )

    def share_near(times: RowTimes) -> float:
        times_s = times.starts[~times.is_bad]
        return float(np.mean(near.length_within(times_s, times_s + 1) > 0)) if len(times_s) else 0

    (second,) = others
    if not second.is_dated:
        return first if share_near(first) else second
    shares = [share_near(first), share_near(second)]
    if min(shares) and (max(shares) < 1 or min(shares) == 1):
        raise WhaleviewError(
            f"{table.title}: its dates fit the audio with either the month or the day first. Give"
            f" {first.column.option()}, or {second.column.option()}."
        )
    return first if shares[0] >= shares[1] else second


def place_in_time(
    rows: RowFilter, times: RowTimes, files: TableFiles, zone: str
) -> tuple[Ints, Floats]:
    """Return each row's file, and the time by the row's own clock at which that file begins.

    `zone` is for date-times that carry none. Without it, their deployment's stated zone is taken.
    """
    table = rows.table
    file_of_row = np.full(len(table), NO_FILE)
    origins_s = np.zeros(len(table))
    zones_used = set()
    for site, is_at_site in _rows_by_site(rows, files).items():
        chosen = np.flatnonzero(is_at_site & rows.is_kept)
        if not len(chosen):
            continue
        own = files.distinct[files.facts.deployment.equals(site, files.distinct)]
        offsets_s = times.offsets_s[chosen]
        if np.isnan(offsets_s).any():
            site_zone = times.column.zone or zone or _stated_zone(files, site)
            parsed = parse_zone(site_zone)
            if parsed is None:
                raise WhaleviewError(
                    f"{table.title}: its date-times give no time zone. State it with --zone, as in"
                    " --zone UTC. If the files' names are in another, give"
                    f" {replace(times.column, unit=None, zone='UTC').option()}."
                )
            zones_used.add(site_zone)
            in_zone_s = zone_offsets_s(times.starts[chosen], parsed)
            offsets_s = np.where(np.isnan(offsets_s), in_zone_s, offsets_s)
        require(
            np.isfinite(files.facts.start[own]).all(),
            f"{table.title} has date-times, but the names of the files of {site} give no time zone."
            " State it with --zone, as in --zone UTC.",
        )
        found = _covering(files, own, times.starts[chosen] - offsets_s)
        is_found = found != NO_FILE
        taken = file_of_row[chosen[is_found]]
        if np.any(taken != NO_FILE):
            raise WhaleviewError(
                f"{table.title} names no file, and both {files.facts.deployment[taken.max()]} and"
                f" {site} were recording at its times. Give only its own audio, put the site's"
                " name in the table's, or give --column deployment=HEADER."
            )
        file_of_row[chosen[is_found]] = found[is_found]
        origins_s[chosen[is_found]] = (files.facts.start[found] + offsets_s)[is_found]
    if zones_used and not times.column.zone:
        rows.note(f"its date-times give no zone, and were read in {', '.join(sorted(zones_used))}.")
    has_none = not np.any(file_of_row != NO_FILE)
    rows.lacks_audio(file_of_row == NO_FILE, _advice(files) if has_none else "")
    return file_of_row, origins_s


def _rows_by_site(rows: RowFilter, files: TableFiles) -> dict[str, Mask]:
    """Return the rows that may be at each deployment."""
    table = rows.table
    sites = [site for site in files.facts.deployment.factorize()[0] if site]
    if any(table.files[0]):
        own = files_of_rows(rows, files.matcher, *table.files)
        return {site: files.facts.deployment.equals(site)[own] for site in sites}
    for header in table.layout.headers(Role.DEPLOYMENT):
        texts, text_of_row = factorize(table.sheet[header])
        is_of = {site: _name_site(texts, site, files) for site in sites}
        if any(one.any() for one in is_of.values()) or Role.DEPLOYMENT in table.layout.stated:
            return {site: is_named[text_of_row] for site, is_named in is_of.items()}
        require(
            len(set(texts) - {""}) < 2,
            f"{table.title}: its column '{header}' names several sites ({some_of(texts)}), and none"
            f" is a deployment here ({some_of(sites)}). Rename the deployments, or give"
            f" {ColumnRole(Role.DEPLOYMENT, ()).option()} if the rows are all from one.",
        )
        if any(texts):
            rows.note(
                f"its column '{header}' says {max(texts)}, which is no deployment here. Its rows"
                f" were matched by time alone with {some_of(sites)}, so check that this is right."
            )
    named = sites_in_name((table.part_name, table.path.stem), sites)
    return {site: np.ones(len(table), bool) for site in named or sites}


def sites_in_name(names: Sequence[str], sites: Sequence[str]) -> list[str]:
    """Return the deployments in the first name that has any, as of a table's sheet and file."""
    for name in names:
        if named := [site for site in sites if site and _words(site) in _words(name)]:
            return named
    return []


def _words(name: str) -> str:
    """Return a name with one space around each word, so that only whole words are found in it."""
    return " ".join(["", *re.findall(r"[^\W_]+", name.casefold()), ""])


def _name_site(texts: Sequence[str], site: str, files: TableFiles) -> Mask:
    """Return which texts are a deployment's name or one of its codes."""
    deployment = files.store.deployments.take(files.store.deployments.name.equals(site))
    codes = (getattr(deployment, column)[0] for column in ("site_code", "deployment_code"))
    names = set(map(normalised, (site, *codes))) - {""}
    return np.array([normalised(text) in names for text in texts], bool)


def _stated_zone(files: TableFiles, site: str) -> str:
    deployments = files.store.deployments
    (own,) = deployments.zone.tolist(deployments.name.equals(site))
    return own or files.store.settings.get(ZONE_SETTING, "")


def _covering(files: TableFiles, candidates: Ints, times_s: Floats) -> Ints:
    """Return the file that holds each time, or `NO_FILE`. Of two, it is the one that ends later."""
    candidates = candidates[np.argsort(files.facts.start[candidates], kind="stable")]
    starts_s = files.facts.start[candidates]
    ends_s = starts_s + files.facts.duration[candidates]
    latest_ends_s = np.maximum.accumulate(ends_s)
    latest = np.searchsorted(latest_ends_s, latest_ends_s)
    positions = np.searchsorted(starts_s, times_s, "right") - 1
    is_held = (positions >= 0) & (times_s < latest_ends_s[positions])
    return np.where(is_held, candidates[latest[positions]], NO_FILE)


def _advice(files: TableFiles) -> str:
    starts_s = files.facts.start
    if not np.isfinite(starts_s).any():
        names = some_of([file_name(path) for path in files.paths])
        return f"No file has a time in its name ({names}). Give --time-pattern." if names else ""
    first, last = (
        np.datetime64(round(time_s), "s")
        for time_s in (np.nanmin(starts_s), np.nanmax(starts_s + files.facts.duration))
    )
    return f"The audio is from {first} to {last} UTC. Check the table's time zone."
