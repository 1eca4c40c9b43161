"""The page with one site's name, zones, channels and NOAA's details."""

from collections.abc import Callable

from PySide6.QtWidgets import QBoxLayout, QFormLayout, QGroupBox, QHBoxLayout, QWidget

from whaleview.gui.dialogs.deployments.fields import USUAL_ZONES, DraftField
from whaleview.gui.widgets.controls import button, column, row
from whaleview.review.deployment_draft import NAME, SHARED_DETAILS, DeploymentDraft
from whaleview.store.noaa import DETAILS, detail_choices
from whaleview.store.season_schema import NOAA_DETAILS

COLUMN_GAP_PX = 18
# Each field's title, its tip and its menu.
SETTINGS: dict[str, tuple[str, str, tuple[str, ...]]] = {
    NAME: ("Name", "What the site is called in the results", ()),
    "channels": ("Channels", "The channels to analyse, counted from 1, such as 1,3", ()),
    "zone": ("Zone of names", "The time zone of this site's names that give none", USUAL_ZONES),
    "day_zone": ("Zone of days", "The time zone in which its days are counted", USUAL_ZONES),
}
NOAA_TITLES = {
    "deployment_organization_code": "Deployed by",
    "deployment_code": "Deployment code",
    "project_name": "Project",
    "site_code": "Site code",
    "deployment_latitude": "Latitude (°N)",
    "deployment_longitude": "Longitude (°E)",
    "deployment_platform_type_code": "Platform",
    "deployment_water_depth_m": "Water depth (m)",
    "recording_device_depth_m": "Recorder depth (m)",
    "recording_device_code": "Recorder code",
    "recording_device_type_code": "Recorder type",
    "points_of_contact": "Contacts",
    "project_funding": "Funding",
    "analysis_organization_code": "Analysed by",
    "analysis_protocol_reference": "Protocol",
}


class DetailsPage(QWidget):
    def __init__(self, draft: DeploymentDraft, share_details: Callable[[], object]) -> None:
        super().__init__()
        self._draft = draft
        self.fields = {name: DraftField(draft, name, *words) for name, words in SETTINGS.items()}
        for detail in NOAA_DETAILS:
            tip = f"{detail}: {DETAILS[detail].meaning}"
            choices = detail_choices(detail)
            self.fields[detail] = DraftField(draft, detail, NOAA_TITLES[detail], tip, choices)
        self.fields["channels"].line.setPlaceholderText("all")
        self._share = button(
            "Copy to all sites", "Give every site the details in this column", share_details
        )
        own = self._form(*(detail for detail in NOAA_DETAILS if detail not in SHARED_DETAILS))
        shared = self._form(*SHARED_DETAILS)
        shared.addRow(row(None, self._share))
        noaa = QGroupBox("For NOAA's submission files only")
        noaa.setLayout(_side_by_side(own, shared))
        settings = _side_by_side(self._form(NAME, "channels"), self._form("zone", "day_zone"))
        self.setLayout(column(settings, noaa, None))

    def show_site(self, site: str) -> None:
        for field in self.fields.values():
            field.show_site(site)
        deployment = self._draft.deployment(site)
        self.fields["zone"].line.setPlaceholderText(str(deployment.zone or "needed"))
        self.fields["day_zone"].line.setPlaceholderText(str(deployment.day_zone or "as the names"))
        self._share.setEnabled(len(self._draft.sites) > 1)

    def _form(self, *names: str) -> QFormLayout:
        form = QFormLayout()
        for name in names:
            self.fields[name].add_to(form)
        return form


def _side_by_side(left: QFormLayout, right: QFormLayout) -> QBoxLayout:
    layout = QHBoxLayout()
    layout.addLayout(left, stretch=1)
    layout.addSpacing(COLUMN_GAP_PX)
    layout.addLayout(right, stretch=1)
    return layout
