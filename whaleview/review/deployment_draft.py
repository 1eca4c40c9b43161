"""Edits to the deployments that are tried on a copy, and then saved together or not at all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from psygnal import Signal

from whaleview.base.arrays import Ints
from whaleview.base.errors import WhaleviewError, require
from whaleview.base.progress import Progress
from whaleview.base.report import Report
from whaleview.review.file_problems import FileProblems
from whaleview.store import deployment_editing as editing
from whaleview.store.contents import Contents
from whaleview.store.dating import PATTERN_SETTING, ZONE_SETTING
from whaleview.store.deployments import Deployment, deployment_of
from whaleview.store.noaa import clean_detail
from whaleview.store.season_schema import NOAA_DETAILS, Recordings
from whaleview.store.store import Store
from whaleview.store.view import StoreView

Edit = Callable[[Contents], object]

NAME = "name"
# Stands for the site in the store's own settings, and for the files that belong to no site.
NO_SITE = ""
# The details that all the sites of one project usually have in common.
SHARED_DETAILS = (
    "deployment_organization_code",
    "project_name",
    "deployment_platform_type_code",
    "recording_device_type_code",
    "points_of_contact",
    "project_funding",
    "analysis_organization_code",
    "analysis_protocol_reference",
)


@dataclass(frozen=True)
class FieldValue:
    text: str
    problem: str = ""  # why the text cannot be used


class DeploymentDraft:
    """A field is a site's `NAME` or one of its details, or one of the store's time settings.

    Text that is refused stays in its field with the reason, until it is corrected.
    """

    changed = Signal()

    def __init__(self, store: StoreView) -> None:
        self._contents = Contents(
            clips=store.clips.snapshot(),
            recordings=store.recordings.snapshot(),
            copies=store.copies.snapshot(),
            deployments=store.deployments.snapshot(),
            settings=dict(store.settings),
        )
        self.problems = FileProblems(store)
        self._edits: list[Edit] = []
        self._refused: dict[tuple[str, str], FieldValue] = {}

    @property
    def sites(self) -> list[str]:
        return sorted(self._contents.deployments.name.tolist())

    @property
    def recordings(self) -> Recordings:
        return self._contents.recordings

    @property
    def has_edits(self) -> bool:
        return bool(self._edits)

    def first_refused(self) -> tuple[str, str] | None:
        """Return the site and the field of a text that must be corrected before saving."""
        return next(iter(self._refused), None)

    def deployment(self, site: str) -> Deployment:
        return deployment_of(self._contents, site)

    def recording_rows(self, site: str) -> Ints:
        """Return a site's recordings in order of time."""
        rows = np.flatnonzero(self.recordings.deployment.equals(site))
        return rows[np.argsort(self.recordings.timeline_starts_s(rows), kind="stable")]

    def value(self, site: str, field: str) -> FieldValue:
        if (site, field) in self._refused:
            return self._refused[site, field]
        if site == NO_SITE:
            return FieldValue(self._contents.settings.get(field, ""))
        table = self._contents.deployments
        text = getattr(table, field)[int(np.argmax(table.name.equals(site)))]
        try:
            _cleaned(field, text)
        except WhaleviewError as error:
            return FieldValue(text, str(error))
        return FieldValue(text)

    def set_value(self, site: str, field: str, text: str) -> None:
        text = text.strip()
        self._refused.pop((site, field), None)
        try:
            if text != self.value(site, field).text:
                self._try(self._edit_for(site, field, text))
        except WhaleviewError as error:
            self._refused[site, field] = FieldValue(text, str(error))
        self.changed.emit()

    def share_details(self, site: str) -> None:
        """Give every site those of this one's `SHARED_DETAILS` that are filled in."""
        values = {detail: self.value(site, detail) for detail in SHARED_DETAILS}
        for value in values.values():
            require(not value.problem, value.problem)
        texts = {detail: value.text for detail, value in values.items() if value.text}
        require(texts, "None of the details that sites can share is filled in yet.")
        for other in self.sites:
            self._try(partial(editing.set_details, name=other, values=texts))
            for detail in texts:
                self._refused.pop((other, detail), None)
        self.changed.emit()

    def join(self, site: str, other: str) -> None:
        """Make a site's recordings part of another's."""
        self._try(partial(editing.rename_deployment, name=site, new_name=other))
        self.changed.emit()

    def move(self, rows: Ints, site: str) -> None:
        """Move recordings to a site, which may be a new one."""
        self._try(partial(editing.move_to_deployment, rows=rows, name=site))
        self.changed.emit()

    def set_left_out(self, rows: Ints, is_left_out: bool) -> None:
        require(len(rows), "Select some recordings first.")
        self._try(partial(editing.set_left_out, rows=rows, is_left_out=is_left_out))
        self.changed.emit()

    def saving_work(self) -> Callable[[Store, Progress], Report]:
        """Return work that makes the edits so far in the store as it is by then."""
        return partial(_make_edits, tuple(self._edits))

    def _edit_for(self, site: str, field: str, text: str) -> Edit:
        if field == ZONE_SETTING:
            return partial(editing.set_zone, zone=text)
        if field == PATTERN_SETTING:
            return partial(editing.set_time_pattern, pattern=text)
        if field == NAME:
            require(
                text not in self.sites,
                f"There is already a site named {text}. To make the two one, use Join.",
            )
            return partial(editing.rename_deployment, name=site, new_name=text)
        return partial(editing.set_details, name=site, values={field: _cleaned(field, text)})

    def _try(self, edit: Edit) -> None:
        """Make an edit in the copy, and keep it unless it raises an error."""
        contents = self._contents.snapshot()
        edit(contents)
        self._contents = contents
        self._edits.append(edit)
        remaining = {NO_SITE, *self.sites}
        self._refused = {key: text for key, text in self._refused.items() if key[0] in remaining}


def _cleaned(field: str, text: str) -> str:
    return clean_detail(field, text) if field in NOAA_DETAILS else text


def _make_edits(edits: tuple[Edit, ...], store: Store, _: Progress) -> Report:
    with store.changing() as contents:
        for edit in edits:
            edit(contents)
    return Report()
