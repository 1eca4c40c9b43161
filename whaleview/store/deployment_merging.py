"""The part of a merge that decides which of two stores' deployments are one, and joins them."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from whaleview.base.arrays import Ints
from whaleview.base.report import some_of
from whaleview.store.contents import Contents
from whaleview.store.copy_evidence import can_be_same_audio
from whaleview.store.dating import ZONE_SETTING, recording_names, stored_zone
from whaleview.store.deployment_editing import EDITABLE_COLUMNS
from whaleview.store.deployment_finding import series_of, short_name
from whaleview.store.matching import UNMATCHED


@dataclass
class DeploymentMatches:
    """Our name for each of their deployments, and what to tell the user about that."""

    names: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def match_deployments(ours: Contents, theirs: Contents, matches: Ints) -> DeploymentMatches:
    """Match deployments, given our row or `UNMATCHED` for each of their recordings.

    One is ours if it shares recordings with it, or has its name and that is no coincidence. Any
    other gets a free name.
    """
    our_names = set(ours.deployments.name.tolist())
    taken = our_names | set(theirs.deployments.name.tolist())
    found = DeploymentMatches()
    joined = []
    added = []
    for name in theirs.deployments.name.tolist():
        shared = matches[theirs.recordings.deployment.equals(name)]
        counts = Counter(ours.recordings.deployment.tolist(shared[shared != UNMATCHED]))
        del counts[""]
        new_name = counts.most_common(1)[0][0] if counts else name
        if new_name not in our_names:
            added.append(name)
        elif not counts and (reason := _reason_to_keep_apart(ours, theirs, name)):
            number = 2
            while (new_name := f"{name} ({number})") in taken:
                number += 1
            taken.add(new_name)
            found.notes.append(
                f"Its deployment {name} was kept apart, as {new_name}, because {reason}. If they"
                " are one site, give them one name."
            )
        else:
            joined.append(name if name == new_name else f"{name} to {new_name}")
        found.names[name] = new_name
    if joined:
        found.notes.append(f"Deployments joined: {some_of(joined)}.")
    if added and our_names:
        found.notes.append(f"Deployments added as other sites: {some_of(added)}.")
    return found


def merge_deployments(ours: Contents, theirs: Contents, names: dict[str, str]) -> list[str]:
    """Add the deployments that we lack, and fill in the details that we have left empty.

    Returns a note on each detail that the two stores state differently.
    """
    our_zone = ours.settings.get(ZONE_SETTING, "")
    their_zone = theirs.settings.get(ZONE_SETTING, "")
    table = ours.deployments
    notes = []
    for their_row, their_name in enumerate(theirs.deployments.name.tolist()):
        name = names[their_name]
        deployment = theirs.deployments.take(np.array([their_row]))
        deployment.put("name", 0, name)
        rows = np.flatnonzero(table.name.equals(name))
        if not len(rows):
            # The zone that they stated for their whole store holds for their sites, not for ours.
            if not deployment.zone[0] and their_zone != our_zone:
                deployment.put("zone", 0, their_zone)
            table.extend(deployment)
            continue
        if name == their_name and deployment.named_by_user[0]:
            table.put("named_by_user", rows, 1)
        for detail in EDITABLE_COLUMNS:
            kept = getattr(table, detail)[rows[0]] or (our_zone if detail == "zone" else "")
            other = getattr(deployment, detail)[0] or (their_zone if detail == "zone" else "")
            if not kept:
                table.put(detail, rows, other)
            elif other and not _are_equal(detail, kept, other):
                notes.append(
                    f"The stores disagree on the {detail} of {name}: '{kept}' was kept, and its"
                    f" '{other}' was not. Check which is right."
                )
    return notes


def _are_equal(detail: str, first: str, second: str) -> bool:
    zone = stored_zone(first) if detail in ("zone", "day_zone") else None
    return first == second or (zone is not None and zone == stored_zone(second))


def _reason_to_keep_apart(ours: Contents, theirs: Contents, name: str) -> str:
    """Say why two deployments with this name, which share no recording, may be two sites."""
    both = (ours, theirs)
    rows, their_rows = (np.flatnonzero(one.recordings.deployment.equals(name)) for one in both)
    if not (len(rows) and len(their_rows)):
        return ""
    if _recorded_at_once(ours, rows, theirs, their_rows):
        return "the two hold different audio for the same time"
    if any(one.deployments.named_by_user[one.deployments.name.equals(name)].any() for one in both):
        return ""
    files = recording_names(ours.recordings, rows)
    series, indices = series_of(files.followed_by(recording_names(theirs.recordings, their_rows)))
    our_series, their_series = (
        # A name that is only a time says nothing of the site, so then the folder must be the same.
        {series[index].name if short_name(series[index].name) else index for index in set(part)}
        for part in (indices[: len(rows)].tolist(), indices[len(rows) :].tolist())
    )
    return "" if our_series & their_series else "the two share only a name that nobody chose"


def _recorded_at_once(ours: Contents, rows: Ints, theirs: Contents, their_rows: Ints) -> bool:
    """Return whether these recordings hold different audio for one time, and so are two sites'."""
    recordings = ours.recordings
    rows = rows[np.argsort(recordings.timeline_starts_s(rows))]
    starts_s = recordings.timeline_starts_s(rows)
    middles_s = theirs.recordings.timeline_starts_s(their_rows)
    middles_s = middles_s + theirs.recordings.duration[their_rows] / 2
    positions = np.maximum(np.searchsorted(starts_s, middles_s) - 1, 0)
    rows = rows[positions]
    into_file_s = middles_s - starts_s[positions]
    is_during = (into_file_s >= 0) & (into_file_s < recordings.duration[rows])
    is_other = ~can_be_same_audio(recordings, rows, theirs.recordings, their_rows)
    return bool(np.any(is_during & is_other))
