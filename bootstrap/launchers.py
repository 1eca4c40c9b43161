"""whaleview's icon among the user's applications: an app on macOS, a menu entry on Linux."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from bootstrap.environment import PYTHON, ROOT, SetUpError, Step, digest, say

SCRIPT = Path(__file__).with_name("launcher.sh")


def install() -> None:
    """Add the launcher, or point the one that is there at this folder."""
    if sys.platform == "win32":
        raise SetUpError("On Windows, whaleview-setup.exe adds whaleview to the Start menu.")
    _step().run_and_record()


def install_once() -> None:
    """Add the launcher on the first start in this folder. If the user deletes it, it stays away."""
    if sys.platform == "win32" or _step().is_done():
        return
    try:
        install()
    except (OSError, subprocess.CalledProcessError) as error:
        say(f"whaleview could not be added to your applications: {error}")


def _step() -> Step:
    return Step("launcher", digest(bytes(ROOT)), _write_launcher)


def _write_launcher() -> None:
    if sys.platform == "darwin":
        paths = [write_app(Path.home() / "Applications")]
    else:
        paths = write_menu_entry(Path(os.getenv("XDG_DATA_HOME") or Path.home() / ".local/share"))
    say("whaleview is now among your applications. To take it out, delete:")
    for path in paths:
        say(f"  {path}")


def write_app(applications: Path) -> Path:
    """Write whaleview.app in the folder, and return its path."""
    import plistlib

    from whaleview import __version__

    app = applications / "whaleview.app"
    _write_script(app / "Contents" / "MacOS" / "whaleview")
    _write_icon(app / "Contents" / "Resources" / "whaleview.icns")
    properties = {
        "CFBundleExecutable": "whaleview",
        "CFBundleIconFile": "whaleview.icns",
        "CFBundleIdentifier": "local.whaleview.launcher",
        "CFBundleName": "whaleview",
        "CFBundlePackageType": "APPL",
        "CFBundleShortVersionString": __version__,
        "CFBundleVersion": __version__,
        # Without this, macOS runs an app that is only a script under Rosetta.
        "LSArchitecturePriority": [os.uname().machine],
        "NSHighResolutionCapable": True,
    }
    (app / "Contents" / "Info.plist").write_bytes(plistlib.dumps(properties))
    app.touch()  # so that Finder reads it again
    return app


def write_menu_entry(data_home: Path) -> list[Path]:
    """Write a desktop entry, and a folder for its script and icon. Return the two paths."""
    folder = data_home / "whaleview-launcher"
    _write_script(folder / "whaleview")
    _write_icon(folder / "whaleview.png")
    quoted_script = re.sub(r'["`$\\]', r"\\\g<0>", str(folder / "whaleview")).replace("%", "%%")
    keys = {
        "Type": "Application",
        "Name": "whaleview",
        "Comment": "Check detections of whale calls",
        # Through sh, because GLib looks for the program before it has turned %% into %.
        "Exec": f'/bin/sh "{quoted_script}" %F',
        "Icon": str(folder / "whaleview.png"),
        "Terminal": "false",
        "Categories": "Science;Biology;",
        "StartupWMClass": "whaleview",
    }
    escapes = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"})
    lines = [f"{key}={value.translate(escapes)}\n" for key, value in keys.items()]
    entry = data_home / "applications" / "whaleview.desktop"
    entry.parent.mkdir(exist_ok=True)
    entry.write_text("".join(["[Desktop Entry]\n", *lines]), "utf-8", "surrogateescape")
    return [entry, folder]


def _write_script(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    script = SCRIPT.read_text("utf-8").replace("@FOLDER@", shlex.quote(str(ROOT)))
    path.write_bytes(os.fsencode(script))
    path.chmod(0o755)


def _write_icon(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([PYTHON, "-m", "whaleview.gui.icon_files", path], cwd=ROOT, check=True)
