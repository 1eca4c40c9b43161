"""The macOS app and the Linux menu entry. macOS's own programs are stood in for."""

import json
import plistlib
import shutil
import struct
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest
from PySide6.QtGui import QImage

import whaleview
from bootstrap import launchers, pythons
from tests.checkouts import AWKWARD_NAME

pytestmark = pytest.mark.only_on("linux", "darwin")

SCRIPT = {
    "linux": ".local/share/whaleview-launcher/whaleview",
    "darwin": "Applications/whaleview.app/Contents/MacOS/whaleview",
}


@pytest.fixture
def checkout(installed_checkout, tmp_path):
    checkout = installed_checkout.copy_to(tmp_path)
    checkout.home = tmp_path / f"home of {AWKWARD_NAME}"
    return checkout


def launch(checkout, script, system, *arguments, programs=()):
    """Run a script as if on a system whose programs only print their name and arguments."""
    (folder := checkout.wheels.with_name("programs")).mkdir(exist_ok=True)
    printing = f'printf "%s\\n" "${{0##*/}}" "$@" >"{folder}/shown"'
    texts = dict.fromkeys(("open", "osascript", "zenity"), printing) | {"uname": f"echo {system}"}
    for name, text in (texts | dict(programs)).items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    variables = checkout.variables()
    variables["PATH"] = f"{folder}:{Path(sys.executable).parent}:{variables['PATH']}"
    ran = subprocess.run(
        [script, *arguments], cwd="/", env=variables, input="", capture_output=True, text=True
    )
    ran.shown = (folder / "shown").read_text().splitlines() if (folder / "shown").exists() else []
    return ran


def test_a_double_click_on_the_command_opens_the_demo_and_adds_the_launcher(checkout):
    ran = launch(checkout, checkout.folder / "whaleview.command", "Linux")
    assert json.loads(ran.stdout)["arguments"] == ["--demo"]
    ran = launch(checkout, checkout.home / SCRIPT[sys.platform], "Darwin", "a b.h5")
    assert json.loads(ran.stdout)["arguments"] == ["a b.h5"] and ran.shown == []


def test_with_no_python_the_command_names_the_one_to_get(checkout):
    command = checkout.folder / "whaleview.command"
    # The Pythons at fixed places are this machine's own, so they are hidden.
    command.write_text(command.read_text().replace("/bin/python3 ", "/bin/none "))
    shutil.rmtree(checkout.folder / ".venv")
    ran = launch(checkout, command, "Darwin", programs={"python3": "exit 1"})
    assert ran.returncode == 2 and f"Get Python {pythons.VERSIONS[0]} " in ran.stderr


def test_only_a_plain_start_adds_the_launcher_and_only_once(checkout):
    checkout.run("install")
    checkout.run("--version")
    script = checkout.home / SCRIPT[sys.platform]
    assert not script.exists()
    assert "To take it out" in checkout.run()[1]
    script.unlink()
    checkout.run()
    assert not script.exists()
    checkout.run("install", "launcher")
    assert script.exists()


def test_whaleview_starts_even_if_the_launcher_cannot_be_written(checkout):
    checkout.home.touch()
    out, err = checkout.run()
    assert json.loads(out)["arguments"] == ["--demo"] and "could not be added" in err


def test_after_an_update_the_launcher_leads_to_set_up(checkout):
    checkout.run("install", "launcher")
    checkout.lock("run", "")
    script = checkout.home / SCRIPT[sys.platform]
    command = str(checkout.folder / "whaleview.command")
    assert launch(checkout, script, "Darwin").shown == ["open", "-a", "Terminal", command]
    shown = launch(checkout, script, "Linux").shown
    assert shown[0] == "zenity" and str(checkout.folder) in shown[-1] and "run.py" in shown[-1]


def test_the_launcher_of_a_moved_folder_says_what_mends_it(checkout, tmp_path):
    checkout.run()
    script = checkout.home / SCRIPT[sys.platform]
    old = checkout.folder
    checkout.folder = old.rename(tmp_path / "moved")
    shown = launch(checkout, script, "Darwin").shown
    assert shown[0] == "osascript" and f"no longer at {old}" in shown[-1]
    checkout.run(is_online=False)
    started = json.loads(launch(checkout, script, "Darwin").stdout)
    assert Path(started["file"]).is_relative_to(checkout.folder)


@pytest.mark.only_on("linux")
def test_the_menu_entry_is_valid_and_glib_starts_it_with_a_file(checkout):
    checkout.run("install", "launcher")
    entry = checkout.home / ".local/share/applications/whaleview.desktop"
    assert subprocess.check_output(["desktop-file-validate", entry]) == b""
    store = str(checkout.home / "a b.h5")
    out = subprocess.check_output(["gio", "launch", entry, store], env=checkout.variables())
    assert json.loads(out)["arguments"] == [store]


def test_the_menu_entry_has_an_icon_and_no_terminal(tmp_path, monkeypatch):
    monkeypatch.setattr(launchers, "PYTHON", sys.executable)
    (parser := ConfigParser(interpolation=None)).read(launchers.write_menu_entry(tmp_path)[0])
    assert QImage(parser["Desktop Entry"]["Icon"]).width() == 256
    assert parser["Desktop Entry"]["Terminal"] == "false"


def test_the_app_names_its_script_and_an_icon_of_every_size(tmp_path, monkeypatch):
    monkeypatch.setattr(launchers, "PYTHON", sys.executable)
    contents = launchers.write_app(tmp_path) / "Contents"
    properties = plistlib.loads((contents / "Info.plist").read_bytes())
    assert properties["CFBundleShortVersionString"] == whaleview.__version__
    assert shutil.which(properties["CFBundleExecutable"], path=contents / "MacOS")
    icon = (contents / "Resources" / properties["CFBundleIconFile"]).read_bytes()
    assert struct.unpack_from(">4sI", icon) == (b"icns", len(icon))
    widths, position = {}, 8
    while position < len(icon):
        kind, length = struct.unpack_from(">4sI", icon, position)
        widths[kind] = QImage.fromData(icon[position + 8 : position + length]).width()
        position += length
    assert [widths[kind] for kind in (b"ic11", b"ic07", b"ic09", b"ic10")] == [32, 128, 512, 1024]
