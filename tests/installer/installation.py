"""Where the installer puts things, and what a user does with them."""

import shutil

import h5py
import psutil

from tests.installer.desktop import wait_for

OLD_VERSION = "0.0.1"
STALE_MODULE = "Lib/site-packages/dropped/__init__.py"
OWN_PATH = r"%USERPROFILE%\bin;C:\My tools"  # the variable must not be expanded
SETUP_TITLE = "^whaleview .* Setup"
START_TITLE = "^whaleview$"
DEMO_TITLE = "^synthetic demo"


class Installation:
    def __init__(self, desktop):
        self.desktop = desktop
        self.old_setup = desktop.wine.drive_c / "old-setup.exe"
        self.new_setup = desktop.wine.drive_c / "new-setup.exe"
        app_data = desktop.user_folder / "AppData"
        self.folder = app_data / "Local/Programs/whaleview"
        self.shortcut = app_data / "Roaming/Microsoft/Windows/Start Menu/Programs/whaleview.lnk"
        self.settings = app_data / "Local/whaleview/window.ini"
        self.demo_store = app_data / "Local/whaleview/demo/synthetic demo.h5"
        self.log = app_data / "Local/whaleview/Logs/whaleview.log"
        self.stores_among_program_files = []

    def run_setup(self, setup, *options):
        """Run an installer or uninstaller silently, and return its exit status."""
        name = self.desktop.windows_name(setup)
        return self.desktop.wine.run(name, "/S", *options, check=False).returncode

    def command(self, *arguments, **options):
        """Type a whaleview command in a new Command Prompt, and return what it prints."""
        return self.desktop.wine.run("cmd", "/c", "whaleview", *arguments, **options).stdout

    def listed_app(self):
        """Return what Apps & features knows."""
        return self.desktop.registry(
            r"Software\Microsoft\Windows\CurrentVersion\Uninstall\whaleview"
        )

    def user_path(self):
        return self.desktop.registry("Environment")["Path"]

    def set_user_path(self, path):
        value = ("/v", "Path", "/t", "REG_EXPAND_SZ", "/d", path)
        self.desktop.wine.run("reg", "add", r"HKCU\Environment", *value, "/f")

    def python(self):
        (python,) = self.folder.glob("*/python.exe")
        return python

    def run_script(self, code, folder):
        """Run code in the installed Python, and return what it prints."""
        (folder / "script.py").write_text(code, "utf-8")
        python = self.desktop.windows_name(self.python())
        return self.desktop.wine.run(python, "script.py", cwd=folder).stdout

    def close_window(self, title):
        self.desktop.press(title, "ctrl+q")
        wait_for(lambda: not self._is_window_running(), "whaleview to end")

    def _is_window_running(self):
        prefix = str(self.desktop.wine.prefix)
        processes = [each.info for each in psutil.process_iter(["name", "environ"])]
        return any(
            each["name"].startswith(("pythonw", "whaleview-win"))
            and (each["environ"] or {}).get("WINEPREFIX") == prefix
            for each in processes
        )

    def demo_verdicts(self):
        """Return the reviewer and label of each event in the demo's store, by plain h5py."""
        with h5py.File(self.demo_store, "r", locking=False) as file:
            events = file["events"]
            return list(zip(events["reviewer"].asstr()[:], events["label"][:], strict=True))

    def save_stores_among_program_files(self):
        build = self.python().parent
        for folder in (self.folder, self.folder / "my work", build, build / "Lib/site-packages"):
            folder.mkdir(exist_ok=True)
            self.stores_among_program_files.append(folder / "whaleview.h5")
            shutil.copy(self.demo_store, folder / "whaleview.h5")

    def users_files(self):
        """Return the contents of the stores and the settings."""
        paths = [self.demo_store, self.settings, *self.stores_among_program_files]
        return {path: path.read_bytes() for path in paths}
