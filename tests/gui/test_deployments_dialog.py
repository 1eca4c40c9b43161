from datetime import UTC, datetime, timedelta

from PySide6.QtTest import QTest

from tests.effort import Effort
from tests.seasons import START, write_recording
from tests.support import with_calls, write
from whaleview import Store
from whaleview.gui.dialogs.deployments.dialog import DeploymentsDialog
from whaleview.gui.dialogs.deployments.recordings_page import RecordingsPage
from whaleview.review.deployment_draft import DeploymentDraft
from whaleview.review.site_words import describe_recordings
from whaleview.store.deployments import deployment_of
from whaleview.store.disk import SaveFailed
from whaleview.store.season_schema import Outcome


def shown_dialog(app):
    (dialog,) = app.window.findChildren(DeploymentsDialog)
    QTest.qWaitForWindowActive(dialog)
    return dialog


def fill(app, field, text):
    field.line.setFocus()
    field.line.setText(text)
    app.press("Return")


def on_disk(app):
    return Store.open(app.store.path, read_only=True)


def cells(dialog, row):
    model = dialog.recordings.table.model()
    return [model.index(row, column).data() for column in range(model.columnCount())]


def test_a_new_folder_is_described_and_its_zone_and_pattern_are_stated(launch, tmp_path):
    for seed, name in enumerate(("x_20110505_000000.wav", "y 06.05.2011-1200.wav")):
        write(tmp_path / "sea" / name, with_calls([], 130, seed))
    app = launch(tmp_path / "sea").settle()
    assert "Found 1 site: x (1 file, 2011-05-05; ⚠ needs a time zone)" in app.notices
    dialog = shown_dialog(app.do("act"))
    assert dialog.site_list.item(1).text().startswith("No time in the name")
    fill(app, dialog.store_fields["time_zone"], "UTC-5")
    fill(app, dialog.store_fields["time_pattern"], "%d.%m.%Y-%H%M")
    assert [dialog.site_list.item(row).text()[0] for row in range(2)] == ["x", "y"]
    app.push(dialog, "Save")
    starts = [datetime.fromtimestamp(start, UTC) for start in on_disk(app).recordings.start]
    assert [f"{start:%d %H}" for start in starts] == ["05 05", "06 17"]
    assert app.session.sites.names == ["x", "y"]
    assert not app.window.findChildren(DeploymentsDialog)
    app.window.close()
    assert "Found" not in launch(tmp_path / "sea").settle().notices


def test_details_are_checked_shared_and_saved_together(season, monkeypatch):
    app = season
    dialog = shown_dialog(app.do("deployments"))
    fields = dialog.details.fields
    typed = {"name": "North", "deployment_organization_code": "nefsc", "site_code": "N1"}
    for field, text in (typed | {"day_zone": "UTC-5", "deployment_latitude": "95"}).items():
        fill(app, fields[field], text)
    assert "-90 to 90" in dialog.status.text() and fields["deployment_latitude"].line.styleSheet()
    app.push(dialog, "Copy to all sites")
    dialog.go_to("B")
    app.push(dialog, "Save")
    assert "Not saved" in dialog.status.text() and app.session.sites.names == ["A", "B"]
    assert fields["deployment_latitude"].line.text() == "95"
    fill(app, fields["deployment_latitude"], "42 30 N")

    def refuse(*_):
        raise SaveFailed("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(Store, "commit", lambda _, prepared: refuse(prepared.discard()))
        app.push(dialog, "Save")
    assert "disk is full" in dialog.status.text() and dialog.isEnabled()
    fields["project_name"].line.setText("still being typed")
    app.push(dialog, "Save")
    north, other = (deployment_of(on_disk(app), name).details for name in ("North", "B"))
    assert (north["deployment_latitude"], north["project_name"]) == ("42.5", "still being typed")
    assert (north["site_code"], other["site_code"]) == ("N1", "")
    assert other["deployment_organization_code"] == "NEFSC"
    assert app.results().result.days[1].date.isoformat() == "2020-02-29"


def test_sites_are_split_and_joined_and_cancel_changes_nothing(season):
    app = season
    app.session.sites.choose("B")
    for button, expected in (("Cancel", "AAAB"), ("Save", "AACA")):
        dialog = shown_dialog(app.do("deployments"))
        fill(app, dialog.details.fields["name"], "B")
        assert "use Join" in dialog.status.text()
        fill(app, dialog.details.fields["name"], "A")
        dialog.recordings.table.selectRow(2)
        dialog.recordings.target.setCurrentText("C")
        app.push(dialog, "Move")
        dialog.go_to("B")
        dialog.join_menu.actions()[0].trigger()
        dialog.close()
        assert dialog.isVisible() and "Press Save" in dialog.status.text()
        app.push(dialog, button)
        assert "".join(on_disk(app).recordings.deployment.tolist()) == expected
    assert (app.toolbar.site.currentText(), len(app.rows)) == ("All sites", 11)


def test_a_replaced_file_is_noticed_and_leaving_it_out_frees_its_day(season, launch):
    folder = season.store.folder
    (folder / "A_20200304T120000Z.wav").write_text("not audio")
    season.do("add_folder", folder).window.close()
    write_recording(folder, START + timedelta(1), seed=9)
    (folder / "B_20200301T000000Z.wav").unlink()
    app = launch(season.store.path).settle()
    assert "A_20200302T000000Z.wav" in app.notices and "1 recording is not where" in app.notices
    assert "outdated" in on_disk(app).coverage.outcome.tolist()

    results = app.results()
    app.press("End")
    assert "cannot be read" in results.page.why.text()
    dialog = shown_dialog(app.push(results, "Its recordings…"))
    assert dialog.recordings.table.currentIndex().row() == 2
    assert cells(dialog, 2)[1:5] == ["2020-03-04 00:00:00", "0:02:10", "2,000", "read"]
    dialog.recordings.only_problems.click()
    dialog.recordings.table.selectAll()
    app.push(dialog, "Leave out")
    assert cells(dialog, 0)[4] == "left out, unreadable"
    app.push(dialog, "Save")
    assert results.result.days[3].presence == "NOT_DETECTED"


def test_a_renamed_site_keeps_its_place(season):
    dialog = shown_dialog(season.do("deployments"))
    fill(season, dialog.details.fields["name"], "Z")
    assert [dialog.site_list.item(row).text()[0] for row in range(2)] == ["Z", "B"]
    assert dialog.site_list.currentRow() == 0
    season.push(dialog, "Cancel")


def test_silence_damage_and_a_low_rate_are_problems(qapp):
    effort = Effort()
    effort.record(0)
    effort.search(effort.record(1), outcome=Outcome.SILENT)
    effort.search(effort.record(2), outcome=Outcome.DAMAGED)
    effort.record(3, rate_hz=200)
    effort.search(effort.record(4, channels=2), channel=1, outcome=Outcome.SILENT)
    draft = DeploymentDraft(effort.store)
    page = RecordingsPage(draft, lambda edit: edit())
    page.show_site("A")
    model = page.table.model()
    problems = [model.index(row, 5).data() for row in range(5)]
    assert (problems[0], problems[4]) == ("", "")
    assert "silence" in problems[1] and "damage" in problems[2] and "rate" in problems[3]
    assert "⚠ 3 files with a problem" in describe_recordings(draft, "A")
    page.table.setCurrentIndex(model.index(3, 0))
    assert page.problem.text().endswith(problems[3])
    # The silent channel is a problem once it is the only one that is analysed.
    draft.set_value("A", "channels", "2")
    page.only_problems.setChecked(True)
    assert "silence" in model.index(model.rowCount() - 1, 5).data()
