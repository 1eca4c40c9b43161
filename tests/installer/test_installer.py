"""Install whaleview under Wine, use it, upgrade it and remove it: python -m pytest tests/installer

The tests share one installation, so they stand in the order of its life.
"""

import ast
import re

import numpy as np
import openpyxl
import pytest
import xlwt
from PIL import Image

import whaleview
from tests.downsweeps import CLASS, Annotated
from tests.installer.desktop import USER, wait_for
from tests.installer.installation import OLD_VERSION, OWN_PATH, STALE_MODULE
from tests.other_calls import COLUMNS
from tests.support import ROOT, plain_labels, read_csv, with_calls, write

pytestmark = pytest.mark.only_on("linux")

STATUS_RUNNING = 3
STATUS_BAD_FOLDER = 5
# The optional extras, the modules that need them, and modules that no Windows Python has.
NOT_INSTALLED = re.compile(
    r"torch|distributed|whaleview\.models\.upcall\.(network|descent|distillation)|fcntl|_typeshed"
)
SCORING_IN_PROCESSES = """
import atexit, sys
from whaleview.cli import main
from whaleview.detection import scoring

scoring.MANY_CLIPS = 1
atexit.register(lambda: print("loky was used:", "loky" in sys.modules))
main(["score", "clips", "--out", "windows.csv"])
"""


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["a;b", "x" * 150], ids=["semicolon", "long"])
def test_a_folder_that_would_not_work_is_refused(installation, desktop, name):
    assert installation.run_setup(installation.old_setup, f"/D=C:\\{name}") == STATUS_BAD_FOLDER
    assert not (desktop.wine.drive_c / name).exists()


def test_it_is_listed_among_the_apps_with_its_icon(installed, desktop):
    app = installed.listed_app()
    assert (app["DisplayName"], app["DisplayVersion"]) == ("whaleview", OLD_VERSION)
    (icon,) = installed.folder.glob("*.ico")
    assert app["DisplayIcon"] == desktop.windows_name(icon)
    assert app["DisplayIcon"].encode("utf-16-le") in installed.shortcut.read_bytes()
    with Image.open(icon) as image:
        assert {(16, 16), (32, 32), (256, 256)} <= image.info["sizes"]


def test_the_command_is_added_to_the_users_path(installed, desktop):
    added = desktop.windows_name(installed.folder / "whaleview-command")
    assert installed.user_path() == f"{OWN_PATH};{added}"
    assert whaleview.__version__ in installed.command("--version")


def test_every_library_has_its_licence(installed):
    text = (installed.folder / "whaleview-licences.txt").read_text("utf-8-sig")
    parts = re.split(r"={79}\n(\S+) \S+\n={79}", text)[1:]
    names = [name.lower().replace("-", "_") for name in parts[::2]]
    licences = dict(zip(names, parts[1::2], strict=True))
    libraries = installed.python().parent.glob("Lib/site-packages/*.dist-info")
    assert {path.name.split("-")[0].lower() for path in libraries} < set(licences)
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in licences["pyside6_essentials"]
    assert "PYTHON SOFTWARE FOUNDATION LICENSE" in licences["python"]
    assert "HDF Group" in licences["h5py"]


def test_a_key_press_in_the_demo_is_saved_as_a_verdict(reviewing):
    assert reviewing.demo_verdicts() == [(USER, 1)]


def test_nothing_is_changed_while_whaleview_runs(reviewing, desktop):
    before = files_in(reviewing.folder)
    assert reviewing.run_setup(reviewing.new_setup) == STATUS_RUNNING
    # With _?= the uninstaller gives its status, instead of handing over to a copy of itself.
    # That option cannot be in quotes, so it is given in pieces.
    in_place = f"_?={desktop.windows_name(reviewing.folder)}".split()
    uninstaller = reviewing.folder / "whaleview-uninstall.exe"
    assert reviewing.run_setup(uninstaller, *in_place) == STATUS_RUNNING
    assert files_in(reviewing.folder) == before
    assert reviewing.listed_app()["DisplayVersion"] == OLD_VERSION


def test_an_upgrade_leaves_of_the_old_version_only_the_users_stores(upgraded):
    assert upgraded.listed_app()["DisplayVersion"] == whaleview.__version__
    assert not list(upgraded.folder.glob(f"*/{STALE_MODULE}"))
    (old_build,) = set(upgraded.folder.glob("whaleview-build-*")) - {upgraded.python().parent}
    assert files_in(old_build) < set(upgraded.stores_among_program_files)
    assert upgraded.user_path().count("whaleview-command") == 1
    assert upgraded.demo_verdicts() == [(USER, 1)]
    assert not upgraded.log.exists(), upgraded.log.read_text("utf-8")


@pytest.fixture
def work(upgraded, desktop, request):
    """A folder of the user's."""
    (folder := desktop.user_folder / request.node.name[:30]).mkdir()
    return folder


