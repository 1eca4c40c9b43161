"""Change deployments. Each function takes the contents that `Store.changing` yields."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from whaleview.audio.clock import Clock, parse_zone
from whaleview.base.arrays import Ints
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.limits import MAX_CHANNELS, MAX_NOTE_CHARACTERS
from whaleview.base.report import counted
from whaleview.store.clip_times import loose_clips
from whaleview.store.contents import Contents
from whaleview.store.dating import PATTERN_SETTING, ZONE_SETTING, date_recordings, read_names
from whaleview.store.deployments import assign_deployments, deployment_of
from whaleview.store.noaa import clean_detail
from whaleview.store.season_schema import NOAA_DETAILS, Deployments

# What a user can state about a deployment. The first three are passed on when it is split.
SETTINGS = ("zone", "day_zone", "channels")
EDITABLE_COLUMNS = SETTINGS + NOAA_DETAILS
LONGEST_NAME = 200


def set_details(contents: Contents, name: str, values: Mapping[str, str]) -> None:
    """Set some of a deployment's details. If any is wrong, none is set.

    Parameters
    ----------
    contents : Contents
        What `Store.changing` yields.
    name : str
        The deployment.
    values : dict of str to str
        Text for `zone`, `day_zone`, `channels` (from 1, as in "1,3") or any of NOAA's details.
        Empty text clears one.
    """
    deployment_of(contents, name)
    checked = {
        detail: _checked(contents, name, detail, str(text).strip())
        for detail, text in values.items()
    }
    row = _ensured_row(contents, name)
    for detail, text in checked.items():
        contents.deployments.put(detail, row, text)
    if "zone" in checked:
        date_recordings(contents)


def rename_deployment(contents: Contents, name: str, new_name: str) -> None:
    """Rename a deployment, or join it to another.

    Parameters
    ----------
    contents : Contents
        What `Store.changing` yields.
    name, new_name : str
        If a deployment has the new name already, it takes in the other's recordings, and any
        details that it lacks.
    """
    deployment_of(contents, name)
    rows = np.flatnonzero(contents.recordings.deployment.equals(name))
    require(len(rows), f"{name} has only short clips, so it takes its name from their files.")
    move_to_deployment(contents, rows, new_name)


def move_to_deployment(contents: Contents, rows: Ints, name: str) -> None:
    """Move recordings to a deployment, which is created if it is new. No start time changes.

    A deployment that is left with no recording gives its details to this one, and is removed.
    """
    name = name.strip()
    is_fit = 0 < len(name) <= LONGEST_NAME and name.isprintable()
    require(is_fit, f"A deployment's name is one line of 1 to {LONGEST_NAME} characters.")
    recordings = contents.recordings
    require(len(rows), "No recording is selected.")
    require(
        np.isfinite(recordings.name_time[rows]).all(),
        "A file with no time in its name belongs to no deployment. Give a time pattern first.",
    )
    sources = [source for source in recordings.deployment.factorize(rows)[0] if source != name]
    if not sources:
        return
    is_new = not contents.deployments.name.equals(name).any()
    zone = _shared_zone(contents, rows, name)
    target = _ensured_row(contents, name)
    table = contents.deployments
    if is_new:
        table.put("named_by_user", target, 1)
    recordings.put("deployment", rows, name)
    remaining = set(recordings.deployment.factorize()[0])
    source_rows = [_ensured_row(contents, source) for source in sources]
    # No channel that either side analysed is dropped, since that could hide a call.
    chosen = [table.channels[row] for row in source_rows + ([] if is_new else [target])]
    for source, row in zip(sources, source_rows, strict=True):
        for detail in SETTINGS if source in remaining else EDITABLE_COLUMNS:
            column = getattr(table, detail)
            table.put(detail, target, column[target] or column[row])
    table.put("channels", target, _channel_list(",".join(chosen)) if all(chosen) else "")
    if zone is not None:
        table.put("zone", target, zone)
    emptied = set(sources) - remaining
    contents.deployments = table.take(np.array([one not in emptied for one in table.name.tolist()]))
    date_recordings(contents)


def set_left_out(contents: Contents, rows: Ints, is_left_out: bool) -> None:
    """Leave recordings out of the effort, or take them back."""
    contents.recordings.put("left_out", rows, is_left_out)


def set_zone(contents: Contents, zone: str, deployments: Collection[str] | None = None) -> None:
    """State the zone of names that give none, for these deployments or else for the store.

    It is the store's too if the store has none yet, or if these are all its deployments.
    """
    zone = zone.strip()
    parse_zone(zone)
    table = contents.deployments
    given = set(deployments or ())
    is_given = np.array([name in given for name in table.name.tolist()], bool)
    is_the_stores = deployments is None or not contents.settings.get(ZONE_SETTING)
    if not is_the_stores:
        is_the_stores = bool(is_given.all()) and given.issuperset(
            loose_clips(contents).deployments_of()
        )
    if is_the_stores:
        contents.settings[ZONE_SETTING] = zone
    else:
        for name in sorted(given - {""}):
            set_details(contents, name, {"zone": zone})
    if is_the_stores and is_given.any():
        table.put("zone", is_given, "")
    date_recordings(contents)


def set_zone_where_lacking(
    contents: Contents, zone: str, deployments: Collection[str] | None = None
) -> None:
    """Like `set_zone`, but a zone that one site's names lack does not move another site's days."""
    recordings = contents.recordings
    has_zone = np.isfinite(recordings.start if deployments is None else recordings.name_offset)
    lacking = set(recordings.deployment.factorize(np.isfinite(recordings.name_time) & ~has_zone)[0])
    with_own = set(recordings.deployment.factorize(np.isfinite(recordings.name_offset))[0])
    chosen = lacking.intersection(lacking if deployments is None else deployments) - {""}
    if chosen and with_own - lacking:
        for name in sorted(chosen):
            set_details(contents, name, {"zone": zone})
    else:
        set_zone(contents, zone, deployments)


def set_time_pattern(contents: Contents, pattern: str) -> None:
    """Set the store's own pattern for the time in a name, and read every name again."""
    Clock(pattern)
    if pattern == contents.settings.get(PATTERN_SETTING, ""):
        return
    contents.settings[PATTERN_SETTING] = pattern
    recordings = contents.recordings
    names = read_names(contents, recordings.path.encoded)
    recordings.put("deployment", ~names.is_dated, "")
    for column in ("series", "name_time", "name_offset"):
        recordings.put(column, slice(None), getattr(names, column))
    table = contents.deployments
    is_used = np.isin(table.name.encoded, recordings.deployment.encoded)
    for detail in EDITABLE_COLUMNS:
        is_used[getattr(table, detail).filled()] = True
    contents.deployments = table.take(is_used)
    assign_deployments(contents)


