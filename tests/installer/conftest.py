"""The stages of an installation's life. Each fixture brings about the one before it."""

import shutil
import tempfile
from pathlib import Path

import pytest

from tests.installer.desktop import new_desktop, wait_for
from tests.installer.installation import (
    DEMO_TITLE,
    OLD_VERSION,
    OWN_PATH,
    SETUP_TITLE,
    STALE_MODULE,
    START_TITLE,
    Installation,
)
from windows import installer, program


@pytest.fixture(scope="package")
def desktop():
    # Not tmp_path, of which pytest keeps several: this comes to 3 GB.
    with tempfile.TemporaryDirectory() as folder, new_desktop(Path(folder)) as desktop:
        add_another_python(desktop)
        yield desktop


def add_another_python(desktop):
    """Give the user settings and packages that would stop any Python that heeded them."""
    on_path = desktop.user_folder / "modules"
    own_packages = desktop.user_folder / "AppData/Roaming/Python/Python311/site-packages"
    for folder in (on_path, own_packages):
        folder.mkdir(parents=True)
        for name in ("click", "numpy", "sitecustomize", "usercustomize"):
            (folder / f"{name}.py").write_text("raise SystemExit('Not whaleview\\'s module.')")
    desktop.wine.env |= {"PYTHONPATH": desktop.windows_name(on_path), "PYTHONHOME": r"C:\Python27"}


@pytest.fixture(scope="package")
def installation(desktop):
    """Two installers, of which the older has a module that the newer lacks."""
    installation = Installation(desktop)
    folder = desktop.wine.prefix.parent / "program"
    program.make(folder)
    installer.build(folder, installation.new_setup, compress=False)
    (folder / STALE_MODULE).parent.mkdir()
    (folder / STALE_MODULE).touch()
    installer.build(folder, installation.old_setup, OLD_VERSION, compress=False)
    shutil.rmtree(folder)
    return installation


@pytest.fixture(scope="package")
def installed(installation):
    installation.set_user_path(OWN_PATH)
    assert installation.run_setup(installation.old_setup) == 0
    return installation


@pytest.fixture(scope="package")
def reviewing(installed, desktop):
    """The demo is open, from the Start menu, and has had one verdict."""
    desktop.wine.popen("start", desktop.windows_name(installed.shortcut))
    desktop.press(START_TITLE, "Tab", "Tab", "Return")
    desktop.press(DEMO_TITLE, "y")
    wait_for(installed.demo_verdicts, "the verdict to be saved")
    return installed


@pytest.fixture(scope="package")
def upgraded(reviewing, desktop):
    """The user has gone through the installer's pages, and closed whaleview when it said to."""
    setup = desktop.wine.popen(desktop.windows_name(reviewing.new_setup))
    desktop.press(SETUP_TITLE, "Return")
    wait_for(lambda: len(desktop.windows(SETUP_TITLE)) == 2, "the request to close whaleview")
    reviewing.close_window(DEMO_TITLE)
    reviewing.save_stores_among_program_files()
    before = reviewing.users_files()

    def press_on():
        """Retry, and then Finish, which opens the window."""
        for window in desktop.windows(SETUP_TITLE)[-1:]:
            desktop.press_in(window, "Return")
        return setup.poll() is not None

    wait_for(press_on, "the installer to end")
    assert setup.returncode == 0
    assert reviewing.users_files() == before
    reviewing.close_window(START_TITLE)
    return reviewing