def test_everything_that_whaleview_imports_is_there(upgraded, work):
    """That includes what a function imports only when it runs."""
    names = set()
    for path in (ROOT / "whaleview").rglob("*.py"):
        names.add(".".join(path.relative_to(ROOT).with_suffix("").parts))
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module)
    wanted = [
        name for name in sorted(names) if not (NOT_INSTALLED.match(name) or "__main__" in name)
    ]
    lines = [f"import {name.removesuffix('.__init__')}" for name in wanted]
    lines.append("print(soundfile.available_formats(), sounddevice.get_portaudio_version())")
    printed = upgraded.run_script("\n".join(lines), work)
    assert all(word in printed for word in ("FLAC", "MP3", "OGG", "PortAudio"))


def test_worker_processes_give_the_scores_of_linux(upgraded, cli, work):
    for seed in range(4):
        write(work / "clips" / f"{seed}.wav", with_calls([0.5], seed=seed))
    assert "loky was used: True" in upgraded.run_script(SCORING_IN_PROCESSES, work)
    cli("score", work / "clips", "--out", work / "linux.csv")
    windows, linux = (
        [float(row["score"]) for row in read_csv(work / name)]
        for name in ("windows.csv", "linux.csv")
    )
    assert windows == pytest.approx(linux, abs=0.01)


def test_a_season_is_scanned_and_reported(upgraded, work):
    write(work / "audio" / "bay_20090328_020000.flac", with_calls([30, 90], 130))
    scan = ("scan", "audio", "--zone", "UTC", "--store", "season.h5", "--out", "calls.csv")
    upgraded.command(*scan, cwd=work)
    starts_s = [float(row["start"]) for row in read_csv(work / "calls.csv")]
    assert starts_s == pytest.approx([30, 90], abs=1)

    days = ("--day-zone", "America/New_York", "--out", "days.csv", "--figure", "days.pdf")
    upgraded.command("presence", "season.h5", *days, cwd=work)
    assert "2009-03-27" in (work / "days.csv").read_text("utf-8")
    assert (work / "days.pdf").read_bytes().startswith(b"%PDF")

    upgraded.command("export", "season.h5", "--format", "html", "--out", "report.html", cwd=work)
    assert re.search("<svg|data:image/", (work / "report.html").read_text("utf-8"))


def test_a_call_is_taught_from_boxes_in_a_workbook(upgraded, work):
    lesson = Annotated.write(work / "lesson", seed=1)
    book = openpyxl.Workbook()
    for row in [COLUMNS, *([row[name] for name in COLUMNS] for row in lesson.rows[:5])]:
        book.active.append(row)
    book.save(work / "boxes.xlsx")
    recipe = ("--recipe", "call-hmm", "--class", CLASS, "--out", "taught.h5")
    upgraded.command("train", "lesson", "--labels", "boxes.xlsx", *recipe, cwd=work)
    model = whaleview.load_model(work / "taught.h5")
    assert Annotated.write(work / "unseen", seed=2).found_first(model) > 0.8


def test_labels_come_from_an_old_workbook_and_are_drawn(upgraded, work):
    labels = {"a.wav": 1, "b.wav": 0}
    book = xlwt.Workbook()
    sheet = book.add_sheet("labels")
    for row, cells in enumerate([("clip_name", "label"), *labels.items()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(work / "labels.xls")
    for name, label in labels.items():
        write(work / "clips" / name, with_calls([0.5] * label))
    upgraded.command("import", "clips", "--labels", "labels.xls", "--store", "s.h5", cwd=work)
    assert plain_labels(work / "s.h5") == labels

    upgraded.command("plot", "clip", "s.h5", "--out", "clip.png", cwd=work)
    with Image.open(work / "clip.png") as image:
        assert len(np.unique(image.convert("L"))) > 100


def test_removing_it_leaves_only_the_users_stores_and_settings(upgraded, desktop):
    # NSIS's strings end at 1,024 characters. So does Wine's PATH, so it is lengthened only now.
    more_folders = "".join(rf"C:\Tools\number {number};" for number in range(80))
    upgraded.set_user_path(more_folders + upgraded.user_path())
    before = upgraded.users_files()
    uninstaller = upgraded.folder / "whaleview-uninstall.exe"
    assert upgraded.listed_app()["UninstallString"] == f'"{desktop.windows_name(uninstaller)}"'
    assert upgraded.run_setup(uninstaller) == 0
    wait_for(lambda: not upgraded.listed_app(), "whaleview to leave the list of apps")
    assert files_in(upgraded.folder) == set(upgraded.stores_among_program_files)
    assert upgraded.users_files() == before
    assert upgraded.user_path() == more_folders + OWN_PATH
    assert not upgraded.shortcut.exists()