def _ensured_row(contents: Contents, name: str) -> int:
    table = contents.deployments
    if not table.name.equals(name).any():
        table.extend(Deployments(1, name=name))
    return int(np.argmax(table.name.equals(name)))


def _shared_zone(contents: Contents, rows: Ints, name: str) -> str | None:
    """Return the own zone that a deployment needs once it has these recordings, if it needs any."""
    recordings = contents.recordings
    is_member = recordings.deployment.equals(name)
    is_member[rows] = True
    owners = recordings.deployment.factorize(is_member & np.isnan(recordings.name_offset))[0]
    own_zones = [contents.deployments.zone[_ensured_row(contents, owner)] for owner in owners]
    store_zone = contents.settings.get(ZONE_SETTING, "")
    zones = {parse_zone(zone or store_zone): zone or store_zone for zone in own_zones}
    zones.pop(None, None)
    require(
        len(zones) <= 1,
        f"These recordings cannot share a deployment, as their names are in different zones"
        f" ({' and '.join(zones.values())}). If that is a mistake, correct the zone first.",
    )
    return max(own_zones, default=None)


def _checked(contents: Contents, name: str, detail: str, text: str) -> str:
    """Return a detail as it is stored, or raise an error that says what is wrong with it."""
    require(detail in EDITABLE_COLUMNS, f"'{detail}' is not a detail of a deployment.")
    require(len(text) <= MAX_NOTE_CHARACTERS and "\0" not in text, f"{detail} is not plain text.")
    if detail in ("zone", "day_zone"):
        parse_zone(text)
    elif detail == "channels":
        text = _channel_list(text)
        recordings = contents.recordings
        count = recordings.channels[recordings.deployment.equals(name)].max(initial=0)
        highest = text.rpartition(",")[2]
        require(
            not count or int(highest or 0) <= count,
            f"{name} has no channel {highest}: its recordings have {counted(count, 'channel')}.",
        )
    else:
        text = clean_detail(detail, text)
    return text


def _channel_list(text: str) -> str:
    """Rewrite channels as people type them, such as "3 1" or "1-3", in the form "1,3"."""
    if text.casefold() in ("", "all"):
        return ""
    numbers: set[int] = set()
    for part in re.split(r"(?:[,;&\s]|and)+", re.sub(r"\s*[-–]\s*", "-", text)):
        found = re.fullmatch(r"(\d{1,3})(?:\.0+|-(\d{1,3}))?", part)
        first = int(found[1]) if found else 0
        last = int(found[2] or first) if found else 0
        if not 1 <= first <= last <= MAX_CHANNELS:
            raise WhaleviewError(
                f"'{text}' is not a list of channels. Count from 1, as in 1,3 or 1-4, or give all."
            )
        numbers.update(range(first, last + 1))
    return ",".join(map(str, sorted(numbers)))
